/* Records one connection to a camera, in segments that are named by the time of their start. */
#pragma once

#include "media/source.h"

typedef struct Recorder Recorder;

/* Makes the camera's folder, and returns its path. */
char *recorder_make_folder (const char *camera, GError **error);

Recorder *recorder_new (
    const char *folder, const char *label, const Source *source, const AVCodecContext *encoder);

/* Finishes the segment, and frees the recorder. */
gboolean recorder_close (Recorder *recorder, GError **error);

gboolean recorder_write_video (Recorder *recorder, const AVPacket *packet, GError **error);
void recorder_copy (Recorder *recorder, const AVPacket *packet);
