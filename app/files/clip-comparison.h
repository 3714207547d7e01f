/* --before-after for a clip or a camera. */
#pragma once

#include "files/file-job.h"
#include "video/context.h"

/* Late enough for a camera's exposure to have settled. A shorter clip compares its first. */
#define COMPARED_FRAME 30

/* Writes a decoded frame to the job's comparison_path. The stream, if any, says its rotation. */
gboolean clip_write_comparison (const FileJob *job, VideoContext *context, const AVStream *stream,
    const AVFrame *frame, GError **error);
