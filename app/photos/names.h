/* What a file's name says about a photo, in every build. */
#pragma once

#include <glib.h>

#define RAW_REFUSAL "A camera's raw file is not supported: develop it to a 16-bit TIFF"

#define JPEG_EXTENSIONS "jpg,jpeg,jpe,jfif"
#define TIFF_EXTENSIONS "tif,tiff,btf"
#define HEIC_EXTENSIONS "heic,heif,hif"

/* @extensions has commas between them. Case does not count. */
gboolean name_has_extension (const char *path, const char *extensions);

/* Even one that will be refused. */
gboolean name_is_of_photo (const char *path);

/* Fails for what this build cannot read, or would read only a preview of. */
gboolean name_check_readable (const char *path, GError **error);
