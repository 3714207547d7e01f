#include "support/library.h"

#include "image/formats.h"
#include "library/private.h"
#include "support/buffers.h"
#include "support/suite.h"

CfContext *
cf_test_context_open (void)
{
  const char *settings[] = { cf_test_backend () == CF_TEST_CPU ? "backend=cpu" : "backend=cuda",
    NULL };
  CfContext *context = cf_context_open (settings, NULL);

  fail_unless (context, "%s", cf_error_message ());
  return context;
}

CfFilter *
cf_test_filter_open (CfContext *context, const char *kind, const char *settings)
{
  g_auto (GStrv) words = g_strsplit_set (settings, " =", -1);
  CfFilter *filter = cf_filter_open (context, kind);

  fail_unless (filter, "%s", cf_error_message ());
  for (int i = 0; words[i]; i += 2)
    cf_test_ok (cf_filter_set (filter, words[i], words[i + 1]));
  return filter;
}

double
cf_test_filter_get (CfFilter *filter, const char *name)
{
  double number;

  fail_unless (cf_filter_get (filter, name, &number, 1) == 1, "%s", cf_error_message ());
  return number;
}

static CfPicture
describe (const GstVideoInfo *info)
{
  static const CfChromaSite sites[2][2] = { { CF_SITE_CENTER, CF_SITE_LEFT },
    { CF_SITE_TOP, CF_SITE_TOP_LEFT } };
  const GstVideoColorimetry *color = &info->colorimetry;
  CfPicture picture = {
    .format = 1,
    .width = info->width,
    .height = info->height,
    .color = { (int) gst_video_color_matrix_to_iso (color->matrix),
        (int) gst_video_transfer_function_to_iso (color->transfer),
        (int) gst_video_color_primaries_to_iso (color->primaries),
        color->range == GST_VIDEO_COLOR_RANGE_0_255 ? CF_RANGE_FULL : CF_RANGE_LIMITED,
        sites[(info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0]
             [(info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0] },
    .aspect_n = info->par_n,
    .aspect_d = info->par_d,
  };

  while (!g_str_equal (cf_pixel_format_name (picture.format), GST_VIDEO_INFO_NAME (info)))
    picture.format++;
  return picture;
}

static void
copy_bytes (const CfTestPicture *self, guint8 *to, const guint8 *from)
{
  CfDevice *device = self->context->device;
  CfCopy copy = { to, from, .row_bytes = gst_buffer_get_size (self->buffer), .rows = 1 };

  if (self->place == CF_TEST_ON_DEVICE)
    fail_unless (device->ops->copy (device, self->picture.stream, &copy, NULL));
  else
    memcpy (to, from, copy.row_bytes);
}

CfTestPicture *
cf_test_picture_new (
    CfContext *context, const GstVideoInfo *info, GstBuffer *buffer, CfTestPlace place)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  CfTestPicture *self = g_new (CfTestPicture, 1);
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_READ));
  *self = (CfTestPicture){ describe (info), context, *info, buffer, place,
    place == CF_TEST_PAGEABLE ? g_malloc (map.size)
                              : cf_memory_alloc (context, map.size, place == CF_TEST_ON_DEVICE) };
  self->picture.is_on_device = place == CF_TEST_ON_DEVICE;
  self->picture.stream = place == CF_TEST_ON_DEVICE ? cf_stream_open (context) : NULL;
  for (guint p = 0; p < GST_VIDEO_INFO_N_PLANES (info); p++) {
    self->picture.data[p] = self->memory + (meta ? meta->offset : info->offset)[p];
    self->picture.stride[p] = (meta ? meta->stride : info->stride)[p];
  }
  copy_bytes (self, self->memory, map.data);
  gst_buffer_unmap (buffer, &map);
  return self;
}

GstBuffer *
cf_test_picture_fetch (CfTestPicture *picture)
{
  GstMapInfo map;

  fail_unless (gst_buffer_map (picture->buffer, &map, GST_MAP_WRITE));
  copy_bytes (picture, map.data, picture->memory);
  gst_buffer_unmap (picture->buffer, &map);
  cf_test_assert_padding_intact (&picture->info, picture->buffer);
  return picture->buffer;
}

void
cf_test_picture_free (CfTestPicture *picture)
{
  cf_stream_close (picture->context, picture->picture.stream);
  if (picture->place == CF_TEST_PAGEABLE)
    g_free (picture->memory);
  else
    cf_memory_free (picture->context, picture->memory);
  gst_buffer_unref (picture->buffer);
  g_free (picture);
}
