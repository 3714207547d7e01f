#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, then builds the project.
#
#   tools/build.sh [EXTRA-PACKAGE...]
#
# BUILD_DIR is the folder to build in, relative to the repository (default: build).
# BUILD_TARGET is the one target to build (default: all of them).
# MESON_OPTIONS are passed to meson setup, split at spaces.
# INSTALL_PACKAGES=no installs nothing, for a machine with no network or a GStreamer of its own.

set -euo pipefail

packages=(
  gcc g++ meson ninja-build pkg-config
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools
  gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-libav
  "$@"
)
build_dir=${BUILD_DIR:-build}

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

install_missing_packages() {
  local package missing=()

  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so nothing is installed for you. The build needs your" >&2
    echo "system's equivalents of: ${packages[*]}" >&2
    return
  fi

  for package in "${packages[@]}"; do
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

# Meson looks for compilers only at setup, so set up again when nvcc or the options have changed.
configure() {
  local options settings record=$build_dir/setup-settings.txt

  read -ra options <<<"${MESON_OPTIONS:-}"
  settings="nvcc=$(command -v nvcc || true) ${options[*]}"

  if [[ ! -f $build_dir/build.ninja ]]; then
    meson setup "${options[@]}" "$build_dir"
  elif [[ ! -f $record || $(<"$record") != "$settings" ]]; then
    meson setup --reconfigure "${options[@]}" "$build_dir"
  fi
  echo "$settings" >"$record"
}

has_nvidia_gpu() {
  compgen -G '/dev/nvidia[0-9]*' >/dev/null || nvidia-smi --list-gpus &>/dev/null
}

# nvcc puts GPU code in a section of this name.
plugin_has_gpu_code() {
  grep -qF .nv_fatbin "$build_dir/plugin/libgstcudafilters.so"
}

explain_cpu_only_build() {
  echo
  echo "This machine has an NVIDIA GPU, but the build is CPU-only."
  if command -v nvcc >/dev/null; then
    echo "nvcc is there but was not used. MESON_OPTIONS=-Dcuda=enabled uses it, or shows why not."
  else
    echo "nvcc is neither on PATH nor in /usr/local/cuda/bin. Install the CUDA toolkit"
    echo "(12 or 13) and run this again."
  fi
  echo
}

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then
  PATH=$PATH:/usr/local/cuda/bin
fi

[[ ${INSTALL_PACKAGES:-yes} == no ]] || install_missing_packages
configure
meson compile -C "$build_dir" ${BUILD_TARGET:+"$BUILD_TARGET"}
if ! plugin_has_gpu_code && has_nvidia_gpu; then
  explain_cpu_only_build >&2
fi
