/* Seeded rounds of seeks, state changes, caps changes and pad releases. After each, cudablend must
 * still pair its frames rightly, stop, and let go of everything. */
#include "reference/blend-numbers.h"

#include <glib/gstdio.h>

#define BATCHES 20
#define ROUNDS_PER_BATCH 50
#define ACTIONS_PER_ROUND 8
#define PATIENCE_MS 30000
#define FIRST 100 /* the number of the overlay's first frame */

#define PICK(round, choices) (choices)[g_rand_int_range ((round)->rand, 0, G_N_ELEMENTS (choices))]
#define MAIN "videotestsrc name=main pattern=black ! " FILTER ("main", 30)
#define OVERLAY "videotestsrc name=source pattern=black ! " FILTER ("overlay", 25)
#define FILTER(name, rate) \
  "capsfilter name=" name "-caps caps-change-mode=delayed caps=" NUMBERED_CAPS ",framerate=" #rate \
  "/1"
#define QUEUE "queue max-size-buffers=3"
#define BLEND " ! cudablend name=b xpos=8 n-threads=1 ! " NUMBERED_SINK " "

typedef enum {
  TWO_SOURCES,
  ONE_TEE,
  STILL,
  REFUSES_SEEKS,
  LIVE,
  N_SHAPES,
} Shape;

/* The element called `last` feeds the overlay pad. */
static const gchar *const lines[N_SHAPES] = {
  [TWO_SOURCES] = MAIN BLEND OVERLAY " ! identity name=last",
  [ONE_TEE] = MAIN " ! tee name=t ! " QUEUE BLEND "t. ! " QUEUE " name=last",
  [STILL] = MAIN " ! " QUEUE BLEND "filesrc name=source ! pngdec name=last",
  [REFUSES_SEEKS] = MAIN BLEND OVERLAY " ! " QUEUE " name=last",
  [LIVE] = "videotestsrc name=main is-live=true ! " FILTER ("main", 1000) BLEND OVERLAY
  " ! identity name=last",
};

typedef struct {
  GRand *rand;
  Shape shape;
  gboolean may_reverse; /* or else change caps: videotestsrc loses its place if it does both */
  GstElement *pipeline, *blend, *last;
  GstState state;
  gint is_stopping;
  GstPad *pad;
  gint unfreed; /* cudablend, the buffers that have entered it, and messages being handled */
} Round;

static void
count_freed (gpointer round, gpointer object)
{
  g_atomic_int_add (&((Round *) round)->unfreed, -1);
}

static GstPadProbeReturn
count_buffer (GstPad *pad, GstPadProbeInfo *probe, gpointer round)
{
  g_atomic_int_inc (&((Round *) round)->unfreed);
  gst_mini_object_weak_ref (probe->data, (GstMiniObjectNotify) count_freed, round);
  return GST_PAD_PROBE_OK;
}

/* As with any element, a branch says so when its pad has gone, and a source that is just starting
 * takes it for an error when a stopping element refuses its caps or other first events. */
static gboolean
is_to_be_expected (Round *round, GstMessage *message)
{
  g_autofree gchar *details = NULL;

  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR)
    return FALSE;
  gst_message_parse_error (message, NULL, &details);
  if (!details)
    return FALSE;
  if (g_atomic_int_get (&round->is_stopping) &&
      (strstr (details, "reason error") || strstr (details, "reason not-negotiated")))
    return TRUE;
  /* A queue reads the reason late, when its branch may be stopping already. */
  if (strstr (details, "reason flushing"))
    return GST_MESSAGE_SRC (message) == GST_OBJECT (round->last);
  return strstr (details, "reason not-linked") &&
      !g_str_equal (GST_MESSAGE_SRC_NAME (message), "main");
}

/* The pipeline must not hear of such errors, or it would give up a state change. GstBin's own
 * thread calls this too, and is never joined, so the round waits for each call to end. */
static GstBusSyncReply
drop_expected_errors (GstBus *child_bus, GstMessage *message, gpointer data)
{
  Round *round = data;

  g_atomic_int_inc (&round->unfreed);
  if (is_to_be_expected (round, message))
    gst_message_unref (message);
  else
    GST_BIN_GET_CLASS (round->pipeline)->handle_message (GST_BIN (round->pipeline), message);
  count_freed (round, NULL);
  return GST_BUS_DROP;
}

static void
await_state (Round *round)
{
  GstStateChangeReturn result =
      gst_element_get_state (round->pipeline, NULL, NULL, PATIENCE_MS * GST_MSECOND);

  cf_test_expect_no_error (round->pipeline);
  fail_if (result == GST_STATE_CHANGE_ASYNC, "the pipeline hangs");
}

static void
pull_up_to (Round *round, int count)
{
  while (round->state == GST_STATE_PLAYING && count-- > 0 &&
      numbers_pull (round->pipeline, &(NumberPair){ 0 }))
    continue;
}

/* Stopping may interrupt anything. But GstBin can lose a pause or a play that overtakes another,
 * and a sink that is paused before it has woken from its preroll plays on. */
static void
set_state (Round *round, GstState state)
{
  GST_INFO ("to %s", gst_element_state_get_name (state));
  if (state >= GST_STATE_PAUSED)
    await_state (round);
  if (state == GST_STATE_PAUSED)
    pull_up_to (round, NUMBERED_SINK_LENGTH + 1);
  round->state = state;
  g_atomic_int_set (&round->is_stopping, state < GST_STATE_PAUSED);
  fail_if (gst_element_set_state (round->pipeline, state) == GST_STATE_CHANGE_FAILURE);
}

/* A source of its own stopped when its pad went, and has to start again. It stops first and starts
 * last, or it would take an event that the next element refuses for an error. */
static void
restart_branch (Round *round, gboolean runs)
{
  const gchar *names[] = { "last", "overlay-caps", "source" };

  for (gsize i = 0; i < G_N_ELEMENTS (names) && round->shape != ONE_TEE; i++) {
    const gchar *name = names[runs ? i : G_N_ELEMENTS (names) - 1 - i];
    g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (round->pipeline), name);

    if (element)
      gst_element_set_state (element, runs ? round->state : GST_STATE_NULL);
  }
}

/* A flush that overtakes it would lose it in its own branch. */
static void
await_picture (Round *round)
{
  for (int ms = 0; ms < PATIENCE_MS; ms++) {
    g_autoptr (GstEvent) end = gst_pad_get_sticky_event (round->pad, GST_EVENT_EOS, 0);

    if (end)
      return;
    g_usleep (G_TIME_SPAN_MILLISECOND);
  }
  ck_abort_msg ("the picture does not arrive");
}

static void
toggle_pad (Round *round)
{
  g_autoptr (GstPad) source = gst_element_get_static_pad (round->last, "src");

  GST_INFO ("%s the pad", round->pad ? "releasing" : "requesting");
  if (round->pad) {
    gst_element_release_request_pad (round->blend, round->pad);
    gst_clear_object (&round->pad);
    return;
  }
  await_state (round);
  restart_branch (round, FALSE);
  round->pad = gst_element_request_pad_simple (round->blend, "overlay");
  gst_pad_add_probe (round->pad, GST_PAD_PROBE_TYPE_BUFFER, count_buffer, round, NULL);
  fail_unless_equals_int (gst_pad_link (source, round->pad), GST_PAD_LINK_OK);
  restart_branch (round, TRUE);
  if (round->shape == STILL && round->state >= GST_STATE_PAUSED)
    await_picture (round);
}

static void
change_state (Round *round)
{
  static const GstState states[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED,
    GST_STATE_PAUSED, GST_STATE_PLAYING, GST_STATE_PLAYING };

  set_state (round, PICK (round, states));
}

static void
seek_to (Round *round, double rate, int ms)
{
  GST_INFO ("seeking to %d ms at rate %g", ms, rate);
  await_state (round);
  fail_unless (gst_element_seek (round->pipeline, rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_SET, ms * GST_MSECOND, GST_SEEK_TYPE_SET, (ms + 600) * GST_MSECOND));
}

static void
seek (Round *round)
{
  static const double rates[] = { 1, 1, 2, 0.5 };
  double rate = PICK (round, rates);
  int ms = g_rand_int_range (round->rand, 0, 3) * 700;

  if (round->state >= GST_STATE_PAUSED && round->shape != LIVE)
    seek_to (round, round->may_reverse && g_rand_boolean (round->rand) ? -rate : rate, ms);
}

static GstPadProbeReturn
set_filter_caps (GstPad *pad, GstPadProbeInfo *probe, gpointer caps)
{
  g_object_set (GST_PAD_PARENT (pad), "caps", caps, NULL);
  return GST_PAD_PROBE_REMOVE;
}

/* A caps query reads a capsfilter's caps twice, and finds no format if they change in between. So
 * a source that may be negotiating changes them itself, with its next frame. */
static void
set_caps_between_queries (Round *round, GstElement *filter, GstCaps *caps)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (filter, "sink");

  if (round->state < GST_STATE_PAUSED)
    set_filter_caps (pad, NULL, caps);
  else
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, set_filter_caps, gst_caps_ref (caps),
        (GDestroyNotify) gst_caps_unref);
}

/* Each has a first plane of luma, in the same colours. */
static void
change_caps (Round *round)
{
  static const gchar *const filters[] = { "main-caps", "overlay-caps" };
  static const gchar *const formats[] = { "I420", "NV12", "Y444" };
  g_autoptr (GstElement) filter =
      gst_bin_get_by_name (GST_BIN (round->pipeline), PICK (round, filters));
  g_autoptr (GstCaps) caps = NULL;

  if (!filter || round->may_reverse)
    return;
  g_object_get (filter, "caps", &caps, NULL);
  caps = gst_caps_make_writable (caps);
  gst_caps_set_simple (caps, "format", G_TYPE_STRING, PICK (round, formats), NULL);
  gst_caps_set_simple (caps, "width", G_TYPE_INT, g_rand_int_range (round->rand, 16, 40), NULL);
  GST_INFO_OBJECT (filter, "%" GST_PTR_FORMAT, caps);
  set_caps_between_queries (round, filter, caps);
}

static void
pull_frames (Round *round)
{
  pull_up_to (round, g_rand_int_range (round->rand, 1, 12));
}

static void
check_pairs (Round *round)
{
  if (!round->pad)
    toggle_pad (round);
  set_state (round, GST_STATE_PLAYING);
  if (round->shape != LIVE)
    seek_to (round, 1, 1000);
  for (int i = 30; i < 38; i++) {
    NumberPair pair;

    fail_unless (numbers_pull (round->pipeline, &pair));
    if (round->shape != LIVE)
      fail_unless_equals_int (pair.main, i);
    if (round->shape == TWO_SOURCES)
      fail_unless_equals_int (pair.overlay, FIRST + i * 25 / 30);
    if (round->shape == ONE_TEE)
      fail_unless_equals_int (pair.overlay, FIRST + i);
    if (round->shape == STILL)
      fail_unless_equals_int (pair.overlay, NUMBER_OF_STILL);
  }
}

/* A queue that loses its peer gives up the query that waits in it, yet keeps the pointer, and reads
 * the freed query once it is linked again. The other shapes ask the overlay pad for allocations. */
static GstPadProbeReturn
answer_allocation (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  return GST_QUERY_TYPE (probe->data) == GST_QUERY_ALLOCATION ? GST_PAD_PROBE_HANDLED
                                                              : GST_PAD_PROBE_OK;
}

/* A pad that is linked again while it pushes a sticky event takes the old peer's answer for the new
 * one's, so that the new one never gets the event. */
static GstPadProbeReturn
resend_lost_events (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  static const GstEventType types[] = { GST_EVENT_STREAM_START, GST_EVENT_CAPS, GST_EVENT_SEGMENT };
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  for (gsize i = 0; peer && i < G_N_ELEMENTS (types); i++) {
    g_autoptr (GstEvent) sent = gst_pad_get_sticky_event (pad, types[i], 0);
    g_autoptr (GstEvent) received = gst_pad_get_sticky_event (peer, types[i], 0);

    if (GST_IS_EVENT (probe->data) && GST_EVENT_TYPE (probe->data) <= types[i])
      break;
    if (sent && !received)
      gst_pad_send_event (peer, g_steal_pointer (&sent));
  }
  return GST_PAD_PROBE_OK;
}

static void
set_up (Round *round, const gchar *still)
{
  round->pipeline = cf_test_parse ("%s", lines[round->shape]);
  round->blend = cf_test_child (round->pipeline, "b");
  round->last = cf_test_child (round->pipeline, "last");
  round->state = GST_STATE_NULL;
  numbers_attach (round->pipeline, "main", 0);
  if (round->shape == STILL)
    g_object_set (cf_test_child (round->pipeline, "source"), "location", still, NULL);
  else
    numbers_attach (round->pipeline, "last", FIRST);
  if (round->shape == REFUSES_SEEKS)
    numbers_refuse_seeks (round->pipeline, "source");
  if (round->shape == ONE_TEE) {
    gst_pad_add_probe (round->last->sinkpads->data, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        answer_allocation, NULL, NULL);
    gst_pad_add_probe (round->last->srcpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
        resend_lost_events, NULL, NULL);
  }

  g_autoptr (GstBus) bus = gst_element_get_bus (round->blend);
  g_autoptr (GstPad) sink = gst_element_get_static_pad (round->blend, "sink");
  gst_bus_set_sync_handler (bus, NULL, NULL, NULL);
  gst_bus_set_sync_handler (bus, drop_expected_errors, round, NULL);
  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER, count_buffer, round, NULL);
  toggle_pad (round);
}

static void
tear_down (Round *round)
{
  g_atomic_int_inc (&round->unfreed);
  g_object_weak_ref (G_OBJECT (round->blend), (GWeakNotify) count_freed, round);
  cf_test_expect_no_error (round->pipeline);
  gst_clear_object (&round->pad);
  cf_test_stop (round->pipeline);
  /* GstBin's own thread may be the last to let go of the pipeline. */
  for (int ms = 0; g_atomic_int_get (&round->unfreed) > 0; ms++) {
    fail_unless (ms < PATIENCE_MS, "the element or a buffer leaked");
    g_usleep (G_TIME_SPAN_MILLISECOND);
  }
}

GST_START_TEST (seeded_rounds)
{
  static void (*const actions[]) (
      Round *) = { seek, change_state, change_caps, toggle_pad, pull_frames };
  g_autofree gchar *still = numbers_write_still ();

  for (int seed = __i__ * ROUNDS_PER_BATCH; seed < (__i__ + 1) * ROUNDS_PER_BATCH; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    Round round = { rand, seed % N_SHAPES, seed % 3 == 0 };

    GST_INFO ("seed %d", seed);
    set_up (&round, still);
    set_state (&round, GST_STATE_PLAYING);
    for (int i = 0; i < ACTIONS_PER_ROUND; i++)
      PICK (&round, actions) (&round);
    check_pairs (&round);
    tear_down (&round);
  }
  g_remove (still);
}
GST_END_TEST;

static GstPadProbeReturn
drop_all_but_first (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  return GST_BUFFER_PTS (probe->data) > 0 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

/* Its queue kept a frame from before it left, and missed those that the main queue now holds. */
GST_START_TEST (a_tee_branch_may_come_back_with_a_gap)
{
  Round round = { .shape = ONE_TEE };
  GstBuffer *kept = gst_buffer_new_allocate (NULL, 16 * 8 * 3 / 2, NULL);
  NumberPair pair;

  set_up (&round, NULL);
  gst_pad_add_probe (
      round.last->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, drop_all_but_first, NULL, NULL);
  set_state (&round, GST_STATE_PLAYING);
  pull_up_to (&round, 1);
  toggle_pad (&round);
  toggle_pad (&round);
  GST_BUFFER_PTS (kept) = 10 * GST_SECOND / 30;
  GST_BUFFER_DURATION (kept) = GST_SECOND / 30;
  fail_unless_equals_int (gst_pad_push (round.last->srcpads->data, kept), GST_FLOW_OK);
  for (int i = 1; i < 20; i++) {
    fail_unless (numbers_pull (round.pipeline, &pair));
    fail_unless_equals_int (pair.main, i);
    fail_unless_equals_int (pair.overlay, i < 10 ? i : FIRST + 10);
  }
  tear_down (&round);
}
GST_END_TEST;

/* A thread may have looked up its peer just before the release. FLUSHING would stop the tee. */
GST_START_TEST (a_released_pad_does_not_stop_a_shared_source)
{
  Round round = { .shape = ONE_TEE };

  set_up (&round, NULL);
  set_state (&round, GST_STATE_PLAYING);
  pull_up_to (&round, 1);

  g_autoptr (GstPad) pad = gst_object_ref (round.pad);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  toggle_pad (&round);
  fail_unless_equals_int (gst_pad_chain (pad, gst_buffer_new ()), GST_FLOW_NOT_LINKED);
  fail_unless (gst_pad_send_event (pad, gst_event_new_caps (caps)));
  fail_unless (gst_pad_send_event (pad, gst_event_new_gap (0, GST_SECOND)));
  tear_down (&round);
}
GST_END_TEST;

static Suite *
stress_suite (void)
{
  Suite *suite = suite_create ("blend-stress");
  TCase *cases = cf_test_case (suite, "stress");

  tcase_add_loop_test (cases, seeded_rounds, 0, BATCHES);
  tcase_add_test (cases, a_tee_branch_may_come_back_with_a_gap);
  tcase_add_test (cases, a_released_pad_does_not_stop_a_shared_source);
  return suite;
}

CF_TEST_MAIN (stress)
