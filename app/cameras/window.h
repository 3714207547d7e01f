/* A window that shows a camera. */
#pragma once

#include "media/libav.h"

typedef struct Window Window;

Window *window_open (const char *title, GError **error);
void window_close (Window *window);

/* Never waits. Fails once the user has closed the window. */
gboolean window_show (Window *window, const AVFrame *frame, GError **error);
