/* cudadehaze: the whole result, against PyTorch's for the pictures that training/export.py stores.
 */
#include "reference/fog.h"

/* From the manual's folder. */
#define PICTURES "../cuda/ops/dehaze/adaptive/model/pictures"
#define LEVELS 2

/* Each stored pixel fills the pixels that share a chroma sample, so that no format loses anything.
 */
typedef struct {
  gchar *file;
  const guint8 *bytes;
  int width, height, x_shift, y_shift;
  const GstVideoInfo *encoding; /* NULL for RGB */
} Stored;

static Stored
load (const gchar *name, const gchar *suffix)
{
  g_autofree gchar *path =
      g_strdup_printf ("%s/" PICTURES "/%s%s.ppm", g_getenv ("CF_TEST_DOCS"), name, suffix);
  Stored stored = { 0 };
  gchar *end;
  gsize size;

  fail_unless (g_file_get_contents (path, &stored.file, &size, NULL), "%s is missing", path);
  stored.width = (int) g_ascii_strtoll (stored.file + strlen ("P6"), &end, 10);
  stored.height = (int) g_ascii_strtoll (end, NULL, 10);
  stored.bytes = (const guint8 *) stored.file + size - (gsize) 3 * stored.width * stored.height;
  return stored;
}

static void
stored_pixel (int x, int y, double rgb[3], gpointer data)
{
  const Stored *stored = data;
  const guint8 *bytes =
      stored->bytes + 3 * ((gsize) (y >> stored->y_shift) * stored->width + (x >> stored->x_shift));
  double samples[3] = { bytes[0], bytes[1], bytes[2] };

  for (int c = 0; c < 3; c++)
    rgb[c] = samples[c] / 255;
  if (stored->encoding)
    picture_samples_to_rgb (stored->encoding, samples, rgb);
}

/* PyTorch's result is clipped as RGB. */
static void
clipped_pixel (int x, int y, double rgb[3], gpointer picture)
{
  picture_get_rgb (picture, x, y, rgb);
  for (int c = 0; c < 3; c++)
    rgb[c] = CLAMP (rgb[c], 0, 1);
}

static void
check (GstVideoFormat format, const gchar *name, const gchar *result, const gchar *properties)
{
  const GstVideoFormatInfo *layout = gst_video_format_get_info (format);
  Stored in = load (name, ""), expected = load (name, result);
  gboolean is_yuv = GST_VIDEO_FORMAT_INFO_IS_YUV (layout);

  in.x_shift = expected.x_shift = is_yuv ? (int) layout->w_sub[1] : 0;
  in.y_shift = expected.y_shift = is_yuv ? (int) layout->h_sub[1] : 0;

  GstVideoInfo info = cf_test_info (format, in.width << in.x_shift, in.height << in.y_shift);
  GstVideoInfo encoding = cf_test_info (GST_VIDEO_FORMAT_Y444, in.width, in.height);

  if (is_yuv) {
    gst_video_colorimetry_from_string (&info.colorimetry, "bt709");
    encoding.colorimetry = info.colorimetry;
    in.encoding = &encoding;
  }

  g_autoptr (Picture) hazy = picture_new_from_rgb (&info, stored_pixel, &in);
  g_autofree gchar *plain = g_strdup_printf ("denoise=0 %s", properties);
  g_autoptr (Picture) out = fog_dehaze (hazy, plain, NULL);
  g_autoptr (Picture) actual = picture_new_from_rgb (&info, clipped_pixel, out);
  g_autoptr (Picture) wanted = picture_new_from_rgb (&info, stored_pixel, &expected);

  picture_assert_close (actual, wanted, LEVELS);
  fog_assert_between (picture_difference (out, hazy), 5 * LEVELS, 255);
  g_free (in.file);
  g_free (expected.file);
}

GST_START_TEST (matches_pytorch_in_every_format)
{
  GstVideoFormat format = cf_test_formats[__i__];
  const GstVideoFormatInfo *layout = gst_video_format_get_info (format);

  CF_TEST_SKIP_UNLESS (g_getenv ("CF_TEST_DOCS"), "CF_TEST_DOCS does not name the manual's folder");
  check (format,
      GST_VIDEO_FORMAT_INFO_IS_YUV (layout)        ? "town-yuv"
          : GST_VIDEO_FORMAT_INFO_IS_GRAY (layout) ? "town-gray"
                                                   : "town",
      "-default", "");
}
GST_END_TEST

GST_START_TEST (matches_pytorch_with_other_settings)
{
  const gchar *name = __i__ ? "lamp" : "town";

  CF_TEST_SKIP_UNLESS (g_getenv ("CF_TEST_DOCS"), "CF_TEST_DOCS does not name the manual's folder");
  check (GST_VIDEO_FORMAT_RGB, name, "-default", "");
  check (GST_VIDEO_FORMAT_RGB, name, "-relight0", "relight=0");
  check (GST_VIDEO_FORMAT_RGB, name, "-wrap", "wrap=true");
}
GST_END_TEST

static Suite *
training_suite (void)
{
  Suite *suite = suite_create ("dehaze-training");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, matches_pytorch_in_every_format, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, matches_pytorch_with_other_settings, 0, 2);
  return suite;
}

CF_TEST_MAIN (training)
