/* A window that shows a camera. */
#pragma once

#include "video/context.h"

typedef struct Window Window;

Window *window_open (const char *title, GError **error);
void window_close (Window *window);

/* Never waits. Fails once the user has closed the window. */
gboolean window_show (Window *window, VideoContext *context, const AVFrame *frame, GError **error);
