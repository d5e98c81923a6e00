# The part of systemd_test.sh that runs in the emulated machine.
set -euxo pipefail
trap 'journalctl --no-pager --unit kilnd' ERR

as_member() { setpriv --reuid=nobody --regid=nogroup --groups="$(id -g kiln)" "$@"; }
unit() { systemctl show --value --property "$1" kilnd; }
await_start() {
  until as_member kiln health; do
    [ "$(unit NRestarts)" -le "$1" ]
    sleep 2
  done
}
compiled() { as_member kiln status | awk '$1 == "kernels_compiled" {print $2}'; }

await_start 0
grep -q '^Seccomp:.2' "/proc/$(unit MainPID)/status"
as_member kiln fft /opt/in.npy /tmp/first.npy
[ "$(compiled)" -gt 0 ]

kill -9 "$(unit MainPID)"
await_start 1
as_member kiln fft /opt/in.npy /tmp/second.npy
[ "$(compiled)" = 0 ]
cmp /tmp/first.npy /tmp/second.npy

systemctl stop kilnd
[ "$(unit Result) $(unit ExecMainStatus)" = "success 0" ]
set +x
echo "all as expected"
