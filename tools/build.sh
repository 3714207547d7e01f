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
  libavcodec-dev libavfilter-dev libavformat-dev libexiv2-dev libgstrtspserver-1.0-dev gstreamer1.0-x
  "$@"
)
build_dir=${BUILD_DIR:-build}

# The GPUs that are here, or else the one PTX that every GPU can compile. All of them take minutes.
gpu_architectures() {
  local present

  present=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -nu |
    grep -Fxf <(nvcc --list-gpu-arch | sed s/compute_//) | paste -sd,) || present=
  echo "${present:-75-virtual}"
} 2>/dev/null

# Meson looks for compilers and libraries only at setup, so set up again when those have changed.
configure() {
  local options settings record=$build_dir/setup-settings.txt

  read -ra options <<<"${MESON_OPTIONS:-}"
  if [[ ${options[*]} != *cuda-architectures* ]]; then
    options+=("-Dcuda-architectures=$(gpu_architectures)")
  fi
  settings="nvcc=$(command -v nvcc || true) ${options[*]}"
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

tools/install-packages.sh "${packages[@]}"
configure
meson compile -C "$build_dir" ${BUILD_TARGET:+"$BUILD_TARGET"}
if ! plugin_has_gpu_code && has_nvidia_gpu; then
  explain_cpu_only_build >&2
fi
