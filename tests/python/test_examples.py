"""The examples as they are installed, and the code in the manual."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from support import BIN, ROOT, Daemon, pip, run_python


@pytest.fixture(scope="module")
def run_example(tmp_path_factory):
    """Runs an example with nothing but what `cmake --install` gives: daemon, client and program."""
    prefix = tmp_path_factory.mktemp("prefix")
    install = ["cmake", "--install", BIN.parent, "--prefix", prefix]
    subprocess.run(install, check=True, capture_output=True)
    shared = prefix / "share" / "kiln"
    pip("install", "--target", prefix / "site", shared / "python")
    with Daemon(programs=prefix / "bin") as daemon:
        yield lambda name, *arguments, cwd=prefix: run_python(
            shared / "examples" / name,
            *arguments,
            cwd=cwd,
            PYTHONPATH=str(prefix / "site"),
            KILN_ADDRESS=daemon.address,
        )


def relative_error(printed):
    return float(re.search(r"relative error (\S+)", printed)[1])


def code_in(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    return "\n".join(blocks)


def test_spectrogram_of_a_stereo_file(run_example, tmp_path):
    rate = 16_000
    t = np.arange(30 * rate) / rate
    tone = 10_000 * np.sin(2 * np.pi * np.where(t < 15, 1000, 3000) * t)
    wavfile.write(tmp_path / "in.wav", rate, np.stack([tone, tone / 2], axis=1).astype(np.int16))
    run_example("spectrogram.py", "in.wav", cwd=tmp_path)
    loudest = np.asarray(Image.open(tmp_path / "spectrogram.png"))[::-1].argmax(axis=0) * rate / 512
    assert (loudest[10], loudest[-10]) == (1000, 3000)


def test_volume_convolution(run_example):
    printed = run_example("volume_convolution.py", "--size=34")
    hidden, found = re.findall(r"at (.*)", printed)
    assert hidden == found and relative_error(printed) < 1e-6


def test_cholesky(run_example):
    assert relative_error(run_example("cholesky.py", "--size=100", "--block=32")) < 1e-12


def test_pulse_compression(run_example):
    printed = run_example("pulse_compression.py", "--processes=3", "--bursts=12")
    assert printed.startswith("768 of 768 ")


def test_the_python_manual(tmp_path):
    (tmp_path / "manual.py").write_text(code_in("python.md", "python"))
    run_python(tmp_path / "manual.py")


@pytest.mark.parametrize("preload", [False, True])
def test_the_fftw_manual(tmp_path, preload):
    (tmp_path / "tone.c").write_text(code_in("fftw.md", "c"))
    lib = BIN.parent / "lib"
    libraries = ["-lfftw3"] if preload else [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lkiln_fftw3"]
    subprocess.run(["cc", "tone.c", *libraries, "-lm"], cwd=tmp_path, check=True)
    command = ["env", f"LD_PRELOAD={lib}/libkiln_fftw3.so" if preload else "LD_PRELOAD=", "./a.out"]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert printed.stdout == f"bin 3 holds 8.0\n({'fftw' if preload else 'kiln'} (batch-1 16))"


def test_the_command_line_manual(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((4, 6)))
    np.save(tmp_path / "m.npy", np.ones((6, 3)))
    script = f'PATH="{BIN}:$PATH"\n' + code_in("cli.md", "sh")
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    assert np.load(tmp_path / "product.npy").tolist() == [[6] * 3] * 4
