"""Checks that includes run one way, and that each large library stays where it belongs."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may include itself, the public headers, these, and all that these may include.
USES = {
    "include/kiln": [],
    "proto": ["kernels/core"],
    "kernels/signature": [],
    "kernels/core": [],
    "kernels/emit": ["kernels/core"],
    "kernels/fft": ["kernels/emit"],
    "kernels/gemm": ["kernels/emit"],
    "kernels/blas": ["kernels/gemm", "kernels/signature"],
    "kernels/plan": ["kernels/fft", "kernels/blas"],
    "server/cache": [],
    "server/runtime": ["kernels/plan", "server/cache"],
    "server/schedule": ["server/runtime"],
    "server/auth": ["kernels/core"],
    "server/metrics": ["server/schedule"],
    "server/service": ["server/metrics", "server/auth", "proto"],
    "server/kilnd": ["server/service", "client/cases"],
    "client/cases": ["kernels/signature"],
    "client/host": [],
    "client/routines": ["kernels/signature"],
    "client/npy": ["client/host"],
    "client/cpp": ["proto", "client/host", "client/routines"],
    "client/c": ["client/host", "client/routines"],
    "client/dropin": ["client/host", "client/routines"],
    "client/cli": ["client/cases", "client/npy"],
}
# The folders that may include each library.
HOMES = {
    "CL/": ["server/runtime"],
    "server/runtime/opencl.h": ["server/runtime"],
    "grpc": ["server/service", "server/kilnd", "client/cpp", "proto"],
    "google/protobuf": ["server/service", "server/kilnd", "client/cpp", "proto"],
}


def reachable_from(folder: str) -> set[str]:
    return {folder}.union(*(reachable_from(used) for used in USES[folder]))


def folder_of(path: str) -> str | None:
    return next((folder for folder in USES if path.startswith(folder + "/")), None)


def faults_of(path: Path) -> list[str]:
    name = path.relative_to(ROOT).as_posix()
    folder = folder_of(name)
    if folder is None:
        return [f"{name}: its folder is not listed in {Path(__file__).name}"]
    faults = []
    for included in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
        strays = any(included.startswith(key) and folder not in at for key, at in HOMES.items())
        target = folder_of(included)
        if strays or (target is not None and target not in reachable_from(folder)):
            faults.append(f"{name}: {folder} may not include {included}")
    return faults


def main() -> int:
    tops = {folder.split("/")[0] for folder in USES}
    files = [
        path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in (".h", ".cc")
    ]
    faults = [fault for path in sorted(files) for fault in faults_of(path)]
    print("\n".join(faults) or f"includes: {len(files)} files run one way")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
