/* What a running element holds on its device. Only the streaming thread uses it. */
#pragma once

#include "base/gstcferrors.h"
#include "base/gstcfformat.h"
#include "filter/workspace.h"
#include "memory/gstcfmemory.h"
#include "runtime/completions.h"

G_BEGIN_DECLS

typedef struct {
  CfDevice *device;
  GstCfStats *stats;
  GstCfErrors *errors;
  GstAllocator *allocator; /* NULL on the CPU */
  CfWorkspace workspace;
  CfCompletions *completions;
  /* Three, so that one frame goes up while another is worked on and a third comes down. */
  CfStream *upload, *compute, *download;
  /* For every pool of CUDAMemory, if the device has an owner. nvcodec's decoders go on using an old
   * stream that they have freed if a later pool brings another. */
  GstMiniObject *pool_stream;
  CfFence *last_work;
  CfFence *held_upload; /* of the latest input that is held until it has gone up */
  gboolean profile;

  GstBufferPool *output_pool;
  /* Held for a frame, so that the next is staged in another block while this one goes up. */
  GstBuffer *last_staged;
  /* A second frame from the host, and its copy, which serves for as long as it stays the same. */
  GstBuffer *side_original, *side_staged;
  GstVideoInfo side_info;
} GstCfBackend;

/* Takes @device. */
GstCfBackend *gst_cf_backend_new (
    CfDevice *device, GstCfStats *stats, GstCfErrors *errors, guint n_threads, GError **error);
void gst_cf_backend_free (GstCfBackend *backend);

/* Waits for all work, and posts all messages. */
gboolean gst_cf_backend_finish (GstCfBackend *backend, GError **error);
void gst_cf_backend_drop_output_pool (GstCfBackend *backend);

/* Calls @func once @fence has passed. */
void gst_cf_backend_defer (
    GstCfBackend *backend, CfFence *fence, CfCompletionFunc func, gpointer data);

/* When profiling, these add the time that @stream takes between them to @count. */
gboolean gst_cf_backend_start_timing (
    GstCfBackend *backend, CfStream *stream, CfFence **start, GError **error);
gboolean gst_cf_backend_stop_timing (
    GstCfBackend *backend, CfFence *start, GstCfCount count, GError **error);

G_END_DECLS
