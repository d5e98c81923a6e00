#!/usr/bin/env bash
# Builds the container image without an engine or a registry, and runs a daemon and a client from it
# that share only the socket's folder. It needs root, buildah and debootstrap, and takes some minutes,
# so ctest does not run it. Usage: tests/deploy/image_test.sh build
source "$(dirname "$0")/common.sh"
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --root "$build/image/storage" --runroot "$build/image/run")

base=$build/image/base
[ -e "$base/etc/debian_version" ] || debootstrap --variant=minbase bookworm "$base"
if ! "${buildah[@]}" inspect --type image localhost/base >/dev/null 2>&1; then
  empty=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$empty" "$base" /
  # These let the build use this machine's compiled objects.
  "${buildah[@]}" config --env CMAKE_CXX_COMPILER_LAUNCHER=ccache --env CCACHE_DIR=/ccache \
    --env CCACHE_BASEDIR=/src --env CCACHE_NOHASHDIR=1 --env PATH=/usr/sbin:/usr/bin "$empty"
  "${buildah[@]}" commit --quiet --rm "$empty" localhost/base
fi
"${buildah[@]}" build --layers --pull-never --build-arg BASE=localhost/base --build-arg JOBS="${KILN_JOBS:-}" \
  --volume "$(ccache --get-config cache_dir):/ccache" --tag localhost/kiln \
  --file "$deploy/container/Dockerfile" --ignorefile "$deploy/container/Dockerfile.dockerignore" "$deploy/.."

daemon=$("${buildah[@]}" from --pull-never localhost/kiln)
client=$("${buildah[@]}" from --pull-never localhost/kiln)
# Buildah would mount the image's own volumes over those that are given.
for container in "$daemon" "$client"; do "${buildah[@]}" config --volume - "$container"; done
mkdir socket cache files
chmod 777 files
folders=(--volume "$work/socket:/run/kiln" --volume "$work/cache:/var/cache/kiln")
apart=(unshare --pid --ipc --net --mount-proc --fork --kill-child "${buildah[@]}" run)

# The chart's first container, at a node's first start and at a later one.
for _ in first later; do
  "${apart[@]}" --user 0 --cap-drop CAP_DAC_OVERRIDE "${folders[@]}" "$daemon" -- \
    install -d -o 10001 -g 10001 -m 0750 /run/kiln /var/cache/kiln
done
expect "$("${apart[@]}" "$daemon" -- id -u)" 10001
serve "${apart[@]}" "${folders[@]}" "$daemon" -- kilnd --config=/etc/kiln/kilnd.conf

kiln() {
  "${apart[@]}" --user 20000:10001 --volume "$work/socket:/run/kiln:ro" --volume "$work/files:/files" \
    "$client" -- kiln "$@"
}
await kiln health
write_zeros files/in.npy
kiln fft /files/in.npy /files/out.npy
# Only a client with shared memory has a session when it asks.
expect "$(kiln status --json | jq -c '[.tenant, .jobs_completed, .sessions]')" '["uid:20000",1,1]'
"${buildah[@]}" images localhost/kiln
"${buildah[@]}" rm --all >/dev/null
