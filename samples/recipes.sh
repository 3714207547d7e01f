#!/usr/bin/env bash
# Dehazes a live camera with gst-launch-1.0. docs/recipes.md explains each pipeline.

set -euo pipefail

usage() {
  cat <<END
Usage: $0 CAMERA [OUTPUT]

CAMERA   yuy2 DEVICE        a USB camera, uncompressed, 640x480
         mjpeg DEVICE       a USB camera, in Motion JPEG, 1280x720
         rtsp URL           a network camera
OUTPUT   show               a window (the default)
         record FILE        H.264 in Matroska; Ctrl-C finishes the file
         stream HOST PORT   H.264 in RTP over UDP

It fails if FILE exists, and when the camera is lost. gst-dehaze reconnects instead.
END
}

refuse() {
  usage >&2
  exit 2
}

# gst-launch-1.0 would read these characters as part of the pipeline.
check_address() {
  if [[ -z $1 || $1 == *[[:space:]\"\'\\]* ]]; then
    echo "An address cannot be empty, or have spaces, quotes or backslashes: $1" >&2
    exit 2
  fi
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
  usage
  exit
fi
(($# >= 2)) || refuse

check_address "$2"
case $1 in
  yuy2)
    camera=(v4l2src "device=$2" ! "video/x-raw,format=YUY2,width=640,height=480")
    ;;
  mjpeg)
    camera=(v4l2src "device=$2" ! "image/jpeg,width=1280,height=720" ! jpegdec)
    ;;
  rtsp)
    camera=(rtspsrc "location=$2" protocols=tcp latency=200 ! "application/x-rtp,media=video"
      ! decodebin)
    ;;
  *) refuse ;;
esac
shift 2

encoder=("video/x-raw,format=I420"
  ! x264enc tune=zerolatency speed-preset=veryfast bitrate=4000 key-int-max=30)
case $#:${1-} in
  0: | 1:show)
    output=(videoscale ! autovideosink)
    ;;
  2:record)
    # The shell opens the file, so that it may have any name.
    set -o noclobber
    exec 3>"$2"
    file=$2
    trap '[[ -s $file || ! -f $file ]] || rm -- "$file"' EXIT
    output=("${encoder[@]}" ! matroskamux ! fdsink fd=3)
    ;;
  3:stream)
    check_address "$2"
    check_address "$3"
    output=("${encoder[@]}" ! rtph264pay config-interval=-1 ! udpsink "host=$2" "port=$3")
    ;;
  *) refuse ;;
esac

# To gst-launch-1.0, a camera that hangs up is a success. So it runs in a session of its own, where
# only this script can interrupt it, and any other end is a failure.
setpriv --pdeathsig INT setsid \
  gst-launch-1.0 -e "${camera[@]}" ! watchdog timeout=10000 ! cudadehaze ! queue ! "${output[@]}" &
pipeline=$! interrupted=no
trap 'interrupted=yes; kill -INT "$pipeline"' INT TERM

wait "$pipeline" || true
if [[ $interrupted == no ]]; then
  echo "The camera was lost, or the output has failed." >&2
  exit 1
fi
wait "$pipeline"
