#!/usr/bin/env bash
# Installs, moves the tree, and builds a user's program against it with CMake and with pkg-config.
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix first >/dev/null
mv first tree
export KILN_ADDRESS=unix:$work/kiln.sock
serve tree/bin/kilnd --listen="$KILN_ADDRESS" --cache-dir=cache
await tree/bin/kiln health
ldd tree/bin/kiln | grep -q "$work/tree"

cmake -S "$tests/consumer" -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$work/tree" >/dev/null
cmake --build by-cmake >/dev/null
by-cmake/transform

PKG_CONFIG_PATH=$(dirname "$(find "$work/tree" -name kiln.pc)")
export PKG_CONFIG_PATH
read -ra flags < <(pkg-config --cflags --libs kiln)
c++ -std=c++20 "$tests/consumer/transform.cc" "${flags[@]}" -o by-pkg-config
LD_LIBRARY_PATH=$(pkg-config --variable=libdir kiln) ./by-pkg-config
