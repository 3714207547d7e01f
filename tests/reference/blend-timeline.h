/* Short words for tests of cudablend's timing. Frames are one pixel: black in the main stream, and
 * a level that names them in the overlay. Times are in milliseconds. */
#pragma once

#include "reference/blend-rig.h"

#define NONE (-1)
#define NO_OVERLAY 0
/* Long enough for a push that does not wait to return. */
#define MOMENT (20 * G_TIME_SPAN_MILLISECOND)

static inline GstClockTime
to_time (int ms)
{
  return ms == NONE ? GST_CLOCK_TIME_NONE : (GstClockTime) ms * GST_MSECOND;
}

static inline GstBuffer *
frame (int start, int duration, guint8 level)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 4, NULL);

  gst_buffer_memset (buffer, 0, level, 4);
  GST_BUFFER_PTS (buffer) = to_time (start);
  GST_BUFFER_DURATION (buffer) = to_time (duration);
  return buffer;
}

static inline void
set_format (GstHarness *harness, GstVideoFormat format)
{
  GstVideoInfo info = cf_test_info (format, 1, 1);

  info.fps_n = 0;
  cf_test_harness_set_info (harness, &info);
}

static inline BlendRig *
rig_new (const gchar *properties)
{
  BlendRig *rig = blend_rig_new (properties);

  set_format (rig->main, GST_VIDEO_FORMAT_GRAY8);
  set_format (rig->overlay, GST_VIDEO_FORMAT_GRAY8);
  return rig;
}

static inline void
send (GstHarness *harness, GstEvent *event)
{
  fail_unless (gst_harness_push_event (harness, event));
}

static inline void
send_segment (GstHarness *harness, int start, int stop, double rate)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = to_time (start);
  segment.stop = to_time (stop);
  segment.rate = rate;
  send (harness, gst_event_new_segment (&segment));
}

static inline void
flush (GstHarness *harness)
{
  send (harness, gst_event_new_flush_start ());
  send (harness, gst_event_new_flush_stop (TRUE));
  send_segment (harness, 0, NONE, 1);
}

static inline void
overlay (BlendRig *rig, int start, int duration, guint8 level)
{
  fail_unless_equals_int (
      gst_harness_push (rig->overlay, frame (start, duration, level)), GST_FLOW_OK);
}

/* The level of the next frame out, which must be the main frame of that time. */
static inline int
pull (BlendRig *rig, int start)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (rig->main);
  guint8 level;

  fail_unless (buffer, "no frame came out at %d ms", start);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (buffer), to_time (start));
  fail_unless_equals_uint64 (GST_BUFFER_DURATION (buffer), to_time (10));
  fail_unless_equals_int (gst_harness_buffers_in_queue (rig->main), 0);
  gst_buffer_extract (buffer, 0, &level, 1);
  return level;
}

static inline int
shown_at (BlendRig *rig, int start)
{
  fail_unless_equals_int (gst_harness_push (rig->main, frame (start, 10, 0)), GST_FLOW_OK);
  return pull (rig, start);
}

#define assert_shows(rig, start, level) fail_unless_equals_int (shown_at (rig, start), level)

/* A push that waits, on a thread of its own. */
typedef struct {
  GstHarness *harness;
  GstBuffer *buffer;
  GThread *thread;
  GstFlowReturn flow;
  gint has_entered, has_returned;
} Waiter;

static inline GstPadProbeReturn
note_entry (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  g_atomic_int_set (&((Waiter *) data)->has_entered, TRUE);
  return GST_PAD_PROBE_REMOVE;
}

static inline gpointer
push_and_wait (gpointer data)
{
  Waiter *waiter = data;

  waiter->flow = gst_harness_push (waiter->harness, waiter->buffer);
  g_atomic_int_set (&waiter->has_returned, TRUE);
  return NULL;
}

static inline void
assert_still_waits (Waiter *waiter)
{
  g_usleep (MOMENT);
  fail_if (g_atomic_int_get (&waiter->has_returned), "the push did not wait");
}

static inline Waiter *
start_waiting (GstHarness *harness, GstBuffer *buffer)
{
  g_autoptr (GstPad) input = gst_pad_get_peer (harness->srcpad);
  Waiter *waiter = g_new0 (Waiter, 1);

  waiter->harness = harness;
  waiter->buffer = buffer;
  gst_pad_add_probe (input, GST_PAD_PROBE_TYPE_BUFFER, note_entry, waiter, NULL);
  waiter->thread = g_thread_new ("waiter", push_and_wait, waiter);
  while (!g_atomic_int_get (&waiter->has_entered))
    g_usleep (100);
  assert_still_waits (waiter);
  return waiter;
}

static inline GstFlowReturn
finish (Waiter *waiter)
{
  g_autofree Waiter *finished = waiter;

  g_thread_join (finished->thread);
  return finished->flow;
}

static inline Waiter *
main_waits_at (BlendRig *rig, int start)
{
  return start_waiting (rig->main, frame (start, 10, 0));
}

static inline int
shown_after_waiting (BlendRig *rig, Waiter *waiter, int start)
{
  fail_unless_equals_int (finish (waiter), GST_FLOW_OK);
  return pull (rig, start);
}

/* Frames 1, 2 and 3, of 10 ms each from @start on. The last has to wait. */
static inline Waiter *
overlay_runs_ahead (BlendRig *rig, int start)
{
  overlay (rig, start, 10, 1);
  overlay (rig, start + 10, 10, 2);
  return start_waiting (rig->overlay, frame (start + 20, 10, 3));
}

static inline void
release_overlay_pad (BlendRig *rig)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "overlay");

  gst_element_release_request_pad (rig->element, pad);
}
