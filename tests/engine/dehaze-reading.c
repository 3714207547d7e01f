/* A fixed camera's history, and its file. The frames' own readings are given, so no network takes
 * part. */
#include "ops/dehaze/reading/history.h"
#include "reference/fog.h"

#include <glib/gstdio.h>
#include <math.h>

#define SIZE CF_HISTORY_SIZE
#define STEP 360.0f /* seconds between pictures */
#define HOUR 10
#define DAY (24 * HOUR)
#define ALARM 0.3

/* What one frame reads behind a dusty dome, in clear air and in fog. */
#define DUST 0.33f
#define FOG 0.6f

typedef struct {
  guint32 scene;   /* each number is another view */
  double through;  /* the transmission of the air and the dome */
  double light;    /* a factor on everything */
  float haze;      /* the frame's own reading */
  gboolean is_car; /* the lower quarter is a dashboard, the same in every scene */
} Weather;

static const Weather clear_day = { 1, 0.7, 1, DUST }, foggy_day = { 1, 0.2, 1, FOG };
static const Weather clear_night = { 2, 0.7, 0.15, DUST }, foggy_night = { 2, 0.2, 0.15, FOG };

static void
draw (CfHistoryPicture picture, Weather weather)
{
  g_autoptr (GRand) scene = g_rand_new_with_seed (weather.scene);
  g_autoptr (GRand) dashboard = g_rand_new_with_seed (0);
  int horizon = g_rand_int_range (scene, 4, SIZE / 3);

  for (int y = 0; y < SIZE; y++) {
    for (int x = 0; x < SIZE; x++) {
      double thing = y < horizon ? 0.8 : g_rand_double_range (scene, 0.2, 0.5);
      double level = thing * weather.through + 0.8 * (1 - weather.through);

      if (weather.is_car && y >= SIZE * 3 / 4)
        level = g_rand_double_range (dashboard, 0.05, 0.3);
      picture[y][x] = (uint16_t) (65535 * level * weather.light);
    }
  }
}

/* Returns the last reading. */
static float
watch (CfHistory *history, Weather weather, int pictures)
{
  CfHistoryPicture picture;
  float haze = NAN;

  draw (picture, weather);
  for (int i = 0; i < pictures; i++)
    haze = cf_history_update (history, picture, weather.haze, 1, STEP);
  return haze;
}

#define assert_discounted(haze) fog_assert_between (haze, 0, ALARM / 2)
#define assert_alarming(haze) fog_assert_between (haze, ALARM + 0.1, 1)

GST_START_TEST (dust_is_discounted_and_fog_is_not)
{
  g_autoptr (CfHistory) history = cf_history_new ();

  fail_unless_equals_float (watch (history, clear_day, 1), DUST);
  assert_discounted (watch (history, clear_day, 3 * HOUR));
  assert_alarming (watch (history, foggy_day, 1));
  assert_discounted (watch (history, clear_day, HOUR));
}
GST_END_TEST

GST_START_TEST (time_counts_and_not_frames)
{
  g_autoptr (CfHistory) history = cf_history_new ();
  CfHistoryPicture picture;
  float haze = NAN;

  draw (picture, clear_day);
  for (int frame = 0; frame < 3 * 3600 * 5; frame++) {
    haze = cf_history_update (history, frame % 300 ? NULL : picture, DUST, 1, 0.2f);
    if (frame == 20 * 60 * 5)
      fail_unless_equals_float (haze, DUST);
  }
  assert_discounted (haze);
}
GST_END_TEST

GST_START_TEST (a_start_in_fog_is_not_taken_for_usual)
{
  g_autoptr (CfHistory) history = cf_history_new ();

  fail_unless_equals_float (watch (history, foggy_day, __i__ ? 7 * DAY : HOUR), FOG);
  assert_discounted (watch (history, clear_day, DAY / 2));
  assert_alarming (watch (history, foggy_day, HOUR));
}
GST_END_TEST

GST_START_TEST (a_week_of_fog_is_not_taken_for_usual)
{
  g_autoptr (CfHistory) history = cf_history_new ();

  watch (history, clear_day, __i__ ? 3 * HOUR : 2 * DAY);
  assert_alarming (watch (history, foggy_day, 7 * DAY));
  assert_discounted (watch (history, clear_day, 3 * HOUR));
}
GST_END_TEST

GST_START_TEST (thick_dust_is_discounted_after_weeks)
{
  g_autoptr (CfHistory) history = cf_history_new ();
  Weather dusty = { 1, 0.5, 1, 0.5f };

  fail_unless_equals_float (watch (history, dusty, 8 * DAY), dusty.haze);
  assert_discounted (watch (history, dusty, 12 * DAY));
}
GST_END_TEST

GST_START_TEST (day_and_night_each_have_a_history)
{
  g_autoptr (CfHistory) history = cf_history_new ();
  Weather dusk = clear_day;

  dusk.light = 0.3;
  watch (history, clear_day, DAY / 2);
  assert_discounted (watch (history, dusk, 1));
  fail_unless_equals_float (watch (history, clear_night, 1), DUST);
  assert_discounted (watch (history, clear_night, DAY / 2));
  assert_discounted (watch (history, clear_day, 1));
  assert_alarming (watch (history, foggy_night, 1));
}
GST_END_TEST

GST_START_TEST (each_new_aim_is_learned)
{
  g_autoptr (CfHistory) history = cf_history_new ();

  for (guint32 scene = 1; scene < 10; scene++) {
    Weather clear = { scene, 0.7, 1, DUST }, foggy = { scene, 0.2, 1, FOG };

    fail_unless_equals_float (watch (history, clear, 1), DUST);
    assert_discounted (watch (history, clear, 3 * HOUR));
    assert_alarming (watch (history, foggy, 1));
  }
}
GST_END_TEST

GST_START_TEST (a_moving_view_is_not_discounted_and_displaces_nothing)
{
  g_autoptr (CfHistory) history = cf_history_new ();

  watch (history, clear_day, 3 * HOUR);
  for (guint32 scene = 10; scene < 10 + DAY; scene++)
    fail_unless_equals_float (watch (history, (Weather){ scene, 0.7, 1, DUST, __i__ }, 1), DUST);
  assert_discounted (watch (history, clear_day, 1));
}
GST_END_TEST

GST_START_TEST (a_covered_lens_teaches_nothing)
{
  g_autoptr (CfHistory) history = cf_history_new ();
  CfHistoryPicture picture;

  watch (history, clear_day, 3 * HOUR);
  draw (picture, (Weather){ 1, 0.05, 1 });
  for (int i = 0; i < DAY; i++)
    cf_history_update (history, picture, 0, 0.1f, STEP);
  assert_alarming (watch (history, foggy_day, 1));
}
GST_END_TEST

GST_START_TEST (pictures_without_edges_keep_their_reading)
{
  g_autoptr (CfHistory) history = cf_history_new ();
  CfHistoryPicture picture;

  memset (picture, __i__ * 255, sizeof picture);
  for (int i = 0; i < 3 * HOUR; i++)
    fail_unless_equals_float (cf_history_update (history, picture, DUST, 1, STEP), DUST);
}
GST_END_TEST

static gchar *folder, *path;

static void
make_folder (void)
{
  folder = g_dir_make_tmp ("cf-history-XXXXXX", NULL);
  path = g_build_filename (folder, "camera.history", NULL);
}

/* Returns how many files there were. */
static int
remove_folder (void)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  int count = 0;

  for (const gchar *name; (name = g_dir_read_name (listing)); count++) {
    g_autofree gchar *file = g_build_filename (folder, name, NULL);

    g_remove (file);
  }
  g_rmdir (folder);
  g_clear_pointer (&folder, g_free);
  g_clear_pointer (&path, g_free);
  return count;
}

static CfHistory *
open_history (const gchar *location)
{
  CfHistory *history = cf_history_new ();

  cf_history_set_location (history, location);
  return history;
}

static void
store_a_clear_day (void)
{
  g_autoptr (CfHistory) history = open_history (path);

  watch (history, clear_day, 3 * HOUR);
  fail_if (cf_history_take_warning (history));
}

static GBytes *
read_file (const gchar *name)
{
  gchar *data = NULL;
  gsize size = 0;

  fail_unless (g_file_get_contents (name, &data, &size, NULL), "%s is missing", name);
  return g_bytes_new_take (data, size);
}

static void
assert_warning (CfHistory *history, const gchar *words)
{
  gchar *warning = NULL;

  for (int i = 0; i < 30000 && !(warning = cf_history_take_warning (history)); i++)
    g_usleep (1000);
  fail_unless (warning && strstr (warning, words), "the warning is %s", warning ? warning : "none");
  g_free (warning);
}

GST_START_TEST (the_history_outlasts_a_restart)
{
  make_folder ();
  store_a_clear_day ();

  CfHistory *history = open_history (path);
  g_autoptr (GBytes) file = read_file (path);

  assert_discounted (watch (history, clear_day, 1));
  assert_alarming (watch (history, foggy_day, 1));
  fail_if (cf_history_take_warning (history));
  cf_history_free (history);
  ck_assert_uint_lt (g_bytes_get_size (file), 70000);
  ck_assert_int_eq (remove_folder (), 1);
}
GST_END_TEST

/* Made here by the format's description, so that a change of the format fails. */
GST_START_TEST (version_1_opens)
{
  enum {
    NUMBERS = 4 + 64,
    VIEW = 4 * NUMBERS + SIZE * SIZE
  };
  g_autofree guint8 *content = g_malloc0_n (4, VIEW);
  gint8 *edges = (gint8 *) content + sizeof (float[NUMBERS]);
  const float head[] = { 0.25f, 1e5f, 1e5f, 0 };
  CfHistoryPicture picture;

  /* A checkerboard's pixels differ from the mean of their nine by 8/9 of its amplitude. */
  const float edge = 8.0f / 9 * 0.1f / 1.12f;

  for (int i = 0; i < NUMBERS; i++)
    GST_WRITE_FLOAT_LE (content + i * sizeof (float), i < 4 ? head[i] : edge * edge);
  for (int i = 0; i < SIZE * SIZE; i++) {
    int sign = (i + i / SIZE) % 2 ? 1 : -1;

    picture[i / SIZE][i % SIZE] = (uint16_t) (30000 + 3000 * sign);
    edges[i] = (gint8) (sign * (int) (127 * sqrtf (edge)));
  }

  g_autofree gchar *sum =
      g_compute_checksum_for_data (G_CHECKSUM_SHA256, content, (gsize) 4 * VIEW);
  g_autoptr (GString) file = g_string_new ("cudafilters fog history 1\n");

  g_string_append_len (g_string_append (file, sum), (const gchar *) content, (gssize) 4 * VIEW);
  make_folder ();
  g_file_set_contents (path, file->str, (gssize) file->len, NULL);

  CfHistory *history = open_history (path);

  fail_if (cf_history_take_warning (history));
  assert_discounted (cf_history_update (history, picture, DUST, 1, 1));
  cf_history_free (history);
  remove_folder ();
}
GST_END_TEST

GST_START_TEST (a_damaged_file_is_set_aside)
{
  make_folder ();
  for (int damage = 0; damage < 4; damage++) {
    gsize size = 0;

    store_a_clear_day ();

    g_autofree gchar *data = g_bytes_unref_to_data (read_file (path), &size);
    g_autofree gchar *aside = damage ? g_strdup_printf ("%s.damaged-%d", path, damage + 1)
                                     : g_strconcat (path, ".damaged", NULL);
    const gsize sizes[] = { size, size, size / 2, 0 };

    data[damage ? 0 : size / 8] ^= 1;
    g_file_set_contents (path, data, (gssize) sizes[damage], NULL);

    g_autoptr (CfHistory) history = open_history (path);
    g_autoptr (GBytes) kept = read_file (aside);

    assert_warning (history, aside);
    ck_assert_uint_eq (g_bytes_get_size (kept), sizes[damage]);
    fail_unless_equals_float (watch (history, clear_day, 1), DUST);
  }
  ck_assert_int_eq (remove_folder (), 5);
}
GST_END_TEST

GST_START_TEST (a_later_version_is_left_alone)
{
  const gchar later[] = "cudafilters fog history 2\n";

  make_folder ();
  g_file_set_contents (path, later, -1, NULL);

  CfHistory *history = open_history (path);

  assert_warning (history, "later version");
  assert_discounted (watch (history, clear_day, 3 * HOUR));
  cf_history_free (history);

  g_autoptr (GBytes) file = read_file (path);

  ck_assert_uint_eq (g_bytes_get_size (file), strlen (later));
  ck_assert_int_eq (remove_folder (), 1);
}
GST_END_TEST

GST_START_TEST (a_bad_location_gives_one_warning)
{
  make_folder ();

  g_autofree gchar *nowhere = g_build_filename (folder, "missing", "history", NULL);
  CfHistory *history = open_history (__i__ ? nowhere : folder);

  watch (history, clear_day, 1);
  assert_warning (history, __i__ ? "cannot be saved" : "not a history file");
  assert_discounted (watch (history, clear_day, 3 * HOUR));
  fail_if (cf_history_take_warning (history));
  cf_history_free (history);
  ck_assert_int_eq (remove_folder (), 0);
}
GST_END_TEST

static Suite *
reading_suite (void)
{
  Suite *suite = suite_create ("dehaze-reading");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, dust_is_discounted_and_fog_is_not);
  tcase_add_test (cases, time_counts_and_not_frames);
  tcase_add_loop_test (cases, a_start_in_fog_is_not_taken_for_usual, 0, 2);
  tcase_add_loop_test (cases, a_week_of_fog_is_not_taken_for_usual, 0, 2);
  tcase_add_test (cases, thick_dust_is_discounted_after_weeks);
  tcase_add_test (cases, day_and_night_each_have_a_history);
  tcase_add_test (cases, each_new_aim_is_learned);
  tcase_add_loop_test (cases, a_moving_view_is_not_discounted_and_displaces_nothing, 0, 2);
  tcase_add_test (cases, a_covered_lens_teaches_nothing);
  tcase_add_loop_test (cases, pictures_without_edges_keep_their_reading, 0, 2);
  tcase_add_test (cases, the_history_outlasts_a_restart);
  tcase_add_test (cases, version_1_opens);
  tcase_add_test (cases, a_damaged_file_is_set_aside);
  tcase_add_test (cases, a_later_version_is_left_alone);
  tcase_add_loop_test (cases, a_bad_location_gives_one_warning, 0, 2);
  return suite;
}

CF_TEST_MAIN (reading)
