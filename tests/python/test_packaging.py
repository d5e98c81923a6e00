import re
import shutil
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import kiln
from support import ROOT, pip, run_python

PACKAGE = ROOT / "client" / "python"


def test_the_descriptors_are_current(tmp_path):
    subprocess.run([ROOT / "tools" / "update_python_protocol.sh", tmp_path / "new"], check=True)
    new, kept = (
        FileDescriptorSet.FromString(path.read_bytes())
        for path in (tmp_path / "new", PACKAGE / "kiln" / "protocol.binpb")
    )
    assert new == kept, "run tools/update_python_protocol.sh"


def test_the_version_is_the_projects():
    version = re.search(r"project\(kiln VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert kiln.__version__ == version[1]


def as_wheel(folder):
    pip("wheel", "--wheel-dir", folder, PACKAGE)
    return folder / f"kiln_client-{kiln.__version__}-py3-none-any.whl"


def as_git_url(folder):
    shutil.copytree(PACKAGE, folder / "client" / "python")
    identity = "-c user.name=test -c user.email=test@localhost"
    for command in ("init", "add .", f"{identity} commit --message=test"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return f"git+{folder.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [as_wheel, as_git_url])
def test_installs_outside_the_checkout(source, tmp_path):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path / "source"))
    script = "import kiln; print(kiln.__file__, kiln.fft.fft([1j] * 6)[0])"
    printed = run_python("-c", script, cwd=tmp_path, PYTHONPATH=str(site))
    assert printed.split() == [str(site / "kiln" / "__init__.py"), "6j"]
    assert (site / "kiln" / "py.typed").exists()
