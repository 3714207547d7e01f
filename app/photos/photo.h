/* Photos. A result is the input with other pixels, and a note names what it lacks. */
#pragma once

#include <cudafilters/cudafilters.h>

#include "files/file-job.h"

/* For --version. */
const char *photo_describe_build (void);

/* Whether a file of that name and content is for photo_write(). An APNG, for one, is a clip. */
gboolean photo_recognize (const char *name, GBytes *file);

/* Whether a photo of that name can be written, if only as a JPEG. */
gboolean photo_can_write (const char *path);

/* Whether it must become a JPEG, for want of an encoder. */
gboolean photo_lacks_encoder (const char *path);

/* Those that suit this content, with commas between them and the usual one first. */
const char *photo_extensions (GBytes *file, GError **error);

/* Any number of threads may call it. It waits while other photos take much memory. */
gboolean photo_write (const FileJob *job, GBytes *file, GError **error);

/* Writes a picture of RGB or RGBA64_LE, in host memory, to the job's comparison_path. */
gboolean photo_write_comparison (const FileJob *job, const CfPicture *picture, GError **error);

/* Gives an upright picture of RGBA, whose first plane the caller frees with g_free(). */
gboolean photo_load_logo (const char *path, CfPicture *logo, GError **error);
