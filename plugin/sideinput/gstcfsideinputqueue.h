/* Which side frame goes with which main frame. Times are running times. The caller locks. */
#pragma once

#include "sideinput/gstcfsideinput.h"

G_BEGIN_DECLS

/* The next frame, and the newest that the next live main frame will find due. */
#define GST_CF_SIDE_QUEUE_LENGTH 2

typedef struct {
  GstCfSideFrame frame;    /* a gap has no buffer */
  GstClockTime start, end; /* end may be unknown */
  gboolean is_lasting;     /* it stands until another comes, which nobody waits for */
  gboolean is_left_over;   /* from before a flush */
} GstCfSideEntry;

typedef struct {
  GstCfSideEntry current; /* the latest to have fallen due */
  GstCfSideEntry waiting[GST_CF_SIDE_QUEUE_LENGTH];
  guint length;
  guint pictures; /* in this stream, up to 2; 1 makes a still */
  gboolean has_ended;
  gboolean main_is_live;
  GstClockTime main_period;

  /*< private >*/
  GstClockTime main_time, main_step;
  gboolean main_is_reversed;
  GstClockTime lead;    /* how far a side stream that refused a seek is ahead */
  GstClockTime reached; /* the side stream's time when the main one was last flushed */
  GstClockTime last_start, last_end, last_timestamp;
  guint64 serial;
} GstCfSideQueue;

#define GST_CF_SIDE_QUEUE_INIT \
  ((GstCfSideQueue){ .main_period = GST_CLOCK_TIME_NONE, .main_time = GST_CLOCK_TIME_NONE })

/* The time from one frame to the next; unknown at a frame rate of 0/1. */
GstClockTime gst_cf_frame_period (const GstVideoInfo *info);

/* The side stream. @timestamp and @duration are in the terms of @segment, and @buffer is NULL for a
 * gap. The push takes @buffer, unless it returns FALSE because there is no room yet. */
void gst_cf_side_queue_start_stream (GstCfSideQueue *queue);
gboolean gst_cf_side_queue_push (GstCfSideQueue *queue, GstBuffer *buffer, const GstVideoInfo *info,
    const GstSegment *segment, GstClockTime timestamp, GstClockTime duration);
/* Ends a stream that has more frames, and so is no still. */
void gst_cf_side_queue_cut_short (GstCfSideQueue *queue);
void gst_cf_side_queue_flush (GstCfSideQueue *queue);
/* Drops every frame, even a still. */
void gst_cf_side_queue_forget (GstCfSideQueue *queue);
/* Lets the side stream play on from where it was when the main one was flushed. */
void gst_cf_side_queue_play_on (GstCfSideQueue *queue);

/* The main stream. */
void gst_cf_side_queue_advance (
    GstCfSideQueue *queue, const GstSegment *segment, GstClockTime timestamp);
void gst_cf_side_queue_flush_main (GstCfSideQueue *queue);
/* Whether no frame that is yet to come could be a better match for the main frame. With
 * @will_resume, more frames follow the end of a video, though not that of a still. */
gboolean gst_cf_side_queue_is_settled (const GstCfSideQueue *queue, gboolean will_resume);
/* The frame for the main frame, or NULL. */
const GstCfSideFrame *gst_cf_side_queue_pick (GstCfSideQueue *queue, GstCfEosAction eos_action);

G_END_DECLS
