/* One camera, on a thread of its own: it connects, and tries again for as long as it must. */
#pragma once

#include "cameras/list.h"
#include "cameras/status.h"

typedef struct Camera Camera;

Camera *camera_new (CameraEntry *entry, Status *status, GError **error);

/* It wakes GLib's default main context when it has ended. */
void camera_start (Camera *camera);
void camera_cancel (Camera *camera);
gboolean camera_has_ended (const Camera *camera);

/* Waits for its end. FALSE if that was a failure. */
gboolean camera_finish (Camera *camera);

CameraEntry *camera_entry (const Camera *camera);
gboolean camera_is_cancelled (const Camera *camera);
