/* Where one stream's frames lie in running time, with their containers' rounding taken out. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CF_SPAN_UNTIMED,
  GST_CF_SPAN_BEFORE_SEGMENT,
  GST_CF_SPAN_IN_SEGMENT,
  GST_CF_SPAN_AFTER_SEGMENT,
} GstCfSpanPlace;

/* A frame's time, clipped to its segment. Running times are signed, for pad offsets. */
typedef struct {
  GstCfSpanPlace place;
  /* Equal if the duration is unknown. In reverse, end is the smaller. */
  GstClockTimeDiff start, end;
  GstClockTimeDiff slack;  /* how far rounding may have moved them */
  GstClockTimeDiff period; /* of the frame rate's grid, if start is exactly on it; or 0 */
  gboolean is_reversed;
  gboolean
      is_mostly_clipped; /* no more of it is known to lie in the segment than rounding explains */
  gboolean straddles_start; /* it is mostly clipped, but its duration says that sinks show it */
} GstCfSpan;

/* Where a segment begins to play. */
typedef struct {
  GstClockTimeDiff running_time, stream_time;
} GstCfOrigin;

typedef struct {
  GstSegment segment;
  int fps_n, fps_d;
  gboolean has_segment; /* since the last flush */
  gboolean is_done;     /* a segment seek's segment has played */
  guint loop;           /* how many seeks without a flush it has answered since the last flush */
  GstCfOrigin origin;   /* of this loop */
  GstClockTimeDiff first_running_time; /* at the origin of loop 0 */

  /*< private >*/
  gboolean loop_has_frames;
  GstClockTime next_timestamp;
  guint n_timestamps; /* up to 2 */
} GstCfTimeline;

/* Starts it afresh, as after a flush. The frame rate stays. */
void gst_cf_timeline_reset (GstCfTimeline *timeline);
void gst_cf_timeline_set_segment (GstCfTimeline *timeline, const GstSegment *segment, guint loop);

/* The time from one frame to the next; unknown at a frame rate of 0/1. */
GstClockTime gst_cf_timeline_period (const GstCfTimeline *timeline);
/* Sources stamp their first buffer with 0 whatever it is, so only a second timestamp tells. */
gboolean gst_cf_timeline_has_timestamps (const GstCfTimeline *timeline);

/* A frame without a timestamp follows the one before, if that one's end is known. */
GstCfSpan gst_cf_timeline_place (
    const GstCfTimeline *timeline, GstClockTime timestamp, GstClockTime duration);
/* Moves past that frame. */
void gst_cf_timeline_step (GstCfTimeline *timeline, GstClockTime timestamp, GstClockTime duration);

G_END_DECLS
