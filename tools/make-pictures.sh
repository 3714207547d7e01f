#!/usr/bin/env bash
# Makes the manual's pictures, from scenes that the project's own programs render.
#
#   tools/make-pictures.sh [FOLDER]   (default: docs/images)
#
# BUILD_DIR is a finished build with the tests, relative to the repository (default: build).

set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
images=$(realpath "${1:-$root/docs/images}")
build=$(cd "$root" && realpath "${BUILD_DIR:-build}")
export GST_PLUGIN_PATH=$build/plugin

scenes=$(mktemp -d)
trap 'rm -rf "$scenes"' EXIT
cd "$scenes"

# grid NAME COLUMNS WIDTH HEIGHT SOURCES CELL...
# Each cell is a piece of a launch line that follows the tee `t`, or empty for the picture as it is.
grid() {
  local name=$1 columns=$2 width=$3 height=$4 line=$5 places='' index=0 cell words

  for cell in "${@:6}"; do
    places+=" sink_$index::xpos=$((index % columns * width))"
    places+=" sink_$index::ypos=$(((index - index % columns) * height / columns))"
    line+=" t. ! queue ! ${cell:-identity} ! cudacolor ! video/x-raw,format=RGBA ! grid.sink_$index"
    index=$((index + 1))
  done
  read -rd '' -a words <<<"$line compositor name=grid $places" || true
  gst-launch-1.0 -q "${words[@]}" ! video/x-raw,format=RGBA ! cudacolor ! \
    video/x-raw,format=Y444,colorimetry=1:4:0:0 ! jpegenc snapshot=true ! fdsink >"$images/$name.jpg"
}

hazy='filesrc location=landscape.png ! pngdec ! tee name=t'
clear='filesrc location=landscape-clear.png ! pngdec ! tee name=t'
size() {
  echo "video/x-raw,width=$1,height=$2,pixel-aspect-ratio=1/1"
}

"$build/tools/landscape/hazy-landscape" --width 800 --height 450 .
grid before-after 2 800 450 "$hazy" '' cudadehaze

"$build/tools/landscape/hazy-landscape" --width 480 --height 270 .
grid cudadehaze-methods 2 480 270 "$hazy" cudadehaze 'cudadehaze method=dcp' \
  'cudadehaze view=transmission' 'cudadehaze method=dcp view=transmission'

# The thirtieth frame of a noisy camera, since each overwrites the one before.
film() {
  local words

  read -ra words <<<"$2"
  gst-launch-1.0 -q videotestsrc pattern=snow num-buffers=30 ! "$(size 480 270)" ! grain.overlay \
    filesrc location=landscape.png ! pngdec ! imagefreeze num-buffers=30 ! \
    video/x-raw,framerate=30/1 ! cudablend name=grain alpha=0.07 ! "${words[@]}" ! \
    pngenc ! multifilesink location="$1.png"
}
film noisy identity
film denoised cudadenoise
film amplified 'cudadehaze denoise=0'
film dehazed cudadehaze
grid cudadenoise 2 480 270 'filesrc location=noisy.png ! pngdec ! tee name=t' '' \
  'fakesink filesrc location=denoised.png ! pngdec' \
  'fakesink filesrc location=amplified.png ! pngdec' 'fakesink filesrc location=dehazed.png ! pngdec'

grid cudacolor 2 480 270 "$clear" '' 'cudacolor saturation=0' \
  'cudacolor saturation=1.5 red-gain=1.15 blue-gain=0.85' \
  'cudacolor saturation=0 red-gain=1.2 blue-gain=0.75'
grid cudarotate 2 480 270 "$clear" 'cudarotate angle=15' \
  'cudarotate angle=15 fit=contain background=0xff404040' \
  'cudarotate angle=15 fit=cover interpolation=bicubic' \
  "cudarotate video-direction=90r ! $(size 480 270)"
grid cudablend 2 480 270 "$clear
    videotestsrc pattern=smpte75 num-buffers=1 ! tee name=bars
    bars. ! queue ! a.overlay bars. ! queue ! d.overlay
    t. ! queue ! cudacolor saturation=0 ! b.overlay
    filesrc location=landscape.png ! pngdec ! c.overlay" \
  'cudablend name=a alpha=0.7 anchor=top-right xpos=16 ypos=16 width=128 height=72' \
  'cudablend name=b mask=gradient' 'cudablend name=c mask=wipe mask-angle=30 softness=0.15' \
  'cudablend name=d mode=multiply width=480 height=270'
grid cudahistogram-draw 2 480 270 "$clear" \
  'cudahistogram channels=rgb draw=overlay overlay-width=0.4 overlay-height=0.4' \
  'cudahistogram channels=rgb draw=graph'

"$build/tools/landscape/hazy-landscape" --width 320 --height 180 .
grid cudahistogram-equalize 3 320 180 "$hazy" '' 'cudahistogram equalize=global' \
  'cudahistogram equalize=clahe'

"$build/tests/elements/warp/photograph-room" >room.rgb
grid cudawarp 2 480 320 \
  'filesrc location=room.rgb ! rawvideoparse format=rgb width=1440 height=1440 ! tee name=t' \
  "cudarotate ! $(size 480 320)" "cudawarp lens=fisheye ! $(size 480 320)" \
  "cudawarp lens=fisheye pan=40 tilt=-15 fov=70 ! $(size 480 320)" \
  "cudawarp lens=fisheye projection=panorama ! $(size 480 320)"

"$build/samples/point-cloud" .
cp street-range.png street-intensity.png "$images"
