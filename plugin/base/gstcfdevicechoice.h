/* Which device an element runs on: the one it opens at the start, and the ones it moves to when
 * its frames lie elsewhere. */
#pragma once

#include "base/gstcfbackend.h"
#include "filter/device-settings.h"

G_BEGIN_DECLS

/* The element's object lock guards the fields; its streaming thread may read them without. */
typedef struct {
  GstElement *element;
  CfDeviceSettings settings; /* as they were at the start */
  GstCfBackend *backend;     /* NULL while stopped */
  gpointer cuda_context;     /* the pipeline's GstCudaContext, once it is known */
  GMutex context_lock;       /* keeps a stop from dropping it while a side branch looks for it */
  /* Offered to a side branch before the element has moved into that context, and kept after. */
  GstMiniObject *early_stream;
  GstMiniObject *main_stream; /* the one that the main pad has offered in this context */

  /* Of the latest run. */
  GstCfStats *stats;
  GstCfErrors *errors;
  gchar *device_name;
  gboolean is_on_gpu;
} GstCfDeviceChoice;

void gst_cf_device_choice_init (GstCfDeviceChoice *choice, GstElement *element);
/* Posts why, if it fails or falls back to the CPU. */
gboolean gst_cf_device_choice_start (GstCfDeviceChoice *choice, const CfDeviceSettings *settings);
void gst_cf_device_choice_stop (GstCfDeviceChoice *choice);
void gst_cf_device_choice_clear (GstCfDeviceChoice *choice);

/* Moves into a GstCudaContext, as caps with CUDAMemory demand. */
gboolean gst_cf_device_choice_need_context (GstCfDeviceChoice *choice, GError **error);
/* For a side branch's thread: finds the context that the next frame then moves into. */
void gst_cf_device_choice_find_context (GstCfDeviceChoice *choice);
/* Moves to where @input lies, if it may. With @needs_context, it stays in a GstCudaContext. */
gboolean gst_cf_device_choice_follow (
    GstCfDeviceChoice *choice, GstBuffer *input, gboolean needs_context, GError **error);

/* For any thread. They return references, or NULL and FALSE if the element is not running. */
CfDevice *gst_cf_device_choice_get_device (GstCfDeviceChoice *choice);
gboolean gst_cf_device_choice_get_offer (
    GstCfDeviceChoice *choice, GstAllocator **allocator, GstMiniObject **pool_stream);
/* Replaces that stream for the main pad: with @downstream, which may be NULL, if there is still
 * time. */
void gst_cf_device_choice_pass_on_stream (
    GstCfDeviceChoice *choice, GstMiniObject *downstream, GstMiniObject **pool_stream);
GstStructure *gst_cf_device_choice_get_stats (GstCfDeviceChoice *choice, gboolean with_times);

G_END_DECLS
