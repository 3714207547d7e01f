/* Which device an element runs on: the one it opens at the start, and the ones it moves to when
 * its frames lie elsewhere. */
#pragma once

#include "gstcfbackend.h"
#include "gstcfsettings.h"

G_BEGIN_DECLS

/* The element's object lock guards the fields; its streaming thread may read them without. */
typedef struct {
  GstElement *element;
  GstCfSettings settings; /* as they were at the start */
  GstCfBackend *backend;  /* NULL while stopped */
  gpointer cuda_context;  /* the pipeline's GstCudaContext, once it is known */
  GMutex context_lock;    /* keeps a stop from dropping it while a side branch looks for it */
  /* Offered to a side branch before the element has moved into that context, and kept after. */
  GstMiniObject *early_stream;

  /* Of the latest run, for `stats`. */
  GstCfLedger *ledger;
  gchar *device_name;
  gboolean is_on_gpu;
} GstCfPlacement;

void gst_cf_placement_init (GstCfPlacement *placement, GstElement *element);
/* Posts why, if it fails or falls back to the CPU. */
gboolean gst_cf_placement_start (GstCfPlacement *placement, const GstCfSettings *settings);
void gst_cf_placement_stop (GstCfPlacement *placement);
void gst_cf_placement_clear (GstCfPlacement *placement);

/* Moves into a GstCudaContext, as caps with CUDAMemory demand. */
gboolean gst_cf_placement_need_context (GstCfPlacement *placement, GError **error);
/* For a side branch's thread: finds the context that the next frame then moves into. */
void gst_cf_placement_find_context (GstCfPlacement *placement);
/* Moves to where @input lies, if it may. With @needs_context, it stays in a GstCudaContext. */
gboolean gst_cf_placement_follow (
    GstCfPlacement *placement, GstBuffer *input, gboolean needs_context, GError **error);

/* For any thread. They return references, or NULL and FALSE if the element is not running. */
CfDevice *gst_cf_placement_get_device (GstCfPlacement *placement);
gboolean gst_cf_placement_get_offer (
    GstCfPlacement *placement, GstAllocator **allocator, GstMiniObject **pool_stream);
GstStructure *gst_cf_placement_get_stats (GstCfPlacement *placement, gboolean with_times);

G_END_DECLS
