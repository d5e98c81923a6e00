#!/usr/bin/env bash
# Boots a Debian with the package in an emulator, so that systemd itself runs the unit in its sandbox.
# It needs root, debootstrap and qemu-system-x86, and takes some minutes, so ctest does not run it.
# Usage: ./dev package && tests/deploy/systemd_test.sh build
source "$(dirname "$0")/common.sh"

base=$build/machine
if [ ! -e "$base/vmlinuz" ]; then
  debootstrap --variant=minbase bookworm "$base"
  chroot "$base" apt-get install -y --no-install-recommends systemd-sysv udev linux-image-cloud-amd64 pocl-opencl-icd
fi
cp -a "$base" root
cp "$build"/kiln_*.deb root/opt/kiln.deb
chroot root apt-get install -y -qq --no-install-recommends /opt/kiln.deb >/dev/null
cp "$tests/under_systemd.sh" root/opt
write_zeros root/opt/in.npy
cat >root/etc/systemd/system/trial.service <<'END'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
ExecStart=bash /opt/under_systemd.sh
StandardOutput=journal+console
END
mke2fs -q -t ext4 -d root disk 3G

timeout 3000 qemu-system-x86_64 -accel tcg -cpu max -m 2G -nic none -display none -serial file:console -no-reboot \
  -drive file=disk,format=raw,if=virtio -kernel root/vmlinuz -initrd root/initrd.img \
  -append 'root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.unit=trial.service'
grep -q 'all as expected' console || { tail -n 60 console; exit 1; }
