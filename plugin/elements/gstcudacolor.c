/**
 * SECTION:element-cudacolor
 * @title: cudacolor
 *
 * Changes saturation and the gain of each channel, and applies an RGB matrix, in one pass. With
 * its defaults it only converts, to the format that downstream asks for.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! cudacolor saturation=0 red-gain=1.2 blue-gain=0.8 ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "elements/gstcfnumbers.h"
#include "ops/color/color.h"

typedef enum {
  LUMA_WEIGHTS_AUTO,
  LUMA_WEIGHTS_BT601,
  LUMA_WEIGHTS_BT709,
} LumaWeights;

typedef struct {
  GstCfSettings base;
  CfColorSettings color;
  LumaWeights luma_weights;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)
#define PROP_MATRIX GST_CF_SETTING_ID (SETTING (color.matrix))

#define GST_TYPE_CUDA_COLOR (gst_cuda_color_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaColor, gst_cuda_color, GST, CUDA_COLOR, GstCfFilter)

struct _GstCudaColor {
  GstCfFilter parent;
};

G_DEFINE_TYPE (GstCudaColor, gst_cuda_color, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cudacolor, "cudacolor", GST_RANK_NONE, GST_TYPE_CUDA_COLOR)

/* Three rows or twelve numbers, or none for the identity. Anything else is not finite. */
static CfMatrix
matrix_from_value (const GValue *value)
{
  double numbers[12];
  guint rows = gst_value_array_get_size (value);
  gboolean fits = gst_cf_numbers_from_value (numbers, 12, value) == 12 && (rows == 3 || rows == 12);
  CfMatrix matrix = CF_MATRIX_IDENTITY;

  for (int i = 0; rows > 0 && i < 12; i++)
    matrix.m[i / 4][i % 4] = fits ? (float) numbers[i] : NAN;
  return matrix;
}

static gboolean
is_finite (const CfMatrix *matrix)
{
  for (int i = 0; i < 12; i++) {
    if (!isfinite (matrix->m[i / 4][i % 4]))
      return FALSE;
  }
  return TRUE;
}

static CfMatrix
rgb_matrix (const GstCfWork *work)
{
  const Settings *settings = work->settings;
  const float weights[][2] = {
    [LUMA_WEIGHTS_AUTO] = { work->src.format.kr, work->src.format.kb },
    [LUMA_WEIGHTS_BT601] = { 0.299f, 0.114f },
    [LUMA_WEIGHTS_BT709] = { 0.2126f, 0.0722f },
  };
  const float *chosen = weights[settings->luma_weights];

  return cf_color_fold (&settings->color, chosen[0], chosen[1]);
}

static GstCfAdds
gst_cuda_color_adds (GstCfFilter *filter, const void *settings)
{
  const Settings *own = settings;

  return cf_matrix_is_identity (cf_color_fold (&own->color, 0.2126f, 0.0722f)) ? 0
                                                                               : GST_CF_ADDS_COLOR;
}

static GstFlowReturn
gst_cuda_color_plan (GstCfFilter *filter, GstCfWork *work)
{
  const Settings *settings = work->settings;

  if (!is_finite (&settings->color.matrix)) {
    GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS,
        ("The matrix must be three rows of four finite numbers."), (NULL));
    return GST_FLOW_ERROR;
  }
  work->access =
      cf_matrix_is_identity (rgb_matrix (work)) ? GST_CF_ACCESS_NONE : GST_CF_ACCESS_REWRITE;
  return GST_FLOW_OK;
}

static gboolean
gst_cuda_color_process (GstCfFilter *filter, GstCfWork *work)
{
  CfColorJob job = cf_color_job (&work->src, &work->dst, rgb_matrix (work));

  return gst_cf_work_run (work, &cf_color_operation, &job);
}

static void
gst_cuda_color_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  Settings *settings = gst_cf_filter_get_settings (GST_CF_FILTER (object));

  if (id != PROP_MATRIX) {
    gst_cf_settings_set (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (object);
  settings->color.matrix = matrix_from_value (value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_cuda_color_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const Settings *settings = gst_cf_filter_get_settings (GST_CF_FILTER (object));
  double numbers[12];

  if (id != PROP_MATRIX) {
    gst_cf_settings_get (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (object);
  for (int i = 0; i < 12; i++)
    numbers[i] = settings->color.matrix.m[i / 4][i % 4];
  GST_OBJECT_UNLOCK (object);
  gst_cf_numbers_to_rows (value, numbers, 3, 4);
}

static GParamSpec *
factor_param (const gchar *name, const gchar *nick, const gchar *blurb)
{
  return g_param_spec_double (name, nick, blurb, 0, 16, 1, GST_CF_PARAM_ANIMATED);
}

static void
gst_cuda_color_class_init (GstCudaColorClass *klass)
{
  static const GEnumValue luma_weights[] = {
    { LUMA_WEIGHTS_AUTO, "Those of the caps; BT.709 for RGB", "auto" },
    { LUMA_WEIGHTS_BT601, "BT.601: 0.299, 0.587, 0.114", "bt601" },
    { LUMA_WEIGHTS_BT709, "BT.709: 0.2126, 0.7152, 0.0722", "bt709" },
    { 0 },
  };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  G_OBJECT_CLASS (klass)->set_property = gst_cuda_color_set_property;
  G_OBJECT_CLASS (klass)->get_property = gst_cuda_color_get_property;
  filter_class->settings_size = sizeof (Settings);
  filter_class->adds = gst_cuda_color_adds;
  filter_class->plan = gst_cuda_color_plan;
  filter_class->process = gst_cuda_color_process;

  gst_cf_settings_install (klass, SETTING (color.saturation),
      factor_param ("saturation", "Saturation", "Factor on saturation; 0 is grayscale"));
  gst_cf_settings_install (klass, SETTING (luma_weights),
      g_param_spec_enum ("luma-weights", "Luma weights", "How red, green and blue mix into gray",
          gst_cf_enum_type ("GstCudaColorLumaWeights", luma_weights), LUMA_WEIGHTS_AUTO,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (color.gain[0]),
      factor_param ("red-gain", "Red gain", "Factor on red, applied after saturation"));
  gst_cf_settings_install (klass, SETTING (color.gain[1]),
      factor_param ("green-gain", "Green gain", "Factor on green, applied after saturation"));
  gst_cf_settings_install (klass, SETTING (color.gain[2]),
      factor_param ("blue-gain", "Blue gain", "Factor on blue, applied after saturation"));
  gst_cf_settings_install (klass, SETTING (color.matrix),
      gst_param_spec_array ("matrix", "Matrix",
          "Applied last, to RGB from 0 to 1: three rows of three factors and an offset, such as "
          "<<1,0,0,0>,<0,1,0,0>,<0,0,1,0>>; empty for none",
          NULL, GST_CF_PARAM_PLAYING));

  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA colour",
      "Filter/Effect/Video", "Changes saturation, tint and format, on the GPU or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_color_init (GstCudaColor *self)
{
}
