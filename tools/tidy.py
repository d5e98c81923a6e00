"""Runs clang-tidy on each source of the build that has changed since it last passed."""

import argparse
import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kiln-tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def sources_with_headers() -> dict[Path, list[Path]]:
    """Each compiled source, with the project's files that went into it."""
    found = {}
    for record in output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n"):
        paths = [Path(os.path.normpath(BUILD / line.strip())) for line in record.splitlines()[1:]]
        ours = [path for path in paths if path.is_relative_to(ROOT) and path.exists()]
        if any(not path.is_relative_to(BUILD) and path.suffix in (".c", ".cc") for path in ours):
            # A unity source holds nothing but the full paths of the others.
            found[paths[0]] = [path for path in ours if "Unity" not in path.parts]
    return found


def is_under(path: Path, folders: list[Path]) -> bool:
    return any(path.is_relative_to(folder.resolve()) for folder in folders)


@cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def check(source: Path, inputs: list[Path], version: str) -> bool:
    parts = sorted({digest_of(path) for path in [*inputs, ROOT / ".clang-tidy"]})
    stamp = PASSED / hashlib.sha256(version.encode() + b"".join(parts)).hexdigest()
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(BUILD), str(source)]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    arguments = parser.parse_args()
    PASSED.mkdir(parents=True, exist_ok=True)
    version = output_of("clang-tidy", "--version")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        checks = [
            pool.submit(check, source, inputs, version)
            for source, inputs in sources_with_headers().items()
            if any(is_under(path, arguments.paths) for path in inputs if path.suffix != ".h")
        ]
    failures = sum(not done.result() for done in checks)
    print(f"clang-tidy: {len(checks)} sources, {failures} with findings")
    return 1 if failures or not checks else 0


if __name__ == "__main__":
    sys.exit(main())
