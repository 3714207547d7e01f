#include "memory/gstcfstats.h"

#include "memory/gstcfdebug.h"
#include "runtime/device.h"

#include <stdatomic.h>

struct GstCfLedger {
  GWeakRef element;
  atomic_int failed, warned;
  /* Held while the error is posted, so that the flow stops, and the source complains, after it. */
  GRecMutex posting;
  _Atomic guint64 count[GST_CF_COUNTS];
};

GstCfLedger *
gst_cf_ledger_new (GstElement *element)
{
  GstCfLedger *ledger = g_atomic_rc_box_new0 (GstCfLedger);

  g_weak_ref_init (&ledger->element, element);
  g_rec_mutex_init (&ledger->posting);
  return ledger;
}

GstCfLedger *
gst_cf_ledger_ref (GstCfLedger *ledger)
{
  return g_atomic_rc_box_acquire (ledger);
}

static void
clear (gpointer data)
{
  GstCfLedger *ledger = data;

  g_weak_ref_clear (&ledger->element);
  g_rec_mutex_clear (&ledger->posting);
}

void
gst_cf_ledger_unref (GstCfLedger *ledger)
{
  g_atomic_rc_box_release_full (ledger, clear);
}

void
gst_cf_ledger_add (GstCfLedger *ledger, GstCfCount count, guint64 amount)
{
  ledger->count[count] += amount;
}

void
gst_cf_ledger_add_upload (GstCfLedger *ledger, gsize bytes)
{
  gst_cf_ledger_add (ledger, GST_CF_COUNT_UPLOADS, bytes > 0);
  gst_cf_ledger_add (ledger, GST_CF_COUNT_BYTES_UPLOADED, bytes);
}

void
gst_cf_ledger_add_download (GstCfLedger *ledger, gsize bytes)
{
  gst_cf_ledger_add (ledger, GST_CF_COUNT_DOWNLOADS, bytes > 0);
  gst_cf_ledger_add (ledger, GST_CF_COUNT_BYTES_DOWNLOADED, bytes);
}

void
gst_cf_ledger_describe (GstCfLedger *ledger, GstStructure *stats, gboolean with_times)
{
  static const gchar *const names[GST_CF_COUNTS] = {
    [GST_CF_COUNT_FRAMES] = "frames",
    [GST_CF_COUNT_UPLOADS] = "uploads",
    [GST_CF_COUNT_DOWNLOADS] = "downloads",
    [GST_CF_COUNT_BYTES_UPLOADED] = "bytes-uploaded",
    [GST_CF_COUNT_BYTES_DOWNLOADED] = "bytes-downloaded",
    [GST_CF_COUNT_STAGED] = "staged",
    [GST_CF_COUNT_UPLOAD_TIME] = "upload-time",
    [GST_CF_COUNT_KERNEL_TIME] = "kernel-time",
    [GST_CF_COUNT_DOWNLOAD_TIME] = "download-time",
  };

  for (int i = 0; i < (with_times ? GST_CF_COUNTS : GST_CF_COUNT_UPLOAD_TIME); i++)
    gst_structure_set (stats, names[i], G_TYPE_UINT64, ledger ? ledger->count[i] : 0, NULL);
}

void
gst_cf_ledger_fail (GstCfLedger *ledger, const GError *error)
{
  g_autoptr (GstElement) element = g_weak_ref_get (&ledger->element);

  g_rec_mutex_lock (&ledger->posting);
  if (atomic_exchange (&ledger->failed, TRUE) || !element)
    GST_WARNING_OBJECT (element, "%s", error->message);
  else if (g_error_matches (error, CF_ERROR, CF_ERROR_INPUT))
    GST_ELEMENT_ERROR (element, STREAM, FORMAT, ("%s", error->message), (NULL));
  else if (g_error_matches (error, CF_ERROR, CF_ERROR_MEMORY))
    GST_ELEMENT_ERROR (element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
  else
    GST_ELEMENT_ERROR (element, RESOURCE, FAILED, ("The GPU failed: %s", error->message), (NULL));
  g_rec_mutex_unlock (&ledger->posting);
}

void
gst_cf_ledger_warn_pageable (GstCfLedger *ledger)
{
  g_autoptr (GstElement) element = g_weak_ref_get (&ledger->element);

  if (!atomic_exchange (&ledger->warned, TRUE) && element)
    GST_ELEMENT_WARNING (element, RESOURCE, NO_SPACE_LEFT,
        ("Pinned memory has run out: some frames are in pageable memory, which is slower."),
        ("CUDAFILTERS_PINNED_MIB sets the limit."));
}

gboolean
gst_cf_ledger_has_failed (GstCfLedger *ledger)
{
  if (!ledger->failed)
    return FALSE;
  g_rec_mutex_lock (&ledger->posting);
  g_rec_mutex_unlock (&ledger->posting);
  return TRUE;
}
