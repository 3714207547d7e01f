/* Turns callers' pictures into the engine's frames. */
#include "image/formats.h"
#include "library/private.h"

#define UNSPECIFIED 2 /* in H.273 */
#define MATRIX_BT709 1
#define MATRIX_BT601 6
#define PRIMARIES_BT709 1
#define STANDARD_DEFINITION_ROWS 576

/* These tables go by the code points of H.273. */
static const float luma_weights[][2] = {
  [1] = { 0.2126f, 0.0722f },
  [4] = { 0.3f, 0.11f },
  [5] = { 0.299f, 0.114f },
  [6] = { 0.299f, 0.114f },
  [7] = { 0.212f, 0.087f },
  [9] = { 0.2627f, 0.0593f },
  [10] = { 0.2627f, 0.0593f },
};

static const CfTransfer transfers[] = {
  [1] = CF_TRANSFER_SDR,
  [4] = CF_TRANSFER_GAMMA_22,
  [5] = CF_TRANSFER_GAMMA_28,
  [6] = CF_TRANSFER_SDR,
  [7] = CF_TRANSFER_SDR,
  [8] = CF_TRANSFER_LINEAR,
  [9] = CF_TRANSFER_LOG_100,
  [10] = CF_TRANSFER_LOG_316,
  [11] = CF_TRANSFER_SDR,
  [12] = CF_TRANSFER_SDR,
  [13] = CF_TRANSFER_SDR,
  [14] = CF_TRANSFER_SDR,
  [15] = CF_TRANSFER_SDR,
  [16] = CF_TRANSFER_PQ,
  [18] = CF_TRANSFER_HLG,
};

/* clang-format off */
#define D65 { 0.31271f, 0.32902f }
#define ILLUMINANT_C { 0.31006f, 0.31616f }
/* clang-format on */

static const CfPrimaries primaries[] = {
  [1] = { { 0.64f, 0.33f }, { 0.3f, 0.6f }, { 0.15f, 0.06f }, D65 },
  [4] = { { 0.67f, 0.33f }, { 0.21f, 0.71f }, { 0.14f, 0.08f }, ILLUMINANT_C },
  [5] = { { 0.64f, 0.33f }, { 0.29f, 0.6f }, { 0.15f, 0.06f }, D65 },
  [6] = { { 0.63f, 0.34f }, { 0.31f, 0.595f }, { 0.155f, 0.07f }, D65 },
  [7] = { { 0.63f, 0.34f }, { 0.31f, 0.595f }, { 0.155f, 0.07f }, D65 },
  [8] = { { 0.681f, 0.319f }, { 0.243f, 0.692f }, { 0.145f, 0.049f }, ILLUMINANT_C },
  [9] = { { 0.708f, 0.292f }, { 0.17f, 0.797f }, { 0.131f, 0.046f }, D65 },
  [11] = { { 0.68f, 0.32f }, { 0.265f, 0.69f }, { 0.15f, 0.06f }, { 0.314f, 0.351f } },
  [12] = { { 0.68f, 0.32f }, { 0.265f, 0.69f }, { 0.15f, 0.06f }, D65 },
  [22] = { { 0.63f, 0.34f }, { 0.295f, 0.605f }, { 0.155f, 0.077f }, D65 },
};

#define HAS_ENTRY(table, code) ((guint) (code) < G_N_ELEMENTS (table))

CfColor
cf_picture_spell_out_color (const CfPicture *picture)
{
  CfModel model = cf_pixel_format_describe (picture->format).model;
  gboolean is_large = picture->height > STANDARD_DEFINITION_ROWS;
  CfColor color = picture->color;

  if (model != CF_MODEL_RGB && (color.matrix == 0 || color.matrix == UNSPECIFIED))
    color.matrix = model == CF_MODEL_YUV && is_large ? MATRIX_BT709 : MATRIX_BT601;
  if (color.range == CF_RANGE_USUAL)
    color.range = model == CF_MODEL_YUV ? CF_RANGE_LIMITED : CF_RANGE_FULL;
  if (color.site == CF_SITE_USUAL && model == CF_MODEL_YUV)
    color.site = is_large ? CF_SITE_LEFT : CF_SITE_CENTER;
  return color;
}

static gboolean
describe_color (CfFormat *format, CfColor color, const char *name, GError **error)
{
  if ((guint) color.range > CF_RANGE_FULL)
    return cf_refuse (error, "%s.color.range is %d, which is no CfColorRange", name, color.range);
  if ((guint) color.site > CF_SITE_TOP)
    return cf_refuse (error, "%s.color.site is %d, which is no CfChromaSite", name, color.site);
  if (format->model != CF_MODEL_RGB) {
    if (!HAS_ENTRY (luma_weights, color.matrix) || luma_weights[color.matrix][0] == 0)
      return cf_refuse (error, "%s.color.matrix is %d, which is not supported", name, color.matrix);
    format->kr = luma_weights[color.matrix][0];
    format->kb = luma_weights[color.matrix][1];
  }
  format->full_range = color.range == CF_RANGE_FULL;
  format->x_cosited = color.site == CF_SITE_LEFT || color.site == CF_SITE_TOP_LEFT;
  format->y_cosited = color.site == CF_SITE_TOP || color.site == CF_SITE_TOP_LEFT;
  if (HAS_ENTRY (transfers, color.transfer))
    format->transfer = transfers[color.transfer];
  if (HAS_ENTRY (primaries, color.primaries))
    format->primaries = primaries[color.primaries];
  return TRUE;
}

void
cf_format_take_for_sdr (CfFormat *format, const CfFormat *other)
{
  if (format->transfer != CF_TRANSFER_UNKNOWN ||
      (other->transfer != CF_TRANSFER_PQ && other->transfer != CF_TRANSFER_HLG))
    return;
  format->transfer = CF_TRANSFER_SDR;
  if (format->primaries.white[0] == 0)
    format->primaries = primaries[PRIMARIES_BT709];
}

static gboolean
find_planes (
    const CfPicture *picture, const char *name, CfContext *context, CfFrame *frame, GError **error)
{
  for (int p = 0; p < frame->format.n_planes; p++) {
    CfPlane *plane = &frame->plane[p];
    int given = cf_pixel_format_plane (picture->format, p);
    size_t stride = picture->stride[given];

    if (!(plane->data = picture->data[given]))
      return cf_refuse (error, "%s.data[%d] is NULL", name, given);
    if (stride < (size_t) plane->row_bytes || stride > G_MAXINT)
      return cf_refuse (error, "%s.stride[%d] is %zd, but must be from %d to %d", name, given,
          (gssize) stride, plane->row_bytes, G_MAXINT);
    if (((guintptr) plane->data | stride) % frame->format.sample_bytes != 0)
      return cf_refuse (
          error, "%s.data[%d] and its stride must be even for 16-bit samples", name, given);
    if (picture->is_on_device && !cf_context_reaches (context, plane->data))
      return cf_refuse (error,
          "%s.is_on_device is set, but data[%d] is not memory of the context's device (%s)", name,
          given, context->device->name);
    plane->stride = (ptrdiff_t) stride;
  }
  return TRUE;
}

gboolean
cf_picture_check (const CfPicture *picture, const char *name, CfContext *context,
    CfCheckedPicture *checked, GError **error)
{
  if (picture->format < 1 || picture->format > CF_LAST_FORMAT)
    return cf_refuse (error, "%s.format is %d, which is no CfPixelFormat", name, picture->format);
  if (MIN (picture->width, picture->height) < 1 ||
      MAX (picture->width, picture->height) > CF_MAX_SIZE)
    return cf_refuse (error, "%s is %dx%d, but width and height must be from 1 to %d", name,
        picture->width, picture->height, CF_MAX_SIZE);
  if (MIN (picture->aspect_n, picture->aspect_d) < 0)
    return cf_refuse (error, "%s.aspect_n and aspect_d must not be negative", name);

  CfFormat format = cf_pixel_format_describe (picture->format);
  gboolean has_aspect = picture->aspect_n > 0 && picture->aspect_d > 0;

  format.interlaced = picture->is_interlaced;
  if (!describe_color (&format, cf_picture_spell_out_color (picture), name, error))
    return FALSE;
  *checked = (CfCheckedPicture){
    cf_frame_describe (&format, picture->width, picture->height),
    { picture->width, picture->height, has_aspect ? picture->aspect_n : 1,
        has_aspect ? picture->aspect_d : 1 },
  };
  if (!context)
    return TRUE;
  checked->is_reachable = picture->is_on_device || !context->device->is_remote;
  checked->stream = cf_context_find_stream (context, picture->is_on_device, picture->stream);
  return find_planes (picture, name, context, &checked->frame, error);
}

size_t
cf_picture_lay_out (CfPicture *picture, void *memory)
{
  CF_RETURN_IF_NULL (picture, 0);

  CfCheckedPicture checked = { 0 };
  GError *error = NULL;

  if (!cf_picture_check (picture, "picture", NULL, &checked, &error)) {
    cf_status_take (error);
    return 0;
  }

  size_t size = cf_frame_lay_out (&checked.frame, memory);
  for (int p = 0; p < CF_MAX_PLANES; p++) {
    int given = p < checked.frame.format.n_planes ? cf_pixel_format_plane (picture->format, p) : p;

    picture->data[given] = checked.frame.plane[p].data;
    picture->stride[given] = (size_t) checked.frame.plane[p].stride;
  }
  return size;
}
