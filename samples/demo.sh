#!/usr/bin/env bash
# Builds the project, installing what is missing, and dehazes something with it.

set -euo pipefail

usage() {
  cat <<END
Usage: $0 [FILE | URI | /dev/videoN]

Dehazes a picture, a video or a camera, and writes the result and a before/after
picture into ./demo-output/. Ctrl-C ends a recording and finishes the file.
With no argument, it uses a generated hazy landscape. For more, see gst-dehaze --help.
END
}

if (($# > 1)); then
  usage >&2
  exit 2
elif [[ ${1-} == -h || ${1-} == --help ]]; then
  usage
  exit
fi

root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
output=demo-output

BUILD_TARGET=demo "$root/tools/build.sh"
build=$(cd "$root" && realpath -- "${BUILD_DIR:-build}")

mkdir -p "$output"
if (($# == 0)); then
  echo "Generating $output/landscape.png, with its ground truth and transmission"
  "$build/tools/landscape/hazy-landscape" "$output"
fi
exec "$build/app/gst-dehaze" --overwrite --before-after --output "$output/" \
  -- "${1-$output/landscape.png}"
