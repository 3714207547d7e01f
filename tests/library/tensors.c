/* Tensors, against a plain reference in double precision. */
#include "library/private.h"
#include "reference/fog.h"
#include "support/library.h"

#define POISON 0xa5

static const int sample_sizes[] = { 0, 1, 2, 2, 4, 8 };

/* A tensor with its axes in any order and direction, and gaps between its samples or none. */
typedef struct {
  CfTensor tensor;
  CfContext *context;
  guint8 *host, *device;
  gsize size;
} Array;

static void
move_bytes (const Array *array, guint8 *to, const guint8 *from)
{
  CfDevice *device = array->context->device;

  fail_unless (device->ops->copy (device, array->tensor.stream,
      &(CfCopy){ to, from, .row_bytes = array->size, .rows = 1 }, NULL));
}

static Array *
array_new (CfContext *context, GRand *rand, CfSampleType type, const int shape[4])
{
  static const int orders[][4] = { { 3, 2, 1, 0 }, { 1, 3, 2, 0 }, { 2, 0, 3, 1 } };
  const int *order = orders[rand ? g_rand_int_range (rand, 0, 3) : 0];
  Array *array = g_new0 (Array, 1);
  ptrdiff_t stride = sample_sizes[type], start = 0;

  for (int i = 0; i < 4; i++) {
    int axis = order[i];
    gboolean is_reversed = rand && g_rand_int_range (rand, 0, 5) == 0;

    stride += rand && g_rand_int_range (rand, 0, 4) == 0 ? sample_sizes[type] : 0;
    array->tensor.shape[axis] = shape[axis];
    array->tensor.stride[axis] = is_reversed ? -stride : stride;
    start += is_reversed ? stride * (shape[axis] - 1) : 0;
    stride *= shape[axis];
  }
  array->context = context;
  array->size = stride;
  array->host = memset (g_malloc (stride), POISON, stride);
  array->device = cf_memory_alloc (context, stride, true);
  array->tensor.type = type;
  array->tensor.data = array->device + start;
  array->tensor.is_on_device = true;
  array->tensor.stream = cf_stream_open (context);
  move_bytes (array, array->device, array->host);
  return array;
}

static void
array_free (Array *array)
{
  cf_stream_close (array->context, array->tensor.stream);
  cf_memory_free (array->context, array->device);
  g_free (array->host);
  g_free (array);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Array, array_free)

static guint8 *
array_at (const Array *array, int n, int c, int y, int x)
{
  const ptrdiff_t *stride = array->tensor.stride;

  return array->host + ((guint8 *) array->tensor.data - array->device) + n * stride[0] +
      c * stride[1] + y * stride[2] + x * stride[3];
}

static double
array_get (const Array *array, int n, int c, int y, int x)
{
  const guint8 *at = array_at (array, n, c, y, x);

  if (array->tensor.type == CF_SAMPLE_FLOAT16) {
    int bits = *(const guint16 *) at, exponent = bits >> 10 & 31, mantissa = bits & 1023;

    return (bits >> 15 ? -1 : 1) * ldexp (exponent ? mantissa + 1024 : 2 * mantissa, exponent - 25);
  }
  if (array->tensor.type <= CF_SAMPLE_UINT16)
    return array->tensor.type == CF_SAMPLE_UINT8 ? *at / 255.0 : *(const guint16 *) at / 65535.0;
  return array->tensor.type == CF_SAMPLE_FLOAT32 ? *(const float *) at : *(const double *) at;
}

#define FOR_SAMPLES(array) \
  for (int n = 0; n < (array)->tensor.shape[0]; n++) \
    for (int c = 0; c < (array)->tensor.shape[1]; c++) \
      for (int y = 0; y < (array)->tensor.shape[2]; y++) \
        for (int x = 0; x < (array)->tensor.shape[3]; x++)

static void
assert_gaps_intact (Array *array)
{
  FOR_SAMPLES (array)
    memset (array_at (array, n, c, y, x), POISON, sample_sizes[array->tensor.type]);
  for (gsize i = 0; i < array->size; i++) {
    if (array->host[i] != POISON)
      fail ("byte %zu is no sample, and has changed", i);
  }
}

static double
rounding (CfSampleType type, double value)
{
  return type == CF_SAMPLE_UINT8  ? 0.501 / 255
      : type == CF_SAMPLE_UINT16  ? 0.51 / 65535
      : type == CF_SAMPLE_FLOAT16 ? MAX (fabs (value) * 0x1.01p-11, 0x1.01p-25)
                                  : 1e-7;
}

/* The weight of sample @i, of which there is one for each @spacing pixels from @site on. */
static double
triangle (double center, double reach, int i, int count, int spacing, double site)
{
  center = CLAMP (center, site, site + (count - 1) * spacing);
  return MAX (1 - fabs (site + i * spacing - center) / MAX (reach, spacing), 0);
}

static void
sample_rgb (
    const Picture *picture, double x, double y, double reach_x, double reach_y, double rgb[3])
{
  const GstVideoInfo *info = &picture->info;
  double samples[3] = { 0 };

  for (int c = 0; c < MIN (picture->n_components, 3); c++) {
    int across = 1 << info->finfo->w_sub[c], down = 1 << info->finfo->h_sub[c];
    double site_x = info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 0.5 : across / 2.0;
    double site_y = info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 0.5 : down / 2.0;
    double total = 0;

    for (int j = 0; j < picture->height[c]; j++) {
      double row = triangle (y, reach_y, j, picture->height[c], down, site_y);

      for (int i = 0; row > 0 && i < picture->width[c]; i++) {
        double weight = row * triangle (x, reach_x, i, picture->width[c], across, site_x);

        samples[c] += weight * PICTURE_AT (picture, c, i, j);
        total += weight;
      }
    }
    samples[c] /= total;
  }
  picture_samples_to_rgb (info, samples, rgb);
}

static void
assert_filled (const Array *array, int n, const Picture *picture, const double *matrix)
{
  static const double mean[] = { 0.485, 0.456, 0.406 }, border[] = { 0x10, 0x80, 0xf0 };

  for (int y = 0; y < array->tensor.shape[2]; y++) {
    for (int x = 0; x < array->tensor.shape[3]; x++) {
      double at_x = matrix[0] * (x + 0.5) + matrix[2], at_y = matrix[4] * (y + 0.5) + matrix[5],
             rgb[3];
      gboolean is_inside =
          at_x > 0 && at_x < picture->width[0] && at_y > 0 && at_y < picture->height[0];

      if (is_inside)
        sample_rgb (picture, at_x, at_y, matrix[0], matrix[4], rgb);
      for (int c = 0; c < 3; c++) {
        double wanted = ((is_inside ? CLAMP (rgb[c], 0, 1) : border[c] / 255) - mean[c]) / 0.25;

        /* A twentieth of a level, for sums in single precision. */
        if (!(fabs (array_get (array, n, c, y, x) - wanted) <=
                rounding (array->tensor.type, wanted) + 0.05 / 255 / 0.25))
          fail ("%s %dx%d: channel %d at (%d, %d) is %g, not %g",
              GST_VIDEO_INFO_NAME (&picture->info), picture->width[0], picture->height[0], c, x, y,
              array_get (array, n, c, y, x), wanted);
      }
    }
  }
}

#define SETTINGS "mean=<0.485,0.456,0.406> std=0.25 background=0xff1080f0"

static GstVideoInfo
in_sdr (GstVideoInfo info)
{
  info.colorimetry.transfer = GST_VIDEO_TRANSFER_BT709;
  return info;
}

GST_START_TEST (tensors_match_the_reference_in_any_format_size_and_layout)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_test_filter_open (context, "tensor", SETTINGS);

  for (int round = 0; round < 4; round++) {
    const int shape[] = { 2, 3, g_rand_int_range (rand, 1, 20),
      g_rand_int_range (rand, 1, round == 3 ? 300 : 30) };
    g_autoptr (Array) array = array_new (context, rand, CF_SAMPLE_FLOAT16 + round % 3, shape);
    Picture *inputs[2];
    CfTestPicture *placed[2];
    CfPicture pictures[2];
    double matrices[2][6];

    for (int n = 0; n < 2; n++) {
      GstVideoInfo info = in_sdr (cf_test_random_info (rand, cf_test_formats[__i__], n ? 120 : 24));

      inputs[n] = picture_new_noise (&info, round);
      placed[n] = cf_test_picture_new (context, &info,
          cf_test_buffer (inputs[n], round % 2 ? CF_TEST_LAYOUT_PADDED : CF_TEST_LAYOUT_UNALIGNED),
          g_rand_int_range (rand, 0, CF_TEST_N_PLACES));
      pictures[n] = placed[n]->picture;
    }
    cf_test_ok (cf_filter_set (filter, "letterbox", round < 2 ? "true" : "false"));
    cf_test_ok (cf_filter_to_tensor (filter, pictures, &array->tensor, matrices[0]));
    move_bytes (array, array->host, array->device);
    for (int n = 0; n < 2; n++) {
      assert_filled (array, n, inputs[n], matrices[n]);
      cf_test_picture_free (placed[n]);
      picture_free (inputs[n]);
    }
    assert_gaps_intact (array);
  }
}
GST_END_TEST

GST_START_TEST (wide_pictures_shrink_up_to_the_limit)
{
  static const int widths[] = { 4, 37, 333, 3 };
  GstVideoInfo info =
      cf_test_info (__i__ % 2 ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_RGBA, 4000, 6);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter =
      cf_test_filter_open (context, "tensor", SETTINGS " letterbox=false");
  g_autoptr (Picture) input = picture_new_noise (&info, 1);
  g_autoptr (CfTestPicture) placed = cf_test_picture_new (
      context, &info, cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT), CF_TEST_ON_DEVICE);
  g_autoptr (Array) array =
      array_new (context, NULL, CF_SAMPLE_FLOAT32, (int[]){ 1, 3, 2, widths[__i__ / 2] });
  double matrix[6];
  CfStatus status = cf_filter_to_tensor (filter, &placed->picture, &array->tensor, matrix);

  if (widths[__i__ / 2] == 3) {
    fail_unless (status == CF_STATUS_INPUT && strstr (cf_error_message (), "1000 times"));
    return;
  }
  cf_test_ok (status);
  move_bytes (array, array->host, array->device);
  assert_filled (array, 0, input, matrix);
}
GST_END_TEST

GST_START_TEST (a_letterbox_is_centered_and_keeps_the_shown_proportions)
{
  static guint8 gray[576][720];
  CfPicture picture = { CF_FORMAT_GRAY8, 720, 576, { gray }, { 720 }, .aspect_n = 64,
    .aspect_d = 45 };
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "tensor");
  g_autoptr (Array) array = array_new (context, NULL, CF_SAMPLE_UINT8, (int[]){ 1, 3, 64, 64 });
  double matrix[6];

  cf_test_ok (cf_filter_to_tensor (filter, &picture, &array->tensor, matrix));
  move_bytes (array, array->host, array->device);
  /* 16:9 leaves 14 rows above and below. */
  fail_unless (
      matrix[0] == 720 / 64.0 && matrix[2] == 0 && matrix[4] == 16 && matrix[5] == -14 * 16);
  for (int y = 0; y < 64; y++)
    fail_unless_equals_int (*array_at (array, 0, 1, y, 63), y < 14 || y >= 50 ? 114 : 0);
}
GST_END_TEST

GST_START_TEST (hdr_is_mapped_as_the_converter_maps_it)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_Y444_10LE, 48, 32);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "tensor");
  g_autoptr (CfFilter) converter = cf_filter_open (context, "color");
  g_autoptr (Array) array = array_new (context, NULL, CF_SAMPLE_FLOAT32, (int[]){ 1, 3, 32, 48 });
  guint16 sdr[32][48][4];

  gst_video_colorimetry_from_string (&info.colorimetry, __i__ ? "bt2100-hlg" : "bt2100-pq");

  g_autoptr (Picture) input = fog_picture (&info, FOG_SCENE);
  g_autoptr (CfTestPicture) placed = cf_test_picture_new (
      context, &info, cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT), CF_TEST_PAGEABLE);

  cf_test_ok (cf_filter_process (converter, &placed->picture,
      &(CfPicture){ CF_FORMAT_RGBA64_LE, 48, 32, { sdr }, { sizeof sdr[0] } }, 0));
  cf_test_ok (cf_filter_to_tensor (filter, &placed->picture, &array->tensor, NULL));
  move_bytes (array, array->host, array->device);
  FOR_SAMPLES (array)
    fog_assert_between (255 * (array_get (array, n, c, y, x) - sdr[y][x][c] / 65535.0), -0.5, 0.5);
}
GST_END_TEST

GST_START_TEST (copies_round_once_between_any_types_and_strides)
{
  CfSampleType from = 1 + __i__ / 5, to = 1 + __i__ % 5;
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "tensor");
  int shape[] = { 2, g_rand_int_range (rand, 1, 5), 3, g_rand_int_range (rand, 1, 700) },
      channels = shape[1];
  g_autoptr (Array) src = array_new (context, rand, from, shape);

  shape[1] = g_rand_int_range (rand, 1, 5);

  g_autoptr (Array) dst = array_new (context, rand, to, shape);

  FOR_SAMPLES (src) {
    guint8 *at = array_at (src, n, c, y, x);
    double value = ldexp (g_rand_double_range (rand, -0.5, 1.5), x % 2 ? 0 : -(x % 30));

    if (from == CF_SAMPLE_FLOAT64)
      *(double *) at = value;
    else if (from == CF_SAMPLE_FLOAT32)
      *(float *) at = (float) value;
    else if (from == CF_SAMPLE_UINT8)
      *at = (guint8) g_rand_int (rand);
    else
      *(guint16 *) at = (guint16) g_rand_int (rand) & (from == CF_SAMPLE_FLOAT16 ? 0xbfff : 0xffff);
  }
  move_bytes (src, src->device, src->host);
  cf_test_ok (cf_filter_copy_tensor (filter, &src->tensor, &dst->tensor));
  move_bytes (dst, dst->host, dst->device);
  FOR_SAMPLES (dst) {
    double wanted = c < channels ? array_get (src, n, c, y, x) : 1;

    wanted = to <= CF_SAMPLE_UINT16 ? CLAMP (wanted, 0, 1) : wanted;
    if (!(fabs (array_get (dst, n, c, y, x) - wanted) <= rounding (to, wanted)))
      fail ("%g became %g", wanted, array_get (dst, n, c, y, x));
  }
  assert_gaps_intact (dst);
}
GST_END_TEST

GST_START_TEST (bad_tensors_are_named)
{
  guint8 pixel = 0;
  CfPicture picture = { CF_FORMAT_GRAY8, 1, 1, { &pixel }, { 1 } };
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "tensor");
  g_autoptr (CfFilter) other = cf_filter_open (context, "color");
  g_autoptr (Array) array = array_new (context, NULL, CF_SAMPLE_FLOAT32, (int[]){ 1, 3, 2, 2 });
  CfTensor bad;

#define assert_refused_with(change, text) \
  bad = array->tensor; \
  bad.change; \
  cf_test_refused (cf_filter_to_tensor (filter, &picture, &bad, NULL), text)

  assert_refused_with (type = 0, "tensor.type");
  assert_refused_with (data = NULL, "tensor.data");
  assert_refused_with (data = (float[12]){ 0 }, "not in memory of the context's device");
  assert_refused_with (shape[1] = 4, "needs 3");
  assert_refused_with (shape[3] = 0, "tensor.shape[3]");
  assert_refused_with (stride[2] = 6, "multiples");
  bad.stride[2] = 8;
  bad.shape[2] = 1;
  cf_test_refused (cf_filter_copy_tensor (filter, &array->tensor, &bad), "shape[2]");
  cf_test_refused (cf_filter_to_tensor (other, &picture, &array->tensor, NULL), "not tensor");
  cf_test_refused (cf_filter_process (filter, &picture, &picture, 0), "cf_filter_to_tensor");
  cf_test_refused (
      cf_filter_to_tensor (filter, &(CfPicture){ 0 }, &array->tensor, NULL), "pictures[0].format");
  cf_test_ok (cf_filter_set (filter, "std", "<1,0,1>"));
  cf_test_refused (cf_filter_to_tensor (filter, &picture, &array->tensor, NULL), "std");
}
GST_END_TEST

static Suite *
tensors_suite (void)
{
  Suite *suite = suite_create ("library tensors");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (
      cases, tensors_match_the_reference_in_any_format_size_and_layout, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, wide_pictures_shrink_up_to_the_limit, 0, 8);
  tcase_add_test (cases, a_letterbox_is_centered_and_keeps_the_shown_proportions);
  tcase_add_loop_test (cases, hdr_is_mapped_as_the_converter_maps_it, 0, 2);
  tcase_add_loop_test (cases, copies_round_once_between_any_types_and_strides, 0, 25);
  tcase_add_test (cases, bad_tensors_are_named);
  return suite;
}

CF_TEST_MAIN (tensors)
