#!/usr/bin/env bash
# Builds the project, installing what is missing, and runs its tests. See docs/testing.md.

set -euo pipefail

all_suites=(cpu late cuda scripts python installation)

# What the tests need beyond the build. The cases that need them are skipped without them.
packages=(
  git debhelper lintian ffmpeg openssl libffmpeg-nvenc-dev libx264-dev
  gstreamer1.0-plugins-ugly gstreamer1.0-gl libgl1-mesa-dri xvfb xauth
  libimage-exiftool-perl libheif-examples libtiff-tools libvips-tools
  python3-dev python3-venv python3-gi python3-gst-1.0 python3-numpy python3-opencv
  python3-prometheus-client
)

usage() {
  cat <<END
Usage: $0 [OPTION...] [SUITE...]

Suites (default: all): ${all_suites[*]}

  --require-gpu      a missing GPU is a failure, not a reason to skip
  --long             also run the cases that take minutes, or the whole GPU
  --no-install       install nothing; GStreamer is whichever pkg-config finds
  --only PATTERN     run only the programs whose names match this extended regular expression
  --except PATTERN   leave those out
END
}

refuse() {
  echo "$1" >&2
  usage >&2
  exit 2
}

suites=() only='.' except='^$' meson_options=(--no-rebuild --print-errorlogs)
while (($# > 0)); do
  case $1 in
    --require-gpu) export CF_REQUIRE_GPU=1 ;;
    --long)
      export CF_TEST_LONG=1
      meson_options+=(--timeout-multiplier=12)
      ;;
    --no-install) export INSTALL_PACKAGES=no ;;
    --only | --except)
      (($# > 1)) || refuse "$1 needs a pattern."
      declare "${1#--}=$2"
      shift
      ;;
    -h | --help)
      usage
      exit
      ;;
    *)
      [[ " ${all_suites[*]} " == *" $1 "* ]] || refuse "There is no such option or suite: $1"
      suites+=("$1")
      ;;
  esac
  shift
done
((${#suites[@]} > 0)) || suites=("${all_suites[@]}")

list_programs() {
  local name

  meson test -C "$build_dir" --no-rebuild --list --suite="$1" | while read -r name; do
    name=${name##*[ :]}
    if [[ $name =~ $only && ! $name =~ $except ]]; then
      echo "$name"
    fi
  done
}

# The package is built for PYTHON, or else for an environment in the build folder.
choose_python() {
  local venv=$build_dir/venv

  if [[ -z ${PYTHON-} && ${INSTALL_PACKAGES-} != no && " ${suites[*]} " == *" python "* ]]; then
    tools/install-packages.sh "${packages[@]}"
    /usr/bin/python3 -m venv --system-site-packages "$venv"
    "$venv/bin/pip" install --quiet --requirement tests/python/requirements.txt
  fi
  for PYTHON in "${PYTHON-}" "$(realpath -m "$venv")/bin/python" "$(command -v python3)"; do
    "$PYTHON" -c 'import nanobind, numpy, pytest' 2>/dev/null && break
    PYTHON=
  done
  export PYTHON
}

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
build_dir=${BUILD_DIR:-build}
choose_python
tools/build.sh "${packages[@]}"

status=0 logs=()
for suite in "${suites[@]}"; do
  mapfile -t programs < <(list_programs "$suite")
  ((${#programs[@]} > 0)) || continue

  log=$build_dir/meson-logs/$suite.json
  options=(--suite="$suite" --logbase="$suite")
  # One of the long cases takes all of the GPU's memory.
  [[ $suite != cuda ]] || options+=(--num-processes=1)

  # Those on cameras mostly wait.
  [[ $suite != scripts ]] || options+=("--num-processes=$(($(nproc) + 2))")

  echo
  echo "Suite $suite"
  : >"$log"
  meson test -C "$build_dir" "${meson_options[@]}" "${options[@]}" -- "${programs[@]}" || status=1
  logs+=("$log")
done

python3 -B tools/count-cases.py "${logs[@]}" || status=1
exit "$status"
