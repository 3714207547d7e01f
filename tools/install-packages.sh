#!/usr/bin/env bash
# Installs those of the Debian or Ubuntu packages that are missing, saying which first.
#
#   tools/install-packages.sh [--build-depends] PACKAGE...
#
# --build-depends adds the libraries and tools that debian/control names for the build.
# With INSTALL_PACKAGES=no it does nothing.

set -euo pipefail

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "There is no sudo here. Install those packages as root, then run this again." >&2
    exit 1
  fi
}

install() {
  local package missing=()

  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${Status}' -- "$package" 2>/dev/null) != *"ok installed"* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} > 0)); then
    echo "Installing the missing packages: ${missing[*]}"
    as_root apt-get update
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install --yes --no-install-recommends -- "${missing[@]}"
  fi
}

[[ ${INSTALL_PACKAGES:-yes} != no ]] || exit 0

for_build=
if [[ ${1-} == --build-depends ]]; then
  for_build=yes
  mapfile -t depends < <(sed -n '/^Build-Depends:/,/^[^ ]/ { /debhelper\||/d; s/^ \([^ ,]*\).*/\1/p }' \
    "$(dirname "${BASH_SOURCE[0]}")/../debian/control")
  set -- "${depends[@]}" "${@:2}"
fi
if ! command -v apt-get >/dev/null; then
  echo "There is no apt here, so nothing is installed for you. You need your system's" >&2
  echo "equivalents of: $*" >&2
  exit
fi

install "$@"
# It has CUDAMemory and the metas of detections from 1.24 on, and before that only brings OpenCV.
if [[ -n $for_build ]] && pkg-config --atleast-version=1.24 gstreamer-1.0; then
  install libgstreamer-plugins-bad1.0-dev
fi
