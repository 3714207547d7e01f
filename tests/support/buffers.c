#include "support/buffers.h"

#include "base/gstcfformat.h"
#include "support/launch.h"

#include <gst/check/gstcheck.h>

#define POISON 0xA5

static GQuark
poisoned_quark (void)
{
  return g_quark_from_static_string ("cf-test-poisoned");
}

typedef struct {
  int row_bytes, rows;
} Extent;

static Extent
plane_extent (const GstVideoInfo *info, guint plane)
{
  Extent extent = { 0 };

  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info); c++) {
    if (GST_VIDEO_INFO_COMP_PLANE (info, c) != plane)
      continue;
    extent.row_bytes = MAX (extent.row_bytes,
        GST_VIDEO_INFO_COMP_WIDTH (info, c) * GST_VIDEO_INFO_COMP_PSTRIDE (info, c));
    extent.rows = GST_VIDEO_INFO_COMP_HEIGHT (info, c);
  }
  return extent;
}

/* Of exactly this size, so that AddressSanitizer sees any overrun. */
static void
append_poison (GstBuffer *buffer, gsize size)
{
  gpointer data = memset (g_malloc (size), POISON, size);
  GstMemory *memory = gst_memory_new_wrapped (0, data, size, 0, size, data, g_free);

  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), poisoned_quark (), data, NULL);
  gst_buffer_append_memory (buffer, memory);
}

static void
lay_out (GstBuffer *buffer, const GstVideoInfo *info, CfTestLayout layout)
{
  int sample_bytes = GST_VIDEO_INFO_COMP_DEPTH (info, 0) > 8 ? 2 : 1;
  gsize offset[GST_VIDEO_MAX_PLANES] = { 0 }, size = 0;
  gint stride[GST_VIDEO_MAX_PLANES] = { 0 };

  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (info); plane++) {
    Extent extent = plane_extent (info, plane);

    stride[plane] = extent.row_bytes;
    if (layout == CF_TEST_LAYOUT_PADDED) {
      stride[plane] = GST_ROUND_UP_64 (extent.row_bytes + 1);
      extent.rows = GST_ROUND_UP_16 (info->height + 1) * extent.rows / info->height;
    } else if (layout == CF_TEST_LAYOUT_UNALIGNED) {
      stride[plane] = GST_ROUND_UP_4 (extent.row_bytes) + sample_bytes;
      size = GST_ROUND_UP_4 (size) + sample_bytes;
    } else if (layout == CF_TEST_LAYOUT_SPLIT) {
      stride[plane] = GST_ROUND_UP_16 (extent.row_bytes);
      append_poison (buffer, (gsize) stride[plane] * extent.rows);
    }
    offset[plane] = size;
    size += (gsize) stride[plane] * extent.rows;
  }
  if (layout != CF_TEST_LAYOUT_SPLIT)
    append_poison (buffer, size);
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (info),
      info->width, info->height, GST_VIDEO_INFO_N_PLANES (info), offset, stride);
}

/* Whether chroma has a row after a picture's last; see gst_cf_frame_describe_buffer(). */
static gboolean
has_field_row (const GstVideoInfo *info, GstBuffer *buffer)
{
  return gst_cf_frame_describe_buffer (info, buffer).plane[1].rows >
      gst_cf_frame_describe (info).plane[1].rows;
}

/* With the one before it in its field. */
static void
fill_field_row (const GstVideoInfo *info, GstBuffer *buffer)
{
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, info, buffer, GST_MAP_WRITE));
  for (guint plane = 1; plane < GST_VIDEO_INFO_N_PLANES (info); plane++) {
    Extent extent = plane_extent (info, plane);
    gssize stride = frame.info.stride[plane];
    guint8 *row = (guint8 *) frame.data[plane] + extent.rows * stride;

    memcpy (row, row - 2 * stride, extent.row_bytes);
  }
  gst_video_frame_unmap (&frame);
}

GstBuffer *
cf_test_buffer (const Picture *picture, CfTestLayout layout)
{
  GstBuffer *buffer = gst_buffer_new ();

  if (layout == CF_TEST_LAYOUT_DEFAULT || layout == CF_TEST_LAYOUT_READ_ONLY)
    append_poison (buffer, picture->info.size);
  else
    lay_out (buffer, &picture->info, layout);
  picture_write (picture, buffer);
  if (has_field_row (&picture->info, buffer))
    fill_field_row (&picture->info, buffer);
  if (layout == CF_TEST_LAYOUT_READ_ONLY)
    GST_MINI_OBJECT_FLAG_SET (gst_buffer_peek_memory (buffer, 0), GST_MEMORY_FLAG_READONLY);
  return cf_test_stamp (buffer, 0);
}

GstBuffer *
cf_test_move_to_offered_memory (GstHarness *harness, GstBuffer *buffer)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->srcpad);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, FALSE);
  g_autoptr (GstAllocator) allocator = NULL;
  GstMapInfo map;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  if (gst_query_get_n_allocation_params (query) > 0)
    gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);

  GstMemory *memory = gst_allocator_alloc (allocator, gst_buffer_get_size (buffer), NULL);
  fail_unless (gst_memory_map (memory, &map, GST_MAP_WRITE));
  gst_buffer_extract (buffer, 0, map.data, map.size);
  gst_memory_unmap (memory, &map);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), poisoned_quark (), memory, NULL);
  gst_buffer_replace_all_memory (buffer, memory);
  return buffer;
}

GstBuffer *
cf_test_stamp (GstBuffer *buffer, guint number)
{
  GST_BUFFER_PTS (buffer) = number * GST_SECOND / 30;
  GST_BUFFER_DURATION (buffer) = (number + 1) * GST_SECOND / 30 - GST_BUFFER_PTS (buffer);
  return buffer;
}

void
cf_test_assert_padding_intact (const GstVideoInfo *info, GstBuffer *buffer)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  g_autofree guint8 *bytes = NULL;
  gsize size;

  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);

    if (!gst_mini_object_get_qdata (GST_MINI_OBJECT (memory), poisoned_quark ()))
      return;
  }

  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), (gpointer *) &bytes, &size);
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (info); plane++) {
    Extent extent = plane_extent (info, plane);
    gsize offset = meta ? meta->offset[plane] : info->offset[plane];
    gsize stride = meta ? meta->stride[plane] : info->stride[plane];

    for (int y = 0; y < extent.rows + (plane > 0 && has_field_row (info, buffer)); y++)
      memset (bytes + offset + y * stride, POISON, extent.row_bytes);
  }
  for (gsize i = 0; i < size; i++) {
    if (bytes[i] != POISON)
      ck_abort_msg ("padding byte %" G_GSIZE_FORMAT " of %s %dx%d was written", i,
          info->finfo->name, info->width, info->height);
  }
}

static gboolean
have_same_rows (const GstVideoInfo *info, GstBuffer *a, GstBuffer *b)
{
  GstVideoFrame first, second;
  gboolean same = TRUE;

  fail_unless (gst_video_frame_map (&first, info, a, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&second, info, b, GST_MAP_READ));
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (info); plane++) {
    Extent extent = plane_extent (info, plane);

    for (gssize y = 0; same && y < extent.rows; y++)
      same =
          memcmp ((guint8 *) first.data[plane] + y * first.info.stride[plane],
              (guint8 *) second.data[plane] + y * second.info.stride[plane], extent.row_bytes) == 0;
  }
  gst_video_frame_unmap (&first);
  gst_video_frame_unmap (&second);
  return same;
}

void
cf_test_assert_same_samples (const GstVideoInfo *info, GstBuffer *actual, GstBuffer *expected)
{
  if (have_same_rows (info, actual, expected))
    return;

  /* Rows may hold bytes that are no samples. */
  g_autoptr (Picture) actual_picture = picture_new_from_buffer (info, actual);
  g_autoptr (Picture) expected_picture = picture_new_from_buffer (info, expected);
  picture_assert_close (actual_picture, expected_picture, 0);
}

Picture *
cf_test_filter (GstHarness *harness, const Picture *picture, CfTestLayout layout)
{
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (harness->srcpad);
  g_autoptr (GstCaps) wanted = gst_video_info_to_caps (&picture->info);
  GstBuffer *input = cf_test_buffer (picture, layout);
  g_autoptr (GstBuffer) original =
      layout == CF_TEST_LAYOUT_READ_ONLY ? gst_buffer_copy (input) : NULL;

  if (!current || !gst_caps_is_equal (current, wanted))
    cf_test_harness_set_info (harness, &picture->info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (
      harness, cf_test_stamp (input, gst_harness_buffers_received (harness)));
  GstVideoInfo info = cf_test_harness_output_info (harness);
  Picture *result = picture_new_from_buffer (&info, output);

  cf_test_assert_padding_intact (&info, output);
  if (original) {
    g_autoptr (GstBuffer) fresh = cf_test_buffer (picture, layout);
    GstMapInfo map;

    fail_unless (gst_buffer_map (fresh, &map, GST_MAP_READ));
    fail_if (gst_buffer_memcmp (original, 0, map.data, map.size), "read-only memory was written");
    gst_buffer_unmap (fresh, &map);
  }
  return result;
}

void
cf_test_add_subtitle (GstBuffer *buffer, GstVideoRectangle place)
{
  gsize size = (gsize) place.w * place.h * 4;
  g_autoptr (GstBuffer) pixels = gst_buffer_new_wrapped (g_malloc0 (size), size);

  gst_buffer_add_video_meta (pixels, 0, GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, place.w, place.h);

  g_autoptr (GstVideoOverlayRectangle) line =
      gst_video_overlay_rectangle_new_raw (pixels, place.x, place.y, place.w, place.h, 0);
  g_autoptr (GstVideoOverlayComposition) subtitle = gst_video_overlay_composition_new (line);

  gst_buffer_add_video_overlay_composition_meta (buffer, subtitle);
}
