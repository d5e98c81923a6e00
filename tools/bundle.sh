#!/usr/bin/env bash
# bundle.sh BUILD BUNDLE: copies a build's programs, and the libraries that a GPU host may lack.
set -euo pipefail
build=$(realpath "$1")
bundle=$2
# The host's own: its C and C++ runtimes, OpenSSL and CUDA.
from_host='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|ssl|crypto|cu[a-zA-Z]*|nv[a-zA-Z]*))\.so'

rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib}
cp -a "$build"/bin/. "$bundle/bin"
find "$build/lib" -maxdepth 1 -name '*.so*' -exec cp -a -t "$bundle/lib" {} +
# These tests start no daemon, or inject faults.
rm "$bundle"/bin/{fuzz_*,kiln-load,{auth,cache,cases,core,metrics,reliability,ring,schedule}_test} "$bundle/lib/libkiln_faults.so"
find "$bundle" -type f -exec strip {} +
# An RPATH, unlike a RUNPATH, also serves the libraries that these files load.
# shellcheck disable=SC2016 # The dynamic linker expands it.
find "$bundle" -type f -exec patchelf --force-rpath --set-rpath '$ORIGIN/../lib:/usr/local/cuda/lib64' {} \;

# OpenBLAS alone would nearly fill the bundle, and the reference BLAS has the same interface.
reference_blas=$(dpkg -L libblas3 | grep '/libblas\.so\.3$')
cp -L "$reference_blas" "$bundle/lib/libopenblas.so.0"
find "$bundle" -type f -exec env LD_LIBRARY_PATH="$bundle/lib" ldd {} + |
  awk '$3 ~ /^\// {print $3}' | sort -u | grep -Ev "$from_host" | grep -Fv "$bundle/" |
  xargs cp -nL -t "$bundle/lib"
du -sh "$bundle"
