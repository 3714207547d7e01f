#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, then builds the project.
#
#   tools/build.sh [EXTRA-PACKAGE...]
#
# BUILD_DIR is the folder to build in, relative to the repository (default: build).
# BUILD_TARGET is the one target to build (default: all of them).
# MESON_OPTIONS are passed to meson setup, split at spaces.
# PYTHON, if it is set, is a Python with nanobind, for which the package is built too.
# INSTALL_PACKAGES=no installs nothing, for a machine with no network or a GStreamer of its own.

set -euo pipefail

packages=(
  gcc g++ ninja-build gstreamer1.0-tools gstreamer1.0-x
  gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-libav
  "$@"
)
build_dir=${BUILD_DIR:-build}

# Of the first nvcc that is new enough, which is the one that meson takes.
list_nvcc_architectures() {
  local nvcc

  for nvcc in nvcc /usr/local/cuda/bin/nvcc; do
    if [[ $("$nvcc" --version) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 12)); then
      "$nvcc" --list-gpu-arch | sed s/compute_//
      return
    fi
  done
}

# The GPUs that are here, or else the one PTX that every GPU can compile. All of them take minutes.
gpu_architectures() {
  local present

  present=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -nu |
    grep -Fxf <(list_nvcc_architectures) | paste -sd,) || present=
  echo "${present:-75-virtual}"
} 2>/dev/null

# Meson looks for compilers and libraries only at setup, so set up again when those have changed.
configure() {
  local options settings record=$build_dir/setup-settings.txt

  read -ra options <<<"${MESON_OPTIONS:-}"
  if [[ ${options[*]} != *cuda-architectures* ]]; then
    options+=("-Dcuda-architectures=$(gpu_architectures)")
  fi
  options+=("-Dpython=${PYTHON-}")
  settings="nvcc=$(list_nvcc_architectures 2>/dev/null | cksum) ${options[*]}"
  settings+=" libraries=$(pkg-config --list-all 2>&1 | sort | cksum || true)"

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

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
tools/install-packages.sh --build-depends "${packages[@]}"
configure
meson compile -C "$build_dir" ${BUILD_TARGET:+"$BUILD_TARGET"}

why_no_cuda=$(<"$build_dir/cuda/toolkit/why-no-cuda.txt")
if [[ -n $why_no_cuda ]] && has_nvidia_gpu; then
  printf '\nThis machine has an NVIDIA GPU, but the build is CPU-only: %s\n\n' "$why_no_cuda" >&2
fi
