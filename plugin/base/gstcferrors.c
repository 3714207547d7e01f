#include "base/gstcferrors.h"

#include "memory/gstcfdebug.h"
#include "runtime/device.h"

#include <stdatomic.h>

struct GstCfErrors {
  GWeakRef element;
  atomic_int failed, warned;
  /* Held while the error is posted, so that the flow stops, and the source complains, after it. */
  GRecMutex posting;
};

GstCfErrors *
gst_cf_errors_new (GstElement *element)
{
  GstCfErrors *errors = g_atomic_rc_box_new0 (GstCfErrors);

  g_weak_ref_init (&errors->element, element);
  g_rec_mutex_init (&errors->posting);
  return errors;
}

GstCfErrors *
gst_cf_errors_ref (GstCfErrors *errors)
{
  return g_atomic_rc_box_acquire (errors);
}

static void
clear (gpointer data)
{
  GstCfErrors *errors = data;

  g_weak_ref_clear (&errors->element);
  g_rec_mutex_clear (&errors->posting);
}

void
gst_cf_errors_unref (GstCfErrors *errors)
{
  g_atomic_rc_box_release_full (errors, clear);
}

void
gst_cf_errors_post (GstCfErrors *errors, const GError *error)
{
  g_autoptr (GstElement) element = g_weak_ref_get (&errors->element);

  g_rec_mutex_lock (&errors->posting);
  if (atomic_exchange (&errors->failed, TRUE) || !element)
    GST_WARNING_OBJECT (element, "%s", error->message);
  else if (g_error_matches (error, CF_ERROR, CF_ERROR_INPUT))
    GST_ELEMENT_ERROR (element, STREAM, FORMAT, ("%s", error->message), (NULL));
  else if (g_error_matches (error, CF_ERROR, CF_ERROR_MEMORY))
    GST_ELEMENT_ERROR (element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
  else
    GST_ELEMENT_ERROR (element, RESOURCE, FAILED, ("The GPU failed: %s", error->message), (NULL));
  g_rec_mutex_unlock (&errors->posting);
}

static void
warn_of_pageable (GstCfErrors *errors)
{
  g_autoptr (GstElement) element = g_weak_ref_get (&errors->element);

  if (!atomic_exchange (&errors->warned, TRUE) && element)
    GST_ELEMENT_WARNING (element, RESOURCE, NO_SPACE_LEFT,
        ("Pinned memory has run out: some frames are in pageable memory, which is slower."),
        ("CUDAFILTERS_PINNED_MIB sets the limit."));
}

gboolean
gst_cf_errors_have_occurred (GstCfErrors *errors)
{
  if (!errors->failed)
    return FALSE;
  g_rec_mutex_lock (&errors->posting);
  g_rec_mutex_unlock (&errors->posting);
  return TRUE;
}

static void
release (gpointer errors, GClosure *closure)
{
  gst_cf_errors_unref (errors);
}

void
gst_cf_errors_watch (GstCfErrors *errors, GstAllocator *allocator)
{
  g_signal_connect_data (allocator, "map-failed", G_CALLBACK (gst_cf_errors_post),
      gst_cf_errors_ref (errors), release, G_CONNECT_SWAPPED);
  g_signal_connect_data (allocator, "pinning-failed", G_CALLBACK (warn_of_pageable),
      gst_cf_errors_ref (errors), release, G_CONNECT_SWAPPED);
}
