#include "reference/rotate-rig.h"

#include "support/support.h"

#include <math.h>

static const gchar *const filter_names[] = { "nearest", "bilinear", "bicubic", "lanczos" };

void
rotate_ask_for_size (GstHarness *harness, int width, int height)
{
  g_autofree gchar *caps =
      g_strdup_printf ("video/x-raw,width=%d,height=%d,pixel-aspect-ratio=1/1", width, height);

  gst_harness_set_sink_caps_str (harness, caps);
}

Picture *
rotate_noise (GstVideoFormat format, int width, int height)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  return picture_new_noise (&info, width + height);
}

/* Colour is a quotient by alpha, which no alpha near zero settles to a level. So below a quarter of
 * full alpha, an error counts for as much less as it shows. */
static void
discount_faint_color (Picture *expected, const Picture *actual)
{
  if (!GST_VIDEO_INFO_HAS_ALPHA (&expected->info))
    return;
  for (int i = 0; i < expected->width[3] * expected->height[3]; i++) {
    double share = fmin (4 * expected->samples[3][i] / (1 << expected->info.finfo->depth[3]), 1);

    for (int c = 0; c < 3; c++)
      expected->samples[c][i] += (1 - share) * (actual->samples[c][i] - expected->samples[c][i]);
  }
}

Picture *
rotate_run (const RotateSettings *settings, const Picture *input, CfTestLayout layout, int width,
    int height)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  GstBuffer *buffer = cf_test_buffer (input, layout);

  rotate_settings_apply (settings, harness->element);
  if (width)
    rotate_ask_for_size (harness, width, height);
  if (settings->crop.w)
    rotate_add_crop (buffer, settings->crop);
  cf_test_harness_set_info (harness, &input->info);

  g_autoptr (GstBuffer) result = cf_test_harness_process (harness, buffer);
  GstVideoInfo info = cf_test_harness_output_info (harness);
  GstVideoInfo natural = rotate_reference_info (settings, &input->info);

  ck_assert_int_eq (info.width, width ? width : natural.width);
  ck_assert_int_eq (info.height, width ? height : natural.height);
  return picture_new_from_buffer (&info, result);
}

void
rotate_check (const RotateSettings *settings, const Picture *input, CfTestLayout layout, int width,
    int height, double levels)
{
  g_autoptr (Picture) actual = rotate_run (settings, input, layout, width, height);
  g_autoptr (Picture) expected = rotate_reference (settings, input, &actual->info, actual);

  if (levels > 0 && settings->filter != ROTATE_NEAREST)
    discount_faint_color (expected, actual);
  if (picture_difference (actual, expected) > levels)
    g_printerr (
        "From %dx%d in layout %d: direction %d, angle %g, zoom %g, fit %d, %s, crop %dx%d\n",
        input->info.width, input->info.height, layout, settings->direction, settings->angle,
        settings->zoom, settings->fit, filter_names[settings->filter], settings->crop.w,
        settings->crop.h);
  picture_assert_close (actual, expected, levels);
}
