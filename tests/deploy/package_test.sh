#!/usr/bin/env bash
# Builds the .deb, then installs, uses and purges it in a throwaway overlay of this system.
# That takes root's right to mount; without it the package is only built and unpacked.
source "$(dirname "$0")/common.sh"

cpack --config "$build/CPackConfig.cmake" -B "$work" >cpack.log || { cat cpack.log; exit 1; }
mv kiln_*.deb kiln.deb
dpkg-deb --field kiln.deb Depends | grep -q libgrpc
dpkg-deb --extract kiln.deb unpacked
unpacked/usr/bin/kiln --version
c++ -std=c++20 -c -Iunpacked/usr/include "$tests/consumer/transform.cc"
cp "$tests/in_overlay.sh" .

mkdir layers
unshare --mount mount -t tmpfs layers layers 2>/dev/null || exit 77
unshare --mount --pid --fork --kill-child bash -ec '
  mount -t tmpfs layers layers
  mkdir layers/{upper,work,root}
  mount -t overlay root -o lowerdir=/,upperdir=layers/upper,workdir=layers/work layers/root
  cp kiln.deb transform.o in_overlay.sh layers/root/opt
  mount -t proc proc layers/root/proc
  mount -t tmpfs run layers/root/run
  mount --rbind /dev layers/root/dev
  mount --rbind /sys layers/root/sys
  chroot layers/root bash /opt/in_overlay.sh'
