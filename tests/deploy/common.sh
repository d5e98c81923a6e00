# What the tests of deployment share. Each takes the build folder, and exits with 77 to be skipped.
set -euo pipefail
tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
deploy=$tests/../../deploy
build=$(realpath "$1")
work=$(mktemp -d)
servers=()
trap '{ kill -9 "${servers[@]}" || true; wait; } 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"

expect() { [ "$1" = "$2" ] || { echo "expected '$2', not '$1'"; exit 1; }; }

# conda_tools FOLDER PROGRAMS PACKAGES: missing programs come from conda-forge, or the test is skipped.
conda_tools() {
  PATH=$PATH:$build/$1/bin
  hash $2 2>/dev/null && return
  hash micromamba || exit 77
  flock "$build/conda.lock" micromamba create -q -y -p "$build/$1" -c conda-forge $3
}

serve() {
  "$@" >>"$work/servers.log" 2>&1 &
  servers+=($!)
}

# Repeats a command until it succeeds, for as long as the last server lives.
await() {
  for ((tries = 0; tries < 600; ++tries)); do
    "$@" >/dev/null 2>&1 && return
    kill -0 "${servers[-1]}" || break
    sleep 0.2
  done
  tail -n 40 "$work/servers.log"
  "$@"
}

# Prints so many free ports of the loopback interface.
free_ports() {
  python3 -c '
import socket, sys
servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(server.getsockname()[1] for server in servers))' "$1"
}

# Writes a .npy file of 32 complex zeros.
write_zeros() {
  printf '\x93NUMPY\1\0\x3a\0%-57s\n' '{"descr": "<c8", "fortran_order": False, "shape": (32,)}' >"$1"
  head -c 256 /dev/zero >>"$1"
}
