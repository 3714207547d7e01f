/* What a running element holds on its device. Only the streaming thread uses it. */
#pragma once

#include "base/gstcferrors.h"
#include "base/gstcfwork.h"
#include "memory/gstcfmemory.h"
#include "runtime/completions.h"

G_BEGIN_DECLS

/* After the element's scratch memory come two frames in the working format. */
enum {
  GST_CF_SLOT_SOURCE = GST_CF_SCRATCH_SLOTS,
  GST_CF_SLOT_RESULT,
  GST_CF_ALL_SLOTS
};

typedef struct {
  gpointer data;
  gsize size, capacity;
  gboolean fresh;
} GstCfScratch;

typedef struct {
  CfDevice *device;
  GstCfStats *stats;
  GstCfErrors *errors;
  GstAllocator *allocator; /* NULL on the CPU */
  CfWorkers *workers;
  CfCompletions *completions;
  /* Three, so that one frame goes up while another is worked on and a third comes down. */
  CfStream *upload, *compute, *download;
  /* For every pool of CUDAMemory, if the device has an owner. nvcodec's decoders go on using an old
   * stream that they have freed if a later pool brings another. */
  GstMiniObject *pool_stream;
  CfFence *last_work;
  CfFence *held_upload; /* of the latest input that is held until it has gone up */
  gboolean profile;

  GstCfScratch scratch[GST_CF_ALL_SLOTS];
  uint8_t *reports;
  gsize report_stride;
  guint64 reports_made;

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
/* Makes all scratch memory fresh. */
void gst_cf_backend_forget (GstCfBackend *backend);
void gst_cf_backend_drop_output_pool (GstCfBackend *backend);

/* @stream follows all earlier work on the memory. */
gpointer gst_cf_backend_get_scratch (GstCfBackend *backend, CfStream *stream, guint slot,
    gsize size, gboolean *fresh, GError **error);
/* Gives @frame, which has a format and a size, planes in such memory. */
gboolean gst_cf_backend_get_scratch_frame (
    GstCfBackend *backend, CfStream *stream, guint slot, CfFrame *frame, GError **error);
/* Pinned memory that stays untouched until this frame's completions have run. */
gpointer gst_cf_backend_next_report (GstCfBackend *backend, gsize size, GError **error);

/* Calls @func once @fence has passed. */
void gst_cf_backend_defer (
    GstCfBackend *backend, CfFence *fence, CfCompletionFunc func, gpointer data);

/* When profiling, these add the time that @stream takes between them to @count. */
gboolean gst_cf_backend_start_timing (
    GstCfBackend *backend, CfStream *stream, CfFence **start, GError **error);
gboolean gst_cf_backend_stop_timing (
    GstCfBackend *backend, CfFence *start, GstCfCount count, GError **error);

G_END_DECLS
