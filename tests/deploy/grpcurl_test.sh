#!/usr/bin/env bash
# Runs the grpcurl call of docs/protocol.md as it is written, on a port of its own.
source "$(dirname "$0")/common.sh"
conda_tools grpcurl grpcurl grpcurl

read -r port < <(free_ports 1)
export no_proxy=127.0.0.1
serve "$build/bin/kilnd" --listen="127.0.0.1:$port" --cache-dir="$build/test-cache"
await grpcurl -plaintext "127.0.0.1:$port" kiln.v1.Kiln/GetStatus

manual=$deploy/../docs/protocol.md
call=$(sed -n '/^grpcurl/,/Execute$/p' "$manual")
answer=$(eval "${call//:7461/:$port}" | jq -r .data)
expect "$(base64 -d <<<"$answer" | od -An -tf4 | xargs)" "3 0 -1 0"
grep -qF "$answer" "$manual"
expect "$(grpcurl -plaintext "127.0.0.1:$port" grpc.health.v1.Health/Check | jq -r .status)" SERVING
