#include "cameras/camera.h"

#include <malloc.h>
#include <stdlib.h>

#include "cameras/feed.h"
#include "cameras/haze-log.h"
#include "cameras/server.h"
#include "console.h"
#include "failure.h"
#include "options.h"
#include "stop.h"

#define FIRST_DELAY (G_USEC_PER_SEC / 2)
#define LONGEST_DELAY (30 * G_USEC_PER_SEC)
/* A camera's frames wait in its connection while we are slow. This long at most. */
#define LONGEST_BACKLOG (3 * G_USEC_PER_SEC)

typedef struct {
  const Address *address;
  Feed *feed;
  GThread *thread;
  char *complaint; /* the last one, while the camera is down */
  gint64 delay;
  gboolean has_said_slow, has_failed;
} Camera;

static gint cameras_running;

typedef enum {
  CONNECTION_LOST,
  CONNECTION_DONE,
  CONNECTION_FAILED
} Outcome;

typedef struct {
  gint64 origin; /* the clock's time at which the stream's time was 0 */
  gint64 last_dehazed;
} Pace;

/* Plays a file at its own speed. Returns FALSE for a camera's frame that there is no time for. */
static gboolean
keep_pace (Pace *pace, const Source *source, const AVFrame *frame)
{
  gint64 now = g_get_monotonic_time ();
  gint64 time = av_rescale_q (frame->pts, source->time_base, AV_TIME_BASE_Q);
  gint64 period = av_rescale_q (1, av_inv_q (source->frame_rate), AV_TIME_BASE_Q);

  if (source->frames == 1)
    pace->origin = now - time;
  if (!source->is_live) {
    stop_sleep_until (pace->origin + time, NULL);
    return TRUE;
  }
  /* A frame that had to be waited for is fresh, however the camera's clock has drifted. */
  if (now - time < pace->origin || source->waited > period / 2)
    pace->origin = now - time;
  if (now - (pace->origin + time) > LONGEST_BACKLOG && now - pace->last_dehazed < G_USEC_PER_SEC)
    return FALSE;
  pace->last_dehazed = now;
  return TRUE;
}

static Outcome
pass_frames (Camera *camera, Source *source, GError **error)
{
  const char *name = camera->address->name;
  Pace pace = { 0 };

  while (feed_is_wanted (camera->feed)) {
    g_autoptr (AVFrame) frame = source_read_frame (source, error);

    if (!frame)
      return !*error ? CONNECTION_DONE : source->is_live ? CONNECTION_LOST : CONNECTION_FAILED;
    if (source->frames == 1) {
      if (!feed_connect (camera->feed, source, frame, error))
        return CONNECTION_FAILED;
      console_say ("%s: connected, %dx%d", name, frame->width, frame->height);
      g_clear_pointer (&camera->complaint, g_free);
      camera->delay = FIRST_DELAY;
    }
    if (keep_pace (&pace, source, frame)) {
      if (!feed_push (camera->feed, frame, error))
        return CONNECTION_FAILED;
    } else if (!camera->has_said_slow) {
      console_warn ("%s: this machine cannot keep up, and leaves frames out", name);
      camera->has_said_slow = TRUE;
    }
  }
  return CONNECTION_DONE;
}

static Outcome
run_connection (Camera *camera, GError **error)
{
  g_autoptr (Source) source = source_open (camera->address, error);

  if (!source)
    return camera->address->type == ADDRESS_PATH ? CONNECTION_FAILED : CONNECTION_LOST;
  if (source_is_photo (source)) {
    fail (error, "It is a photo, and not a camera or a clip");
    return CONNECTION_FAILED;
  }

  Outcome outcome = pass_frames (camera, source, error);
  g_autoptr (GError) cause = NULL;

  if (!feed_disconnect (camera->feed, &cause) && outcome != CONNECTION_FAILED) {
    g_clear_error (error);
    g_propagate_error (error, g_steal_pointer (&cause));
    return CONNECTION_FAILED;
  }
  return outcome;
}

static gpointer
watch (gpointer user_data)
{
  Camera *camera = user_data;
  const char *name = camera->address->name;
  Outcome outcome = CONNECTION_LOST;

  while (outcome == CONNECTION_LOST && !stop_is_requested ()) {
    g_autoptr (GError) error = NULL;

    outcome = run_connection (camera, &error);
#ifdef __GLIBC__
    /* It would otherwise keep what the codecs have freed, for each of their threads. */
    malloc_trim (0);
#endif
    if (outcome == CONNECTION_FAILED) {
      /* A full disk or a broken GPU concerns every camera, and whoever runs us must learn of it. */
      console_warn ("%s: %s", name, error->message);
      camera->has_failed = TRUE;
      stop_request ();
    } else if (outcome == CONNECTION_LOST && !stop_is_requested ()) {
      if (g_strcmp0 (camera->complaint, error->message) != 0)
        console_warn ("%s: lost, and will be tried again: %s", name, error->message);
      g_free (camera->complaint);
      camera->complaint = g_strdup (error->message);
      stop_sleep_until (g_get_monotonic_time () + camera->delay, NULL);
      camera->delay = MIN (2 * camera->delay, LONGEST_DELAY);
    }
  }
  g_atomic_int_add (&cameras_running, -1);
  g_main_context_wakeup (NULL);
  return NULL;
}

/* Two channels of one recorder may differ only in what a name leaves out. */
static void
make_names_unique (GPtrArray *addresses)
{
  g_autoptr (GHashTable) taken = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < addresses->len; i++) {
    Address *address = addresses->pdata[i];
    g_autofree char *base = g_strdup (address->name);

    for (int number = 2; g_hash_table_contains (taken, address->name); number++) {
      g_free (address->name);
      address->name = g_strdup_printf ("%s-%d", base, number);
    }
    g_hash_table_add (taken, address->name);
  }
}

static gboolean
list_cameras (GPtrArray *addresses, GError **error)
{
  if (options.camera_list && !address_read_list (options.camera_list, addresses, error))
    return FALSE;
  for (char **input = options.inputs; input && *input; input++)
    g_ptr_array_add (addresses, address_new (*input));
  make_names_unique (addresses);
  return addresses->len > 0 || fail (error, "%s names no camera", options.camera_list);
}

static gboolean
run_cameras (Camera *cameras, guint count)
{
  gboolean ok = TRUE;

  g_atomic_int_set (&cameras_running, count);
  for (guint i = 0; i < count; i++)
    cameras[i].thread = g_thread_new ("camera", watch, &cameras[i]);
  while (g_atomic_int_get (&cameras_running) > 0)
    g_main_context_iteration (NULL, TRUE);
  for (guint i = 0; i < count; i++) {
    g_thread_join (cameras[i].thread);
    ok &= !cameras[i].has_failed;
  }
  return ok;
}

int
cameras_watch (void)
{
  g_autoptr (GPtrArray) addresses = g_ptr_array_new_with_free_func ((GDestroyNotify) address_free);
  g_autoptr (GError) error = NULL;
  gboolean ok = list_cameras (addresses, &error) && (options.port < 0 || server_start (&error)) &&
      (!options.log || haze_log_open (options.log, &error));
  g_autofree Camera *cameras = g_new0 (Camera, addresses->len);

  for (guint i = 0; ok && i < addresses->len; i++) {
    const Address *address = addresses->pdata[i];

    cameras[i] = (Camera){ address, feed_new (address->name, &error), .delay = FIRST_DELAY };
    ok = cameras[i].feed != NULL;
  }
  if (ok)
    ok = run_cameras (cameras, addresses->len);
  else
    console_warn ("%s", error->message);

  for (guint i = 0; i < addresses->len; i++) {
    g_clear_pointer (&cameras[i].feed, feed_free);
    g_free (cameras[i].complaint);
  }
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
