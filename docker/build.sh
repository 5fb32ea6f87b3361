#!/usr/bin/env bash
# Builds the arm64 image: with Docker if its engine is running, otherwise with podman's builder.
set -euo pipefail
cd "$(dirname "$0")/.."

image=localhost/edgecount:arm64
public_base=docker.io/library/debian:12-slim
own_base=localhost/edgecount-debian:12

if docker info >/dev/null 2>&1 && docker buildx version >/dev/null 2>&1; then
    tool=docker
elif command -v podman >/dev/null && command -v buildah >/dev/null; then
    tool=podman
else
    echo "error: needs Docker with buildx, or: sudo apt-get install podman buildah mmdebstrap" >&2
    exit 1
fi

have() { "$tool" image inspect "$1" >/dev/null 2>&1; }

make_base() {
    command -v mmdebstrap >/dev/null || {
        echo "error: to make a build base without a registry, run: sudo apt-get install mmdebstrap" >&2
        exit 1
    }
    echo "Making a build base from Debian's packages." >&2
    archive=$(mktemp --suffix .tar)
    trap 'rm -f "$archive"' EXIT
    # Such a network often has a proxy with its own certificate. The base trusts what this host
    # trusts; the finished image takes nothing from the base.
    # shellcheck disable=SC2016  # mmdebstrap expands $1
    mmdebstrap --variant=apt --include=ca-certificates,python3-pip --quiet \
        --customize-hook='upload /etc/ssl/certs/ca-certificates.crt /usr/local/share/ca-certificates/host.crt' \
        --customize-hook='chroot "$1" update-ca-certificates' \
        --customize-hook='printf "[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n" > "$1/etc/pip.conf"' \
        bookworm "$archive"
    "$tool" import "$archive" "$own_base" >/dev/null
}

# BUILD_BASE names another Debian 12 image to build in; `own` makes one without asking any registry.
base=${BUILD_BASE:-}
if [ -z "$base" ] && ! have "$own_base"; then
    if have "$public_base" || timeout 300 "$tool" pull --quiet "$public_base" >/dev/null 2>&1; then
        base=$public_base
    fi
fi
if [ "${base:-own}" = own ]; then
    have "$own_base" || make_base
    base=$own_base
fi

arguments=(--file docker/Dockerfile --build-arg "BUILD_BASE=$base" --tag "$image")
if [ "$tool" = docker ]; then
    docker buildx build --platform linux/arm64 --load "${arguments[@]}" .
else
    buildah build --layers --pull-never --isolation chroot \
        --ulimit nofile=1024:1024 --ulimit nproc=4096:4096 "${arguments[@]}" .
fi
echo "$image: $(($("$tool" image inspect --format '{{.Size}}' "$image") / 1000000)) MB"
if [ -n "${1:-}" ]; then
    mkdir -p "$(dirname "$1")"
    "$tool" save "$image" | gzip > "$1.partial"
    mv "$1.partial" "$1"
    echo "saved $1"
fi
