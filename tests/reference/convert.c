#include "reference/convert.h"

#include <math.h>

#define SDR_WHITE_NITS 203.0
#define KNEE 0.8

/* ITU-R BT.2100 */
#define PQ_M1 (2610.0 / 16384)
#define PQ_M2 (2523.0 / 4096 * 128)
#define PQ_C1 (3424.0 / 4096)
#define PQ_C2 (2413.0 / 4096 * 32)
#define PQ_C3 (2392.0 / 4096 * 32)
#define HLG_NITS 1000.0
#define HLG_GAMMA 1.2

#define PQ GST_VIDEO_TRANSFER_SMPTE2084
#define HLG GST_VIDEO_TRANSFER_ARIB_STD_B67

static GstVideoTransferFunction
find_curve (GstVideoTransferFunction transfer, GstVideoTransferFunction if_unknown)
{
  switch (transfer ? transfer : if_unknown) {
    case GST_VIDEO_TRANSFER_UNKNOWN:
    case GST_VIDEO_TRANSFER_BT601:
    case GST_VIDEO_TRANSFER_BT709:
    case GST_VIDEO_TRANSFER_BT2020_10:
    case GST_VIDEO_TRANSFER_BT2020_12:
    case GST_VIDEO_TRANSFER_SMPTE240M:
      return GST_VIDEO_TRANSFER_SRGB;
    default:
      return transfer ? transfer : if_unknown;
  }
}

static double
luminance (const double rgb[3])
{
  return MAX (0.2627 * rgb[0] + 0.678 * rgb[1] + 0.0593 * rgb[2], 1e-30);
}

static void
to_nits (GstVideoTransferFunction curve, double rgb[3])
{
  for (int c = 0; c < 3; c++) {
    double value = CLAMP (rgb[c], 0, 1), root = pow (value, 1 / PQ_M2);

    rgb[c] = curve == PQ ? pow (MAX (root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root), 1 / PQ_M1)
                         : gst_video_transfer_function_decode (curve, value);
  }

  double peak = curve == PQ ? 10000
      : curve == HLG        ? HLG_NITS * pow (luminance (rgb), HLG_GAMMA - 1)
                            : SDR_WHITE_NITS;
  for (int c = 0; c < 3; c++)
    rgb[c] *= peak;
}

static void
from_nits (GstVideoTransferFunction curve, double rgb[3])
{
  double peak = curve == PQ ? 10000 : curve == HLG ? HLG_NITS : SDR_WHITE_NITS;

  for (int c = 0; c < 3; c++)
    rgb[c] = CLAMP (rgb[c] / peak, 0, 1);

  double gain = curve == HLG ? pow (luminance (rgb), 1 / HLG_GAMMA - 1) : 1;
  for (int c = 0; c < 3; c++) {
    double root = pow (rgb[c], PQ_M1);

    rgb[c] = curve == PQ ? pow ((PQ_C1 + PQ_C2 * root) / (1 + PQ_C3 * root), PQ_M2)
                         : gst_video_transfer_function_encode (curve, MIN (rgb[c] * gain, 1));
  }
}

static double
highlight_gain (double nits)
{
  double light = nits / SDR_WHITE_NITS, excess = (light - KNEE) / (1 - KNEE);

  return excess > 0 ? (KNEE + (1 - KNEE) * excess / (1 + excess)) / light : 1;
}

static double
determinant (const double a[3], const double b[3], const double c[3])
{
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
      a[2] * (b[0] * c[1] - b[1] * c[0]);
}

/* How much of each of three lights makes @light, by Cramer's rule. */
static void
solve (double lights[3][3], const double light[3], double amounts[3])
{
  for (int c = 0; c < 3; c++)
    amounts[c] = determinant (light, lights[(c + 1) % 3], lights[(c + 2) % 3]) /
        determinant (lights[0], lights[1], lights[2]);
}

/* Each primary as the response of Bradford's cones, where white gives 1 in each. */
static void
find_responses (GstVideoColorPrimaries primaries, double responses[3][3])
{
  static const double cones[3][3] = { { 0.8951, 0.2664, -0.1614 }, { -0.7502, 1.7135, 0.0367 },
    { 0.0389, -0.0685, 1.0296 } };
  const GstVideoColorPrimariesInfo *p = gst_video_color_primaries_get_info (primaries);
  const double xy[4][2] = { { p->Rx, p->Ry }, { p->Gx, p->Gy }, { p->Bx, p->By },
    { p->Wx, p->Wy } };
  double seen[4][3], amounts[3];

  for (int i = 0; i < 12; i++) {
    const double *cone = cones[i % 3], *at = xy[i / 3];

    seen[i / 3][i % 3] = cone[0] * at[0] + cone[1] * at[1] + cone[2] * (1 - at[0] - at[1]);
  }
  solve (seen, seen[3], amounts);
  for (int i = 0; i < 9; i++)
    responses[i / 3][i % 3] = seen[i / 3][i % 3] * amounts[i / 3] / seen[3][i % 3];
}

static gboolean
changes_primaries (const GstVideoColorimetry *from, const GstVideoColorimetry *to)
{
  return from->primaries && to->primaries && from->primaries != to->primaries;
}

static gboolean
changes_light (const GstVideoColorimetry *from, const GstVideoColorimetry *to)
{
  return changes_primaries (from, to) ||
      (from->transfer && to->transfer &&
          find_curve (from->transfer, 0) != find_curve (to->transfer, 0));
}

void
convert_reference_rgb (
    const GstVideoColorimetry *from, const GstVideoColorimetry *to, double rgb[3])
{
  GstVideoTransferFunction before = find_curve (from->transfer, to->transfer);
  GstVideoTransferFunction after = find_curve (to->transfer, from->transfer);

  if (!changes_light (from, to))
    return;
  to_nits (before, rgb);
  if (changes_primaries (from, to)) {
    double old[3][3], new[3][3], seen[3];

    find_responses (from->primaries, old);
    find_responses (to->primaries, new);
    for (int c = 0; c < 3; c++)
      seen[c] = rgb[0] * old[0][c] + rgb[1] * old[1][c] + rgb[2] * old[2][c];
    solve (new, seen, rgb);
  }

  double peak = fmax (rgb[0], fmax (rgb[1], rgb[2]));
  if ((before == PQ || before == HLG) && after != PQ && after != HLG) {
    for (int c = 0; c < 3; c++)
      rgb[c] *= highlight_gain (peak);
  }
  from_nits (after, rgb);
}

/* The samples of a component along one axis. */
typedef struct {
  int count, spacing;
  double start; /* the first one's place, in pixels */
} Axis;

typedef struct {
  Axis x, y;
  int fields;
} Lattice;

static Lattice
find_lattice (const Picture *picture, int c, int fields)
{
  const GstVideoInfo *info = &picture->info;
  int across = 1 << info->finfo->w_sub[c], down = 1 << info->finfo->h_sub[c];

  return (
      Lattice){ { picture->width[c], across,
                    info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 0 : (across - 1) / 2.0 },
    { picture->height[c], down,
        info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 0 : (down - 1) / 2.0 },
    fields };
}

/* How much of sample @to is covered by sample @from, if each is as long as its spacing, but @to no
 * shorter than @from. In a field, all are twice as long. */
static double
overlap (Axis source, int from, Axis target, int to, int fields)
{
  double length = source.spacing * fields, window = MAX (source.spacing, target.spacing) * fields;
  double distance =
      fabs (source.start + from * source.spacing - target.start - to * target.spacing);

  return CLAMP ((length + window) / 2 - distance, 0, length) / window;
}

/* Beyond the edge, a field's last sample repeats. */
static int
keep_inside (int index, int count, int fields)
{
  while (index < 0)
    index += fields;
  while (index >= count)
    index -= fields;
  return index;
}

/* Component @c of @picture at a sample of @target. @weights may be NULL. */
static double
resample (const Picture *picture, int c, const double *weights, Lattice target, int x, int y)
{
  Lattice source = find_lattice (picture, c, target.fields);
  int near_x = x * target.x.spacing / source.x.spacing;
  int near_y = y * target.y.spacing / source.y.spacing;
  double sum = 0, total = 0, plain = 0;

  for (int row = near_y - 4; row <= near_y + 4; row++) {
    double down =
        (row - y) % target.fields ? 0 : overlap (source.y, row, target.y, y, target.fields);

    for (int column = near_x - 1; down > 0 && column <= near_x + 1; column++) {
      double share = down * overlap (source.x, column, target.x, x, 1);
      int at = keep_inside (row, source.y.count, target.fields) * source.x.count +
          keep_inside (column, source.x.count, 1);

      plain += share * picture->samples[c][at];
      sum += share * picture->samples[c][at] * (weights ? weights[at] : 1);
      total += share * (weights ? weights[at] : 1);
    }
  }
  return total > 0 ? sum / total : plain;
}

static void
convert_samples (const GstVideoInfo *from, GstVideoInfo to, double samples[3])
{
  double rgb[3];

  if (GST_VIDEO_INFO_IS_GRAY (&to) && GST_VIDEO_INFO_IS_YUV (from))
    to.colorimetry.matrix = from->colorimetry.matrix;
  picture_samples_to_rgb (from, samples, rgb);
  convert_reference_rgb (&from->colorimetry, &to.colorimetry, rgb);
  picture_rgb_to_samples (&to, rgb, samples);
}

static double
max_value (const GstVideoInfo *info)
{
  return (1 << GST_VIDEO_INFO_COMP_DEPTH (info, 0)) - 1;
}

/* Sample (@x, @y) of @target, from @input's components at that place. */
static void
convert_at (
    const Picture *input, const GstVideoInfo *to, Lattice target, int x, int y, double samples[3])
{
  for (int c = 0; c < 3; c++)
    samples[c] = c < input->n_components ? resample (input, c, NULL, target, x, y) : 0;
  convert_samples (&input->info, *to, samples);
}

Picture *
convert_reference (const Picture *input, const GstVideoInfo *info)
{
  const GstVideoInfo *from = &input->info;
  GstVideoInfo to = *info;
  GstVideoInfo full_info = cf_test_info (GST_VIDEO_FORMAT_Y444, to.width, to.height);
  g_autoptr (Picture) full = picture_new (&full_info);
  Picture *output = picture_new (info);
  int fields = GST_VIDEO_INFO_IS_INTERLACED (from) && to.height > 2 ? 2 : 1;
  const double *alpha = GST_VIDEO_INFO_HAS_ALPHA (from) ? input->samples[3] : NULL;

  if (GST_VIDEO_INFO_IS_GRAY (from) || GST_VIDEO_INFO_IS_GRAY (&to))
    to.colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_UNKNOWN;
  for (int i = 0; i < to.width * to.height; i++) {
    double samples[3];

    convert_at (input, &to, find_lattice (full, 0, fields), i % to.width, i / to.width, samples);
    for (int c = 0; c < 3; c++)
      full->samples[c][i] = samples[c];
    if (output->n_components == 4)
      output->samples[3][i] = max_value (&to) *
          (alpha && GST_VIDEO_INFO_HAS_ALPHA (&to) ? alpha[i] / max_value (from) : 1);
  }

  gboolean is_direct =
      GST_VIDEO_INFO_IS_YUV (from) && !changes_light (&from->colorimetry, &to.colorimetry);
  for (int c = 0; c < MIN (output->n_components, 3); c++) {
    Lattice target = find_lattice (output, c, fields);

    for (int i = 0; i < target.x.count * target.y.count; i++) {
      int x = i % target.x.count, y = i / target.x.count;
      double samples[3];

      if (target.x.spacing == 1)
        samples[c] = full->samples[c][i];
      else if (is_direct)
        convert_at (input, &to, target, x, y, samples);
      else
        samples[c] = resample (full, c, alpha, target, x, y);
      output->samples[c][i] = CLAMP (samples[c], 0, max_value (&to));
    }
  }
  return output;
}
