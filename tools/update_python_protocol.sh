#!/bin/sh
# Writes the descriptors that the Python client reads, to its package or to the path given.
set -eu
cd "$(dirname "$0")/.."
protoc --proto_path=proto --include_imports kiln/v1/kiln.proto \
  --descriptor_set_out="${1:-client/python/kiln/protocol.binpb}"
