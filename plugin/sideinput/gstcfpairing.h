/* Which side frame goes with which main frame; docs/second-inputs.md has the rules. It knows no
 * thread, clock or pad. Once it is settled, a main frame's partner follows from the two streams'
 * times alone, in whatever order their frames arrived. The caller locks. */
#pragma once

#include "sideinput/gstcfsideinput.h"
#include "sideinput/gstcftimeline.h"

G_BEGIN_DECLS

/* The next frame, and the newest that the next live main frame will find due. */
#define GST_CF_PAIRING_QUEUE_LENGTH 2

typedef struct {
  GstCfSideFrame frame; /* a gap has no buffer */
  GstCfSpan span;
  guint loop;
  gboolean is_lasting; /* it stands until another comes, which nobody waits for */
} GstCfSideEntry;

typedef struct {
  GstCfTimeline main, side;
  gboolean main_is_live, main_has_ended, side_has_ended;
  gboolean side_follows; /* it has accepted the latest seek, and so counts the same loops */
  gboolean is_aligned; /* it had a seek of its own, after which stream times say what is in step */

  /*< private >*/
  GstCfSideEntry current; /* the latest to have fallen due */
  GstCfSideEntry waiting[GST_CF_PAIRING_QUEUE_LENGTH];
  guint n_waiting;
  gboolean current_is_left_over; /* from before a flush */
  gboolean current_is_consumed;  /* it had a main frame of the same time and length */
  GstClockTimeDiff side_horizon; /* no frame that starts before this is still to come */
  guint horizon_loop;

  /* Frames without timestamps pair by number. */
  guint64 main_number, picked_number, current_number;

  gboolean has_main_frame;
  GstCfSpan main_span;
  GstClockTimeDiff main_step;
  GstClockTimeDiff lead;    /* how far a side stream that refused a seek is ahead */
  GstClockTimeDiff reached; /* the side stream's time when the main one was last flushed */

  enum {
    GST_CF_SIDE_EMPTY,
    GST_CF_SIDE_ONE_PICTURE,
    GST_CF_SIDE_VIDEO
  } side_kind;
  GstClockTime first_timestamp;
  GstClockTimeDiff last_start;
  guint64 serial;
} GstCfPairing;

void gst_cf_pairing_init (GstCfPairing *pairing);

/* The side stream. @buffer is NULL for a gap. The push takes @buffer, unless it returns FALSE
 * because the main stream has to move on first. */
void gst_cf_pairing_start_side (GstCfPairing *pairing);
gboolean gst_cf_pairing_push_side (GstCfPairing *pairing, GstBuffer *buffer,
    const GstVideoInfo *info, GstClockTime timestamp, GstClockTime duration);
void gst_cf_pairing_flush_side (GstCfPairing *pairing);
/* Drops every frame, even a still. */
void gst_cf_pairing_forget_side (GstCfPairing *pairing);
/* Lets the side stream play on from where it was when the main one was flushed. */
void gst_cf_pairing_play_on (GstCfPairing *pairing);
/* Whether the side stream is a video that has sent no frame since it was flushed. */
gboolean gst_cf_pairing_side_is_missing (const GstCfPairing *pairing);

/* The main stream. */
void gst_cf_pairing_advance (GstCfPairing *pairing, GstClockTime timestamp, GstClockTime duration);
void gst_cf_pairing_skip_gap (GstCfPairing *pairing, GstClockTime timestamp, GstClockTime duration);
void gst_cf_pairing_flush_main (GstCfPairing *pairing);
/* Call after a change to a public field, which may have made frames due. */
void gst_cf_pairing_update (GstCfPairing *pairing);

/* Whether no side frame that is yet to come could be the main frame's partner. */
gboolean gst_cf_pairing_is_settled (const GstCfPairing *pairing);
/* The main frame's partner, or NULL. */
const GstCfSideFrame *gst_cf_pairing_pick (GstCfPairing *pairing, GstCfEosAction eos_action);

G_END_DECLS
