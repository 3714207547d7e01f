#include "cameras/camera.h"

#include <libavutil/avstring.h>
#include <malloc.h>

#include "cameras/logins.h"
#include "cameras/network.h"
#include "cameras/reader.h"
#include "console.h"
#include "failure.h"
#include "photos/names.h"
#include "stop.h"

#define PHOTO "It is a photo, and not a camera or a clip"

struct Camera {
  CameraEntry *entry;
  Status *status;
  Reader reader;
  GThread *thread;
  gint is_cancelled, has_ended;
  gboolean is_live, is_clip; /* as its first answer has shown */
  gboolean has_failed;
};

Camera *
camera_new (CameraEntry *entry, Status *status, GError **error)
{
  Camera *camera = g_new (Camera, 1);

  *camera = (Camera){ camera_entry_ref (entry), status_ref (status),
    { .cancel = &camera->is_cancelled } };
  if ((camera->reader.feed = feed_new (entry->options, status, &camera->is_cancelled, error)))
    return camera;
  camera_finish (camera);
  return NULL;
}

static gboolean
play_file (Camera *camera, GError **error)
{
  const char *path = camera->entry->address->location;

  camera->is_clip = TRUE;
  if (name_is_of_photo (path) && !container_is_clip_name (path))
    return fail (error, PHOTO);

  g_autoptr (Input) input = input_open (path, error);

  return input && reader_play_clip (&camera->reader, input, error);
}

static gboolean
play_connection (Camera *camera, GError **error)
{
  const Address *address = camera->entry->address;

  if (!login_begin (address, error))
    return FALSE;

  g_autoptr (Connection) connection =
      connection_open (address, camera->entry->options, &camera->is_cancelled, error);

  login_end (address, *error);
  if (!connection)
    return FALSE;
  if (connection->is_live) {
    camera->is_live = TRUE;
    return reader_play_live (&camera->reader, connection, error);
  }
  /* A camera that is starting may answer with a placeholder. */
  if (connection->is_photo || av_match_name (connection->container->iformat->name, "gif,apng"))
    return fail (error, PHOTO);
  if (camera->is_live)
    return fail (error, "It sends a clip, and no live video");

  g_autoptr (Input) input = input_wrap (
      connection->container, address->label, (ReadFunc) connection_read, connection, error);

  gint64 frames = status_get (camera->status).frames;
  gboolean ok = input && reader_play_clip (&camera->reader, input, error);

  /* FFmpeg may take a page of text for a clip, and only frames prove one. */
  camera->is_clip = status_get (camera->status).frames > frames;
  return ok && (camera->is_clip || fail (error, "It sends no video"));
}

/* FALSE if it is to be tried again. */
static gboolean
try_once (Camera *camera, Backoff *backoff)
{
  Status *status = camera->status;
  gint64 connections = status_get (status).connections;
  g_autoptr (GError) error = NULL;
  gboolean ok = camera->entry->address->type == ADDRESS_PATH ? play_file (camera, &error)
                                                             : play_connection (camera, &error);

#ifdef __GLIBC__
  /* It would otherwise keep what the codecs have freed, for each of their threads. */
  malloc_trim (0);
#endif
  if (stop_is_requested_for (&camera->is_cancelled))
    return TRUE;
  if (ok) {
    if (camera->is_clip)
      console_say ("%s: the clip has ended", status->name);
    return TRUE;
  }

  gboolean gpu_has_failed = g_error_matches (error, LIBRARY_ERROR, CF_STATUS_FAULT);

  status_set_problem (status, status->figures.problem, error);
  if (camera->is_clip || gpu_has_failed) {
    console_warn ("%s: %s", status->name, error->message);
    camera->has_failed = TRUE;
    /* Only a new process can use the GPU again, and whoever runs us must learn of it. */
    if (gpu_has_failed)
      stop_request ();
    return TRUE;
  }
  if (status_get (status).connections > connections)
    backoff_reset (backoff);
  stop_sleep_until (backoff_fail (backoff, status->name, "lost", error), &camera->is_cancelled);
  return stop_is_requested_for (&camera->is_cancelled);
}

static gpointer
watch (gpointer data)
{
  Camera *camera = data;
  Backoff backoff = { 0 };

  while (!try_once (camera, &backoff))
    continue;
  backoff_reset (&backoff);
  /* Here, since it waits for the disk. */
  g_clear_pointer (&camera->reader.feed, feed_free);
  g_atomic_int_set (&camera->has_ended, TRUE);
  g_main_context_wakeup (NULL);
  return NULL;
}

void
camera_start (Camera *camera)
{
  if (!camera->thread)
    camera->thread = g_thread_new ("camera", watch, camera);
}

void
camera_cancel (Camera *camera)
{
  g_atomic_int_set (&camera->is_cancelled, TRUE);
}

gboolean
camera_is_cancelled (const Camera *camera)
{
  return g_atomic_int_get (&camera->is_cancelled);
}

gboolean
camera_has_ended (const Camera *camera)
{
  return g_atomic_int_get (&camera->has_ended);
}

CameraEntry *
camera_entry (const Camera *camera)
{
  return camera->entry;
}

gboolean
camera_finish (Camera *camera)
{
  if (camera->thread)
    g_thread_join (camera->thread);

  gboolean ok = !camera->has_failed;

  g_clear_pointer (&camera->reader.feed, feed_free);
  status_unref (camera->status);
  camera_entry_unref (camera->entry);
  g_free (camera);
  return ok;
}
