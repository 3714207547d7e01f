#include "ops/color/color-filter.h"

#include "ops/color/color.h"

#define MATRIX_NUMBERS 12

typedef enum {
  LUMA_WEIGHTS_AUTO,
  LUMA_WEIGHTS_BT601,
  LUMA_WEIGHTS_BT709,
} LumaWeights;

typedef struct {
  double saturation, gain[3];
  LumaWeights luma_weights;
  CfNumbers matrix;
} Settings;

static const CfChoice luma_weights[] = {
  [LUMA_WEIGHTS_AUTO] = { "auto", "Those of the caps; BT.709 for RGB" },
  [LUMA_WEIGHTS_BT601] = { "bt601", "BT.601: 0.299, 0.587, 0.114" },
  [LUMA_WEIGHTS_BT709] = { "bt709", "BT.709: 0.2126, 0.7152, 0.0722" },
  { 0 },
};

static const CfNumbers identity = { MATRIX_NUMBERS, { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0 } };

#define CF_SETTINGS Settings
static const CfSetting table[] = {
  CF_NUMBER (
      saturation, "saturation", "Saturation", "Factor on saturation; 0 is grayscale", 0, 16, 1),
  CF_CHOICE (luma_weights, "luma-weights", "Luma weights", "How red, green and blue mix into gray",
      "GstCudaColorLumaWeights", luma_weights, LUMA_WEIGHTS_AUTO, .changes = CF_CHANGES_PLAYING),
  CF_NUMBER (gain[0], "red-gain", "Red gain", "Factor on red, applied after saturation", 0, 16, 1),
  CF_NUMBER (
      gain[1], "green-gain", "Green gain", "Factor on green, applied after saturation", 0, 16, 1),
  CF_NUMBER (
      gain[2], "blue-gain", "Blue gain", "Factor on blue, applied after saturation", 0, 16, 1),
  CF_LIST (matrix, "matrix", "Matrix",
      "Applied last, to RGB from 0 to 1: three rows of three factors and an offset, such as "
      "<<1,0,0,0>,<0,1,0,0>,<0,0,1,0>>; empty for none",
      .columns = 4, .if_empty = &identity),
  { { 0 } },
};

static gboolean
has_valid_matrix (const Settings *settings)
{
  gboolean is_valid = settings->matrix.count == 0 || settings->matrix.count == MATRIX_NUMBERS;

  for (int i = 0; is_valid && i < settings->matrix.count; i++)
    is_valid = isfinite ((float) settings->matrix.value[i]);
  return is_valid;
}

static CfMatrix
fold (const Settings *settings, float kr, float kb)
{
  const CfNumbers *numbers = settings->matrix.count ? &settings->matrix : &identity;
  CfColorSettings color = { settings->saturation,
    { settings->gain[0], settings->gain[1], settings->gain[2] } };

  for (int i = 0; i < MATRIX_NUMBERS; i++)
    color.matrix.m[i / 4][i % 4] = (float) numbers->value[i];
  return cf_color_fold (&color, kr, kb);
}

static CfMatrix
rgb_matrix (const CfWork *work)
{
  const Settings *settings = work->settings;
  const float weights[][2] = {
    [LUMA_WEIGHTS_AUTO] = { work->src.format.kr, work->src.format.kb },
    [LUMA_WEIGHTS_BT601] = { 0.299f, 0.114f },
    [LUMA_WEIGHTS_BT709] = { 0.2126f, 0.0722f },
  };
  const float *chosen = weights[settings->luma_weights];

  return fold (settings, chosen[0], chosen[1]);
}

static CfAdds
adds (const void *settings)
{
  return cf_matrix_is_identity (fold (settings, 0.2126f, 0.0722f)) ? 0 : CF_ADDS_COLOR;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  if (!has_valid_matrix (work->settings)) {
    g_set_error (
        error, CF_ERROR, CF_ERROR_INPUT, "The matrix must be three rows of four finite numbers.");
    return FALSE;
  }
  work->access = cf_matrix_is_identity (rgb_matrix (work)) ? CF_ACCESS_NONE : CF_ACCESS_REWRITE;
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  CfColorJob job = cf_color_job (&work->src, &work->dst, rgb_matrix (work));

  return cf_work_run (work, &cf_color_operation, &job);
}

const CfFilterClass cf_color_filter_class = {
  .name = "color",
  .settings = table,
  .settings_size = sizeof (Settings),
  .plan = plan,
  .process = process,
  .adds = adds,
};
