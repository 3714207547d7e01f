/* What the side pad's thread and the main stream's share. */
#pragma once

#include "sideinput/gstcfsideinputqueue.h"

G_BEGIN_DECLS

typedef struct {
  /* Taken last: nothing that locks a pad or an element is called under it. */
  GMutex lock;
  GCond changed;
  GstCfSideQueue queue;

  GstPad *pad;
  gboolean is_linked, side_is_flushing;
  gboolean is_joining;   /* linked while running, and not yet level with the main stream */
  gboolean may_have_gap; /* it has left a shared source since the last flush */
  guint side_flushes;
  GstSegment segment;
  guint32 lap_seqnum; /* of its segment, if that is a segment seek's and another may follow */
  GstVideoInfo info;

  gboolean is_running, main_is_flushing, main_has_ended;
  guint seeks_under_way;
  guint32 main_segment_seqnum;
  guint32 asked_seqnum; /* of the latest seek, from when it arrives until a branch refuses it */
  guint32 seek_seqnum;  /* of the latest seek that the main branch has accepted */

  /* The main streaming thread's own. */
  GstCfSideFrame taken;
  gboolean has_taken, knows_liveness;
} GstCfSideInputPrivate;

GstCfSideInputPrivate *gst_cf_side_lock (gpointer self);
/* Also has both streaming threads look again at what they wait for. */
void gst_cf_side_unlock (GstCfSideInputPrivate *priv);

/* Call with the lock. */
void gst_cf_side_forget_stream (GstCfSideInputPrivate *priv);

GstPad *gst_cf_side_request_pad (
    GstElement *self, GstPadTemplate *template, const gchar *name, const GstCaps *caps);
void gst_cf_side_release_pad (GstElement *self, GstPad *pad);

G_END_DECLS
