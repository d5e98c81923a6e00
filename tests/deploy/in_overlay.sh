# The part of package_test.sh that runs as root of the throwaway system.
set -euo pipefail
cd /opt
unset "${!KILN@}"

dpkg --install kiln.deb >/dev/null
unit=/lib/systemd/system/kilnd.service
test -L /etc/systemd/system/multi-user.target.wants/kilnd.service
complaints=$(systemd-analyze verify $unit 2>&1 | grep kilnd || true)
[ -z "$complaints" ] || { echo "$complaints"; exit 1; }
c++ transform.o -lkiln -o transform

# What systemd would do with the unit, its sandbox aside.
install -d -o kiln -g kiln -m 0750 /run/kiln /var/cache/kiln
read -ra command < <(sed -n 's/^ExecStart=//p' $unit)
umask 0077
env -i PATH=/usr/bin XDG_CACHE_HOME=/var/cache/kiln \
  setpriv --reuid=kiln --regid=kiln --init-groups --no-new-privs "${command[@]}" &

as_nobody() { env -i PATH=/usr/bin setpriv --reuid=nobody --regid=nogroup "$@"; }
until as_nobody --groups="$(id -g kiln)" kiln health >/dev/null 2>&1; do kill -0 $! && sleep 0.2 || exit 1; done
as_nobody --groups="$(id -g kiln)" ./transform
if as_nobody --clear-groups kiln status 2>/dev/null; then
  echo "a user outside the group reached the daemon"
  exit 1
fi
kill $!
wait $!

dpkg --purge kiln >/dev/null
for path in /usr/bin/kilnd /etc/kiln /var/cache/kiln; do test ! -e $path; done
