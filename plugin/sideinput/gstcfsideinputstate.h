/* What the side pad's thread, the main stream's and a seek's share. */
#pragma once

#include "sideinput/gstcfpairing.h"

G_BEGIN_DECLS

/* What an input's events have said of its stream. */
typedef struct {
  gboolean is_flushing;
  guint flushes;
  guint32 flush_seqnum, segment_seqnum;
  guint32 start_seqnum; /* of its stream-start event, if one has come */
  guint group_id;
} GstCfStreamState;

typedef struct {
  /* Taken last: nothing that locks a pad or an element is called under it. */
  GMutex lock;
  GCond changed;
  GstCfPairing pairing;
  GstCfStreamState main, side;
  gboolean is_running;

  GstPad *pad;
  GstVideoInfo info;
  gboolean is_linked;
  gboolean expects_link; /* the pad was asked for, and has yet to be linked */
  gboolean is_branch;    /* a tee feeds it */
  gboolean were_flushed_together;
  gboolean is_renegotiating; /* it has sent new caps, and no frame since */
  /* Since it was linked while running, and until the next flush. */
  enum {
    GST_CF_JOINED_NEVER,
    GST_CF_JOINED_SILENT,
    GST_CF_JOINED_STARTED,
    GST_CF_JOINED_LEVEL
  } joined;
  gboolean keeps_step;  /* it has not made a main frame wait in vain since it was last on time */
  gint64 live_deadline; /* for the latest main frame's partner to be on time; monotonic */

  guint seeks_under_way;   /* with a flush */
  guint loops_asked;       /* seeks without one, since the last with one */
  guint32 loop_seqnum;     /* of the latest of those */
  GstEvent *deferred_seek; /* for the side branch, once the main one shows where it landed */
  guint deferred_flushes;  /* the main input's count from before that seek */
  gboolean may_seek_last_frame;

  /* The main streaming thread's own. */
  GstCfSideFrame taken;
  gboolean has_taken, knows_liveness;
} GstCfSideInputPrivate;

GstCfSideInputPrivate *gst_cf_side_lock (gpointer self);
/* Also has both streaming threads look again at what they wait for. */
void gst_cf_side_unlock (GstCfSideInputPrivate *priv);
/* The side pad, unless it is not linked. */
GstPad *gst_cf_side_get_linked_pad (gpointer self);

/* Call these with the lock. */
void gst_cf_side_forget_stream (GstCfSideInputPrivate *priv);
/* Notes what @event means for either input alike. */
void gst_cf_side_note_event (
    GstCfSideInputPrivate *priv, GstCfStreamState *input, GstCfTimeline *timeline, GstEvent *event);
/* Whether their events show that a tee or a demuxer feeds both inputs. */
gboolean gst_cf_side_shares_source (const GstCfSideInputPrivate *priv);
/* The main frame's partner has come, if it was settled in time. */
void gst_cf_side_note_step (GstCfSideInputPrivate *priv);

/* gstcfsideinputpad.c */
GstPad *gst_cf_side_request_pad (
    GstElement *self, GstPadTemplate *template, const gchar *name, const GstCaps *caps);
void gst_cf_side_release_pad (GstElement *self, GstPad *pad);

/* gstcfsideinputseek.c. This one takes @seek, and passes it to @seek_main first. */
gboolean gst_cf_side_seek_both (GstBaseTransform *self, GstEvent *seek,
    gboolean (*seek_main) (GstBaseTransform *self, GstEvent *seek));
/* For the main streaming thread, without the lock. */
void gst_cf_side_send_deferred_seek (GstBaseTransform *self);
void gst_cf_side_seek_last_frame (GstBaseTransform *self);

G_END_DECLS
