#include "ops/tensor/tensor-filter.h"

#include "image/formats.h"

typedef struct {
  gboolean letterbox;
  guint background;
  CfNumbers mean, deviation;
} Settings;

static const CfNumbers zeros = { 3 }, ones = { 3, { 1, 1, 1 } };

#define CF_SETTINGS Settings
static const CfSetting table[] = {
  CF_BOOLEAN (letterbox, "letterbox", "Letterbox",
      "Keep the picture's proportions between borders, instead of stretching it", TRUE),
  CF_UNSIGNED (background, "background", "Background",
      "Colour of the borders as 0xAARRGGBB, of which alpha is ignored", 0, G_MAXUINT32, 0xff727272),
  CF_LIST (mean, "mean", "Mean",
      "Taken from R, G and B, which run from 0 to 1: one number or three", .if_empty = &zeros),
  CF_LIST (deviation, "std", "Standard deviation",
      "What R, G and B are then divided by: one number or three", .if_empty = &ones),
  { { 0 } },
};

static double
for_channel (const CfNumbers *given, const CfNumbers *usual, int channel)
{
  return (given->count ? given : usual)->value[given->count == 1 ? 0 : channel];
}

static gboolean
normalize (const Settings *settings, CfTensorFillJob *job, GError **error)
{
  gboolean suits = settings->mean.count != 2 && settings->mean.count <= 3 &&
      settings->deviation.count != 2 && settings->deviation.count <= 3;

  for (int c = 0; suits && c < 3; c++) {
    double gain = 1 / for_channel (&settings->deviation, &ones, c);

    job->gain[c] = (float) gain;
    job->offset[c] = (float) (-gain * for_channel (&settings->mean, &zeros, c));
    job->border[c] =
        cf_tensor_normalize (job, c, (float) (settings->background >> (16 - 8 * c) & 0xff) / 255);
    suits = isfinite (job->gain[c]) && isfinite (job->offset[c]);
  }
  if (!suits)
    g_set_error (
        error, CF_ERROR, CF_ERROR_INPUT, "mean and std are one number or three, and std is not 0");
  return suits;
}

static CfRect
place_picture (const Settings *settings, CfShape shape, int width, int height)
{
  double shown_width = shape.width * cf_shape_pixel_aspect (shape);
  double scale = MIN (width / shown_width, (double) height / shape.height);
  CfRect picture = { 0, 0, width, height };

  if (settings->letterbox) {
    picture.width = CLAMP ((int) lround (shown_width * scale), 1, width);
    picture.height = CLAMP ((int) lround (shape.height * scale), 1, height);
    picture.x = (width - picture.width) / 2;
    picture.y = (height - picture.height) / 2;
  }
  return picture;
}

static CfTensorAxis
describe_axis (int from, int to, int shift, bool is_cosited)
{
  double scale = (double) from / to, spacing = 1 << shift;
  double first_sample = is_cosited ? 0.5 : spacing / 2;

  return (CfTensorAxis){ (float) ((scale / 2 - first_sample) / spacing), (float) (scale / spacing),
    (float) MAX (scale / spacing, 1), cf_shift_up (from, shift) };
}

gboolean
cf_tensor_plan_fill (const void *settings, const CfFrame *src, CfShape shape, const CfTensor *dst,
    CfTensorFillJob *job, GError **error)
{
  const CfFormat *format = &src->format;
  CfRect picture =
      place_picture (settings, shape, dst->shape[CF_AXIS_COLUMN], dst->shape[CF_AXIS_ROW]);
  CfFormat result = cf_pixel_format_describe (CF_FORMAT_RGB);

  if (src->width > picture.width * CF_TENSOR_MAX_SHRINKING) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "a width of %d cannot shrink to %d: the limit is %d times", src->width, picture.width,
        CF_TENSOR_MAX_SHRINKING);
    return FALSE;
  }
  /* Networks are trained on SDR pictures as they are stored. */
  if (cf_transfer_is_hdr (format->transfer)) {
    result.transfer = CF_TRANSFER_SDR;
    result.primaries = CF_PRIMARIES_BT709;
  }
  *job = (CfTensorFillJob){
    .src = *src,
    .dst = *dst,
    .picture = picture,
    .x = { describe_axis (src->width, picture.width, 0, false),
        describe_axis (src->width, picture.width, format->x_shift, format->x_cosited) },
    .y = { describe_axis (src->height, picture.height, 0, false),
        describe_axis (src->height, picture.height, format->y_shift, format->y_cosited) },
    .to_rgb = cf_format_to_rgb (format),
    .map = cf_color_map (format, &result),
  };
  return normalize (settings, job, error);
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
      "a filter of the kind tensor is run by cf_filter_to_tensor()");
  return FALSE;
}

const CfFilterClass cf_tensor_class = { "tensor", table, sizeof (Settings), .plan = plan };
