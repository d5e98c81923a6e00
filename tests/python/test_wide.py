"""The wide benchmark checks every interface against SciPy. No time is judged."""

import os

from support import ROOT, run_python


def test_every_interface_agrees_with_scipy():
    folders = os.pathsep.join(str(ROOT / each) for each in ("client/python", "tests/python"))
    arguments = "--seed", 4, "--count", 1, "--mib", 0.002, 0.002
    printed = run_python(ROOT / "tests/bench_python/wide.py", *arguments, PYTHONPATH=folders)
    rows = [line.split()[0] for line in printed.splitlines()[4:]]
    assert rows == ["c++", "c", "python", "drop-in", "c++/tcp", "python/tcp", "cli"]
