/* Seeded properties of pairing, with no threads: the test chooses which stream moves next. */
#include "sideinput/gstcfpairing.h"
#include "support/support.h"

#include <math.h>

#define ROUNDS 4000
#define MOST_FRAMES 1200
#define NO_PARTNER (-1)
#define NONE GST_CLOCK_TIME_NONE
#define PICK(rand, choices) (choices)[g_rand_int_range (rand, 0, G_N_ELEMENTS (choices))]

typedef struct {
  GstClockTime timestamp, duration;
  int number;
} Frame;

typedef struct {
  int fps_n, fps_d; /* as its caps say */
  GstSegment segment;
  Frame frames[MOST_FRAMES];
  int length;
} Stream;

typedef struct {
  Stream main, side;
  GstCfEosAction eos_action;
  gboolean is_aligned;
} Streams;

static void
open_timeline (GstCfTimeline *timeline, const Stream *stream)
{
  timeline->fps_n = stream->fps_n;
  timeline->fps_d = stream->fps_d;
  gst_cf_timeline_set_segment (timeline, &stream->segment, 0);
}

/* Sends the side stream's next frame, or its end. Returns FALSE if it has to wait, or is over. */
static gboolean
move_side (GstCfPairing *pairing, const Stream *side, int *next)
{
  if (pairing->side_has_ended)
    return FALSE;
  if (*next == side->length)
    return pairing->side_has_ended = TRUE;

  const Frame *frame = &side->frames[*next];
  GstBuffer *buffer = gst_buffer_new ();
  GstVideoInfo info;

  gst_video_info_init (&info);
  GST_BUFFER_OFFSET (buffer) = frame->number;
  if (!gst_cf_pairing_push_side (pairing, buffer, &info, frame->timestamp, frame->duration)) {
    gst_buffer_unref (buffer);
    return FALSE;
  }
  (*next)++;
  return TRUE;
}

/* Finds each main frame's partner. With an @eagerness of 0 a side frame arrives only when the main
 * stream waits, and with 1 as soon as there is room. */
static void
pair (const Streams *streams, GRand *rand, double eagerness, int *partners)
{
  GstCfPairing pairing;
  int next = 0;

  gst_cf_pairing_init (&pairing);
  pairing.side_follows = pairing.is_aligned = streams->is_aligned;
  open_timeline (&pairing.main, &streams->main);
  open_timeline (&pairing.side, &streams->side);
  for (int i = 0; i < streams->main.length; i++) {
    const Frame *frame = &streams->main.frames[i];

    while (g_rand_double (rand) < eagerness && move_side (&pairing, &streams->side, &next))
      continue;
    gst_cf_pairing_advance (&pairing, frame->timestamp, frame->duration);
    while (!gst_cf_pairing_is_settled (&pairing)) {
      if (!move_side (&pairing, &streams->side, &next))
        ck_abort_msg ("both streams wait, at main frame %d", frame->number);
    }
    while (g_rand_double (rand) < eagerness && move_side (&pairing, &streams->side, &next))
      continue;

    const GstCfSideFrame *partner = gst_cf_pairing_pick (&pairing, streams->eos_action);
    partners[i] = partner ? (int) GST_BUFFER_OFFSET (partner->buffer) : NO_PARTNER;
  }
  gst_cf_pairing_forget_side (&pairing);
}

static void
print_near (const gchar *name, const Stream *stream, int number)
{
  g_printerr ("%s: %d/%d, rate %g from %" GST_TIME_FORMAT " to %" GST_TIME_FORMAT "\n", name,
      stream->fps_n, stream->fps_d, stream->segment.rate, GST_TIME_ARGS (stream->segment.start),
      GST_TIME_ARGS (stream->segment.stop));
  for (const Frame *frame = stream->frames; frame < stream->frames + stream->length; frame++) {
    if (ABS (frame->number - number) <= 1)
      g_printerr ("  %d at %" GST_TIME_FORMAT " for %" GST_TIME_FORMAT "\n", frame->number,
          GST_TIME_ARGS (frame->timestamp), GST_TIME_ARGS (frame->duration));
  }
}

static void
assert_pairs (const Streams *streams, GRand *rand, const int *expected, int seed)
{
  static const double eagernesses[] = { 0, 0.6, 1 };
  int partners[MOST_FRAMES];

  for (gsize e = 0; e < G_N_ELEMENTS (eagernesses); e++) {
    pair (streams, rand, eagernesses[e], partners);
    for (int i = 0; i < streams->main.length; i++) {
      if (partners[i] == expected[i])
        continue;
      print_near ("main", &streams->main, streams->main.frames[i].number);
      print_near ("side", &streams->side, expected[i]);
      ck_abort_msg ("seed %d, eagerness %g: main frame %d got %d, not %d", seed, eagernesses[e],
          streams->main.frames[i].number, partners[i], expected[i]);
    }
  }
}

/* Streams at a constant rate */

typedef struct {
  gint64 n, d;
} Rate;

typedef struct {
  Rate rate;
  double ticks; /* of its container, in a second */
  double (*round) (double);
  gboolean tells_rate, tells_durations;
  gboolean clips; /* to the segment, as a decoder does and a parser does not */
} Clip;

static Clip
random_clip (GRand *rand)
{
  static const Rate rates[] = { { 1, 1 }, { 10, 1 }, { 24, 1 }, { 25, 1 }, { 30, 1 }, { 48, 1 },
    { 50, 1 }, { 60, 1 }, { 120, 1 }, { 144, 1 }, { 24000, 1001 }, { 30000, 1001 },
    { 60000, 1001 } };
  static const double ticks[] = { 1e9, 90000, 1000, 1000 };

  return (Clip){ PICK (rand, rates), PICK (rand, ticks), g_rand_boolean (rand) ? round : floor,
    g_rand_int_range (rand, 0, 4) > 0, g_rand_boolean (rand), g_rand_boolean (rand) };
}

static GstClockTime
exact_time (Rate rate, int number)
{
  return number * GST_SECOND * rate.d / rate.n;
}

static GstClockTime
stored_time (const Clip *clip, int number)
{
  double ticks = clip->round (number * clip->ticks * (double) clip->rate.d / (double) clip->rate.n);

  return (GstClockTime) (ticks * (1e9 / clip->ticks));
}

/* The frames from @first to before @end, as they come after a seek. */
static void
play_clip (Stream *stream, const Clip *clip, int first, int end, double rate, GstClockTime start,
    GstClockTime stop)
{
  stream->fps_n = clip->tells_rate ? (int) clip->rate.n : 0;
  stream->fps_d = (int) clip->rate.d;
  stream->length = 0;
  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
  gst_segment_do_seek (&stream->segment, rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET, stop, NULL);
  for (int i = first; i < end; i++) {
    int number = rate > 0 ? i : first + end - 1 - i;
    guint64 from = stored_time (clip, number), to = stored_time (clip, number + 1);

    if (!clip->clips || gst_segment_clip (&stream->segment, GST_FORMAT_TIME, from, to, &from, &to))
      stream->frames[stream->length++] =
          (Frame){ from, clip->tells_durations || clip->clips ? to - from : NONE, number };
  }
}

static gint64
gcd (gint64 a, gint64 b)
{
  return b ? gcd (b, a % b) : a;
}

/* Without both rates, rounding can be told from the truth only where frames are never that near,
 * and both containers round alike. */
static gboolean
can_be_told_apart (const Clip *a, const Clip *b)
{
  gint64 p = a->rate.n * b->rate.d, q = b->rate.n * a->rate.d;
  double nearest = (double) (gcd (p, q)) / (double) (a->rate.n * b->rate.n);

  return (a->tells_rate && b->tells_rate) || (nearest > 0.002 && a->round == b->round);
}

static int
frame_at (Rate side, Rate main, int main_number)
{
  return (int) (main_number * main.d * side.n / (main.n * side.d));
}

GST_START_TEST (each_frame_gets_the_one_of_its_own_time)
{
  static const double playback_rates[] = { 1, 1, 0.1, 0.5, 2, 32, 1000, -1, -4 };
  g_autofree Streams *streams = g_new0 (Streams, 1);

  for (int seed = 0; seed < ROUNDS; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    Clip main = random_clip (rand), side = random_clip (rand);
    double rate = PICK (rand, playback_rates);
    int count = (int) MIN (40, 3 * main.rate.n / main.rate.d), expected[MOST_FRAMES];
    int first = g_rand_boolean (rand) ? 0 : g_rand_int_range (rand, 1, 100000), end = first + count;
    int lead_in = g_rand_int_range (rand, 0, 9);
    int side_first = MAX (frame_at (side.rate, main.rate, first) - lead_in, 0);
    int side_end = frame_at (side.rate, main.rate, g_rand_int_range (rand, first + 1, end + 3)) + 2;
    GstClockTime start = exact_time (main.rate, first), stop = exact_time (main.rate, end);

    if (!can_be_told_apart (&main, &side))
      main.tells_rate = side.tells_rate = TRUE;
    /* A branch with a seek of its own may land on an earlier key frame. */
    streams->is_aligned = g_rand_boolean (rand);
    play_clip (&streams->main, &main, first, end, rate, start, stop);
    play_clip (&streams->side, &side, side_first, side_end, rate,
        streams->is_aligned ? MIN (exact_time (side.rate, side_first), start) : start, stop);
    /* Rounding can move a frame to the very start, where it hides the one before. */
    for (int i = 0; i < streams->side.length; i++) {
      if (streams->side.frames[i].timestamp == streams->side.segment.start)
        side_first = streams->side.frames[i].number;
    }
    for (int i = 0; i < streams->main.length; i++) {
      int number = frame_at (side.rate, main.rate, streams->main.frames[i].number);

      expected[i] = CLAMP (number, side_first, side_end - 1);
    }
    assert_pairs (streams, rand, expected, seed);
  }
}
GST_END_TEST;

/* Any streams */

/* Frames overlap, leave holes, and lack durations or timestamps. */
static void
make_up_stream (Stream *stream, GRand *rand)
{
  GstClockTime time = g_rand_int_range (rand, 0, 3) * 20 * GST_MSECOND;
  double share_untimed = g_rand_int_range (rand, 0, 6) == 0 ? g_rand_double_range (rand, 0, 2) : 0;
  double share_with_duration = g_rand_double_range (rand, -0.5, 1.5);

  stream->fps_n = g_rand_int_range (rand, 0, 3) * 25;
  stream->fps_d = 1;
  stream->length = g_rand_int_range (rand, 0, 30);
  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
  stream->segment.start = stream->segment.time = g_rand_int_range (rand, 0, 3) * 30 * GST_MSECOND;
  stream->segment.stop = g_rand_boolean (rand) ? NONE : 400 * GST_MSECOND;
  gst_segment_offset_running_time (
      &stream->segment, GST_FORMAT_TIME, g_rand_int_range (rand, -1, 2) * 25 * GST_MSECOND);
  for (int i = 0; i < stream->length; i++) {
    stream->frames[i] = (Frame){ i > 0 && g_rand_double (rand) < share_untimed ? NONE : time,
      g_rand_double (rand) < share_with_duration
          ? (GstClockTime) g_rand_int_range (rand, 0, 60) * GST_MSECOND
          : NONE,
      i };
    /* One without a timestamp follows the one before, and time must not run backwards after it. */
    time += GST_CLOCK_TIME_IS_VALID (stream->frames[i].timestamp)
        ? g_rand_int_range (rand, 0, 100) * GST_MSECOND / 2
        : 60 * GST_MSECOND;
  }
}

GST_START_TEST (the_order_of_arrival_changes_nothing)
{
  g_autofree Streams *streams = g_new0 (Streams, 1);

  for (int seed = 0; seed < 5 * ROUNDS; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    int expected[MOST_FRAMES];

    streams->eos_action = g_rand_boolean (rand) ? GST_CF_EOS_HOLD : GST_CF_EOS_CLEAR;
    make_up_stream (&streams->main, rand);
    make_up_stream (&streams->side, rand);
    pair (streams, rand, 0.3, expected);
    assert_pairs (streams, rand, expected, seed);
  }
}
GST_END_TEST;

/* Either stream, or both, is a sequence of pictures of which the source stamps only the first. */
GST_START_TEST (pictures_without_timestamps_pair_one_to_one)
{
  g_autofree Streams *streams = g_new0 (Streams, 1);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  Clip clip = { { 30, 1 }, 1e9, floor, TRUE, TRUE };
  Stream *both[] = { &streams->main, &streams->side };
  int expected[20];

  for (int s = 0; s < 2; s++) {
    play_clip (both[s], &clip, 0, s ? 15 : 20, 1, 0, NONE);
    for (int i = 0; i < both[s]->length && (__i__ & 1 << s); i++) {
      both[s]->fps_n = 0;
      both[s]->frames[i] = (Frame){ i ? NONE : 0, NONE, i };
    }
  }
  for (int i = 0; i < 20; i++)
    expected[i] = MIN (i, 14);
  assert_pairs (streams, rand, expected, __i__);
}
GST_END_TEST;

/* A camera's clock jitters, while its durations say what the frame rate does. */
GST_START_TEST (a_stream_pairs_with_its_own_copy)
{
  g_autofree Streams *streams = g_new0 (Streams, 1);

  for (int seed = 0; seed < ROUNDS / 10; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    Clip clip = random_clip (rand);
    int expected[40], jitter = (int) (exact_time (clip.rate, 1) / 4);

    play_clip (&streams->main, &clip, 0, 40, 1, 0, NONE);
    for (int i = 0; i < 40; i++) {
      streams->main.frames[i].timestamp += g_rand_int_range (rand, 0, jitter);
      expected[i] = i;
    }
    streams->side = streams->main;
    assert_pairs (streams, rand, expected, seed);
  }
}
GST_END_TEST;

/* One frame and the end of the stream look like a still, for which nobody waits after a seek. */
GST_START_TEST (a_video_whose_segment_held_one_frame_is_waited_for)
{
  const GstClockTime period = GST_SECOND / 25;
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 8, 8);
  gboolean is_bounded = __i__;
  GstCfPairing pairing;
  GstSegment segment;

  gst_cf_pairing_init (&pairing);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.stop = is_bounded ? period : GST_CLOCK_TIME_NONE;
  pairing.side.fps_n = 25;
  pairing.side.fps_d = 1;
  gst_cf_timeline_set_segment (&pairing.side, &segment, 0);
  fail_unless (gst_cf_pairing_push_side (&pairing, gst_buffer_new (), &info, 0, period));
  pairing.side_has_ended = TRUE;

  gst_cf_pairing_flush_side (&pairing);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_cf_timeline_set_segment (&pairing.main, &segment, 0);
  gst_cf_pairing_advance (&pairing, 0, period);
  fail_unless_equals_int (gst_cf_pairing_is_settled (&pairing), !is_bounded);
  gst_cf_pairing_forget_side (&pairing);
}
GST_END_TEST;

static Suite *
pairing_suite (void)
{
  Suite *suite = suite_create ("pairing");
  TCase *cases = cf_test_case (suite, "properties");

  tcase_add_test (cases, each_frame_gets_the_one_of_its_own_time);
  tcase_add_test (cases, the_order_of_arrival_changes_nothing);
  tcase_add_loop_test (cases, pictures_without_timestamps_pair_one_to_one, 1, 4);
  tcase_add_test (cases, a_stream_pairs_with_its_own_copy);
  tcase_add_loop_test (cases, a_video_whose_segment_held_one_frame_is_waited_for, 0, 2);
  return suite;
}

CF_TEST_MAIN (pairing)
