#!/usr/bin/env bash
# Builds the Debian packages into the current folder, installing what is missing. They hold code for
# every GPU if nvcc is there. MESON_OPTIONS and INSTALL_PACKAGES are as for tools/build.sh.

set -euo pipefail

root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
"$root/tools/install-packages.sh" --build-depends build-essential debhelper

# dpkg builds among the sources and writes beside them, so it gets a copy.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/cudafilters"
tar -C "$root" -c --exclude-vcs --anchored --exclude='./build*' --exclude=./demo-output . |
  tar -C "$work/cudafilters" -x
(cd "$work/cudafilters" && dpkg-buildpackage --build=binary --no-sign)
cp --verbose "$work"/{cudafilters,libcudafilters1,libcudafilters-dev}_*.deb .
