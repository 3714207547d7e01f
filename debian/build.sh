#!/usr/bin/env bash
# Builds the Debian package into the current folder, installing what is missing. It holds code for
# every GPU if nvcc is there. MESON_OPTIONS and INSTALL_PACKAGES are as for tools/build.sh.

set -euo pipefail

root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
mapfile -t packages < <(sed -n '/^Build-Depends:/,/^[^ ]/ s/^ \([^ ,]*\).*/\1/p' "$root/debian/control")
"$root/tools/install-packages.sh" build-essential "${packages[@]/debhelper-compat/debhelper}"

# dpkg builds among the sources and writes beside them, so it gets a copy.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/cudafilters"
tar -C "$root" -c --exclude-vcs --anchored --exclude='./build*' --exclude=./demo-output . |
  tar -C "$work/cudafilters" -x
(cd "$work/cudafilters" && dpkg-buildpackage --build=binary --no-sign)
cp --verbose "$work"/cudafilters_*.deb .
