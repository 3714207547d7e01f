/* The library's settings, and its errors for bad arguments. */
#include "support/library.h"
#include "support/support.h"

#include <math.h>

#define status_of(pointer) ((pointer) ? CF_OK : CF_STATUS_INPUT)

static const char *const kinds[] = { "blend", "color", "dehaze", "denoise", "rotate", "warp" };

GST_START_TEST (settings_are_the_elements_properties)
{
  g_autoptr (GstElement) element = cf_test_parse ("cuda%s", kinds[__i__]);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, kinds[__i__]);
  const CfSettingInfo *info;
  int count = 0;

  while ((info = cf_describe_setting (kinds[__i__], count++))) {
    const GParamSpec *pspec =
        g_object_class_find_property (G_OBJECT_GET_CLASS (element), info->name);
    g_auto (GValue) value = G_VALUE_INIT;

    fail_unless (pspec, "there is no property %s", info->name);
    if (info->type == CF_SETTING_LIST || info->type == CF_SETTING_TEXT)
      continue;
    g_object_get_property (G_OBJECT (element), info->name, &value);
    fail_unless_equals_float (cf_test_filter_get (filter, info->name), info->initial);

    g_autofree gchar *text = gst_value_serialize (&value);
    cf_test_ok (cf_filter_set_numbers (filter, info->name, &info->most, 1));
    cf_test_ok (cf_filter_set (filter, info->name, text));
    fail_unless_equals_float (cf_test_filter_get (filter, info->name), info->initial);
    cf_test_refused (cf_filter_set_numbers (
                         filter, info->name, &(double){ nextafter (info->most, INFINITY) }, 1),
        info->name);
    cf_test_refused (cf_filter_set_numbers (filter, info->name, &(double){ NAN }, 1), info->name);
    cf_test_refused (cf_filter_set (filter, info->name, "0 apples"), info->name);
    cf_test_refused (cf_filter_set (filter, info->name, ""), info->name);
    fail_unless_equals_float (cf_test_filter_get (filter, info->name), info->initial);
  }
  fail_unless (count > 3);
}
GST_END_TEST

GST_START_TEST (settings_are_read_as_people_write_them)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) rotate = cf_test_filter_open (
      context, "rotate", "add-borders=FALSE background=0xff102030 angle=-1.5e1 fit=cover");
  g_autoptr (CfFilter) warp = cf_filter_open (context, "warp");
  double list[3] = { 0 };

  fail_unless_equals_float (cf_test_filter_get (rotate, "add-borders"), 0);
  fail_unless_equals_float (cf_test_filter_get (rotate, "background"), 0xff102030);
  fail_unless_equals_float (cf_test_filter_get (rotate, "angle"), -15);
  fail_unless_equals_float (cf_test_filter_get (rotate, "fit"), 3);
  cf_test_refused (cf_filter_set (rotate, "fit", "fill"), "one of keep, expand, contain, cover");
  cf_test_refused (cf_filter_set (rotate, "angle", "1,5"), "angle");
  cf_test_refused (cf_filter_set (rotate, "crop-top", "1.5"), "whole number from 0 to 16384");
  cf_test_refused (cf_filter_set (rotate, "angel", "1"), "no setting named \"angel\"");

  cf_test_ok (cf_filter_set (warp, "distortion", "< -0.3, 0.1, 0,0 >"));
  cf_test_refused (
      cf_filter_set (warp, "distortion", "<1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16>"), "at most 14");
  fail_unless_equals_int (cf_filter_get (warp, "distortion", list, 2), 4);
  fail_unless (list[0] == -0.3 && list[1] == 0.1 && list[2] == 0);
}
GST_END_TEST

GST_START_TEST (bad_pictures_are_named)
{
  static guint16 pixels[2][256];
  const CfPicture good = { CF_FORMAT_P010_10LE, 4, 4, { pixels[0], pixels[0] + 64 }, { 8, 8 } };
  const CfPicture apart = { CF_FORMAT_P010_10LE, 4, 4, { pixels[1], pixels[1] + 64 }, { 8, 8 } };
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "blend");
  g_autoptr (CfFilter) rotate = cf_filter_open (context, "rotate");
  g_autoptr (CfFilter) dehaze = cf_filter_open (context, "dehaze");
  CfPicture bad;

#define assert_refused_as_dst(change, text) \
  bad = apart; \
  bad.change; \
  cf_test_refused (cf_filter_process (filter, &good, &bad, 0), text)

  assert_refused_as_dst (format = 0, "dst.format");
  assert_refused_as_dst (format = 1000, "dst.format");
  assert_refused_as_dst (width = 0, "dst is 0x4");
  assert_refused_as_dst (height = 16385, "from 1 to 16384");
  assert_refused_as_dst (height = 2, "needs the size of src");
  assert_refused_as_dst (data[1] = NULL, "dst.data[1]");
  assert_refused_as_dst (data[1] = (guint8 *) pixels[1] + 129, "even");
  assert_refused_as_dst (stride[0] = 6, "dst.stride[0] is 6");
  assert_refused_as_dst (stride[0] = -8, "dst.stride[0] is -8");
  assert_refused_as_dst (is_on_device = true, "dst.is_on_device");
  assert_refused_as_dst (is_interlaced = true, "dst.is_interlaced");
  assert_refused_as_dst (aspect_n = -1, "dst.aspect_n");
  assert_refused_as_dst (color.matrix = 14, "dst.color.matrix");
  assert_refused_as_dst (color.matrix = -1, "dst.color.matrix");
  assert_refused_as_dst (color.range = 3, "dst.color.range");
  assert_refused_as_dst (color.site = 6, "dst.color.site");
  assert_refused_as_dst (data[0] = pixels[0], "dst has the pixels of src");

  bad = good;
  bad.is_interlaced = true;
  cf_test_refused (cf_filter_process (filter, &bad, &bad, 0), "src is interlaced");
  cf_test_refused (cf_filter_process (filter, &good, NULL, 0), "measures nothing");
  cf_test_refused (cf_filter_process (rotate, &good, &good, 0), "in place");
  cf_test_refused (cf_filter_set_second (rotate, &good), "no second picture");
  cf_test_refused (cf_filter_set_second (dehaze, &good), "GRAY8");
  cf_test_ok (cf_filter_set (rotate, "crop-left", "4"));
  cf_test_refused (cf_filter_process (rotate, &good, &apart, 0), "crop-left=4");
  cf_test_ok (cf_filter_process (filter, &good, &apart, 0));
}
GST_END_TEST

GST_START_TEST (other_bad_arguments_are_named)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "dehaze");

  cf_test_refused (status_of (cf_context_open ((const char *[]){ "backend=gpu", NULL }, NULL)),
      "one of auto, cuda, cpu");
  cf_test_refused (
      status_of (cf_context_open ((const char *[]){ "backend", NULL }, NULL)), "NAME=VALUE");
  cf_test_refused (status_of (cf_context_open ((const char *[]){ "", NULL }, NULL)), "NAME=VALUE");
  cf_test_refused (status_of (cf_filter_open (context, "sharpen")), "sharpen");
  cf_test_refused (status_of (cf_filter_open (NULL, "dehaze")), "context is NULL");
  cf_test_refused (status_of (cf_describe_setting ("sharpen", 0)), "sharpen");
  cf_test_refused (status_of (cf_describe_setting ("context", -1)), "number -1");
  cf_test_refused (status_of (cf_picture_lay_out (&(CfPicture){ CF_FORMAT_RGB }, NULL)), "0x0");
  cf_test_refused (cf_filter_process (filter, NULL, NULL, 0), "src is NULL");
  cf_test_refused (cf_filter_set (NULL, "strength", "1"), "filter is NULL");
  cf_test_refused (cf_filter_set_numbers (filter, "strength", NULL, 1), "numbers is NULL");
  cf_test_refused (cf_filter_get (filter, "fog", NULL, 0), "\"fog\"");
}
GST_END_TEST

static Suite *
arguments_suite (void)
{
  Suite *suite = suite_create ("library arguments");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, settings_are_the_elements_properties, 0, G_N_ELEMENTS (kinds));
  tcase_add_test (cases, settings_are_read_as_people_write_them);
  tcase_add_test (cases, bad_pictures_are_named);
  tcase_add_test (cases, other_bad_arguments_are_named);
  return suite;
}

CF_TEST_MAIN (arguments)
