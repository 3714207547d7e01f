/* Motion JPEG over HTTP. */
#pragma once

#include "video/libav.h"

/* Reads the next JPEG, as av_read_frame() would, with no time. Cameras get boundaries and lengths
 * wrong in many ways, so it goes by the JPEG's own markers, and passes over all else. */
int mjpeg_read (AVIOContext *bytes, AVPacket *packet);
