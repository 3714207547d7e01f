/* Every element: properties work whenever they are set, and whatever their values. */
#include "support/subjects.h"
#include "support/support.h"

static void
copy_settings (GstElement *to, GstElement *from)
{
  g_autoptr (GPtrArray) settings = cf_subject_list_settings (from);

  for (guint i = 0; i < settings->len; i++) {
    const GParamSpec *pspec = settings->pdata[i];
    g_auto (GValue) value = G_VALUE_INIT;

    g_object_get_property (G_OBJECT (from), pspec->name, &value);
    g_object_set_property (G_OBJECT (to), pspec->name, &value);
  }
}

GST_START_TEST (a_property_set_at_construction_is_kept)
{
  const gchar *factory = cf_subjects[__i__].factory;
  g_autoptr (GstElement) sample = cf_test_parse ("%s", factory);
  g_autoptr (GPtrArray) settings = cf_subject_list_settings (sample);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  fail_unless (settings->len > 1);
  for (guint i = 0; i < 4 * settings->len; i++) {
    GParamSpec *pspec = settings->pdata[i % settings->len];
    g_auto (GValue) given = G_VALUE_INIT;
    g_auto (GValue) kept = G_VALUE_INIT;

    cf_subject_pick_setting (pspec, rand, &given);

    g_autoptr (GstElement) element = gst_object_ref_sink (
        gst_element_factory_make_with_properties (factory, 1, &pspec->name, &given));
    g_object_get_property (G_OBJECT (element), pspec->name, &kept);
    fail_unless (g_param_values_cmp (pspec, &kept, &given) == 0, "%s is lost", pspec->name);
  }
}
GST_END_TEST

/* A launch line passes its properties to the constructor. */
GST_START_TEST (a_property_set_at_construction_acts_as_one_set_later)
{
  const CfSubject *subject = &cf_subjects[__i__];
  CfSubject bare = { subject->factory, "", subject->traits, subject->side_branch };
  g_autoptr (GstHarness) early = cf_subject_start (subject, "");
  g_autoptr (GstHarness) late = cf_subject_start (&bare, "");

  copy_settings (cf_subject_find (late->element), cf_subject_find (early->element));

  g_autoptr (Picture) actual = cf_subject_process (early, cf_subject_input (subject, 0));
  g_autoptr (Picture) expected = cf_subject_process (late, cf_subject_input (subject, 0));
  picture_assert_close (actual, expected, 0);
}
GST_END_TEST

GST_START_TEST (extreme_values_do_no_lasting_harm)
{
  const CfSubject *subject = &cf_subjects[__i__];
  g_autoptr (GstHarness) harness = cf_subject_start (subject, "");
  g_autoptr (GstHarness) untouched = cf_subject_start (subject, "");
  GstElement *element = cf_subject_find (harness->element);
  g_autoptr (GPtrArray) settings = cf_subject_list_settings (element);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (guint i = 0; i < 150; i++) {
    GParamSpec *pspec = settings->pdata[g_rand_int_range (rand, 0, (gint32) settings->len)];
    g_auto (GValue) value = G_VALUE_INIT;

    cf_subject_pick_setting (pspec, rand, &value);
    g_object_set_property (G_OBJECT (element), pspec->name, &value);
    gst_buffer_unref (
        cf_test_harness_process (harness, cf_test_stamp (cf_subject_input (subject, 0), i)));
  }

  copy_settings (element, cf_subject_find (untouched->element));
  cf_subject_flush (harness);

  g_autoptr (Picture) actual = cf_subject_process (harness, cf_subject_input (subject, 0));
  g_autoptr (Picture) expected = cf_subject_process (untouched, cf_subject_input (subject, 0));
  picture_assert_close (actual, expected, 0);
  cf_test_expect_no_error (harness->element);
}
GST_END_TEST

static Suite *
properties_suite (void)
{
  Suite *suite = suite_create ("properties");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, a_property_set_at_construction_is_kept, 0, cf_n_subjects);
  tcase_add_loop_test (
      cases, a_property_set_at_construction_acts_as_one_set_later, 0, cf_n_subjects);
  tcase_add_loop_test (cases, extreme_values_do_no_lasting_harm, 0, cf_n_subjects);
  return suite;
}

CF_TEST_MAIN (properties)
