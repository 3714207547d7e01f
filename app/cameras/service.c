#include "cameras/service.h"

#include <glib-unix.h>
#include <stdlib.h>
#include <unistd.h>

#include "cameras/camera.h"
#include "cameras/haze-log.h"
#include "cameras/http.h"
#include "cameras/recorder.h"
#include "cameras/retention.h"
#include "cameras/server.h"
#include "console.h"
#include "failure.h"
#include "stop.h"

#define LOOPBACK "127.0.0.1"

typedef struct {
  GPtrArray *list;
  GHashTable *cameras; /* by name: those that run, or are still ending */
  GPtrArray *due;      /* entries that start once no camera has their name */
  gboolean has_failed;
} Service;

static gboolean
check_folders (const GPtrArray *list, GError **error)
{
  if (options.state &&
      (g_mkdir_with_parents (options.state, 0777) != 0 || access (options.state, W_OK) != 0))
    return fail (error, "Cannot keep the state in %s: %s", options.state, g_strerror (errno));
  for (guint i = 0; i < list->len; i++) {
    const CameraEntry *entry = list->pdata[i];

    if (entry->options->record &&
        !recorder_check_folder (entry->options, entry->address->name, error))
      return FALSE;
  }
  return TRUE;
}

/* A camera keeps its counts and its day's haze for as long as it keeps its name. */
static void
list_statuses (const GPtrArray *list)
{
  GPtrArray *all = g_ptr_array_new_with_free_func ((GDestroyNotify) status_unref);

  for (guint i = 0; i < list->len; i++) {
    const char *name = ((CameraEntry *) list->pdata[i])->address->name;
    Status *status = status_find (name);

    g_ptr_array_add (all, status ? status : status_new (name));
  }
  status_set_all (all);
}

/* Takes over the list. */
static void
adopt_list (Service *service, GPtrArray *list)
{
  GHashTableIter cameras;
  gpointer name, camera;

  g_ptr_array_set_size (service->due, 0);
  for (g_hash_table_iter_init (&cameras, service->cameras);
       g_hash_table_iter_next (&cameras, &name, &camera);) {
    const CameraEntry *entry = camera_list_find (list, name);

    if (!camera_is_cancelled (camera) &&
        (!entry || !camera_entries_match (entry, camera_entry (camera)))) {
      console_say ("%s: %s", (char *) name, entry ? "changed, and starts again" : "removed");
      camera_cancel (camera);
    }
  }
  for (guint i = 0; i < list->len; i++) {
    CameraEntry *entry = list->pdata[i];

    camera = g_hash_table_lookup (service->cameras, entry->address->name);
    if (!camera || camera_is_cancelled (camera))
      g_ptr_array_add (service->due, entry);
  }
  list_statuses (list);
  retention_watch (list);
  g_clear_pointer (&service->list, g_ptr_array_unref);
  service->list = list;
}

static gboolean
reload (gpointer data)
{
  g_autoptr (GError) error = NULL;

  haze_log_reopen ();
  if (!options.camera_list || stop_is_requested ())
    return G_SOURCE_CONTINUE;

  g_autoptr (GPtrArray) list = camera_list_read (&error);

  if (list && check_folders (list, &error)) {
    adopt_list (data, g_steal_pointer (&list));
    console_say ("Reloaded %s", options.camera_list);
  } else {
    console_warn ("%s. All cameras stay as they were", error->message);
  }
  return G_SOURCE_CONTINUE;
}

/* FALSE if any could not be made. */
static gboolean
make_due_cameras (Service *service)
{
  gboolean ok = TRUE;

  for (guint i = 0; i < service->due->len && !stop_is_requested (); i++) {
    CameraEntry *entry = service->due->pdata[i];
    char *name = entry->address->name;

    if (g_hash_table_contains (service->cameras, name))
      continue;

    g_autoptr (Status) status = status_find (name);
    g_autoptr (GError) error = NULL;
    Camera *camera = camera_new (entry, status, &error);

    if (camera) {
      g_hash_table_insert (service->cameras, name, camera);
    } else {
      console_warn ("%s: %s", name, error->message);
      status_set_problem (status, status->figures.problem, error);
      ok = FALSE;
    }
    g_ptr_array_remove_index (service->due, i--);
  }
  return ok;
}

static gboolean
finish_if_ended (gpointer name, gpointer camera, gpointer data)
{
  Service *service = data;

  if (!camera_has_ended (camera))
    return FALSE;
  service->has_failed |= !camera_finish (camera);
  return TRUE;
}

static void
start (gpointer name, gpointer camera, gpointer unused)
{
  camera_start (camera);
}

static gboolean
open_shared_outputs (GError **error)
{
  const char *address = options.listen ? options.listen : LOOPBACK;

  if (options.listen && !g_str_has_prefix (address, "127.") && !g_str_equal (address, "::1") &&
      !g_str_equal (address, "localhost"))
    console_warn ("Whoever can reach %s can watch the cameras, with no password", address);
  return (options.rtsp_port < 0 || server_start (address, options.rtsp_port, error)) &&
      (options.http_port < 0 || http_start (address, options.http_port, error)) &&
      (!options.log || haze_log_open (options.log, error));
}

int
cameras_watch (void)
{
  Service service = { NULL, g_hash_table_new (g_str_hash, g_str_equal), g_ptr_array_new () };
  guint on_hangup = g_unix_signal_add (SIGHUP, reload, &service);
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) list = camera_list_read (&error);

  if (list && device_configure ((const char *const *) options.context, &error) &&
      check_folders (list, &error) && open_shared_outputs (&error))
    adopt_list (&service, g_steal_pointer (&list));
  else
    console_warn ("%s", error->message);
  if (options.http_port >= 0)
    haze_log_recall_day ();
  /* At the start, someone is there to mend the cause. */
  if ((service.has_failed = error || !make_due_cameras (&service)))
    stop_request ();

  while (g_hash_table_size (service.cameras) > 0) {
    g_hash_table_foreach (service.cameras, start, NULL);
    g_main_context_iteration (NULL, TRUE);
    g_hash_table_foreach_remove (service.cameras, finish_if_ended, &service);
    service.has_failed |= !make_due_cameras (&service);
  }

  http_stop ();
  retention_stop ();
  haze_log_close ();
  status_set_all (NULL);
  device_close_all ();
  g_source_remove (on_hangup);
  g_clear_pointer (&service.list, g_ptr_array_unref);
  g_ptr_array_unref (service.due);
  g_hash_table_unref (service.cameras);
  return service.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
