/* Closed captions in HEVC, which FFmpeg's encoders write only from version 6. */
#pragma once

#include "video/libav.h"

/* Puts a frame's AV_FRAME_DATA_A53_CC before the first slice of its packet, in Annex B. */
int captions_add_to_hevc (AVPacket *packet, GBytes *captions);
