#include "ops/blend/compose.h"

#include "image/convert.h"
#include "image/strip.h"
#include "image/transfer.h"

#include <string.h>

#define PIXELS_PER_TASK 65536

/* A row of a strip, with chroma and alpha for every pixel. */
typedef struct {
  _Alignas(64) float first[CF_STRIP_WIDTH];
  float second[CF_STRIP_WIDTH], third[CF_STRIP_WIDTH], alpha[CF_STRIP_WIDTH];
} Row;

/* The covered columns of a strip that starts at `x`. Past the frame's edge the last column counts
 * again, in the mean of the chroma. */
typedef struct {
  int x, begin, end;
  bool repeats_last;
} Span;

static bool
has_kernel_for_rgb (const CfFormat *format, const CfFrame *overlay, bool is_normal)
{
  const CfFormat *front = &overlay->format;
  const CfPlane *plane = &overlay->plane[0];
  bool is_usual = is_normal && format->depth == 8 && format->y_shift && !format->y_cosited;

  return front->n_components == 4 && (front->depth == 8 ? is_usual : !front->component[0].offset) &&
      ((uintptr_t) plane->data | (uintptr_t) plane->stride) % front->component[0].step == 0;
}

static bool
has_planes_for (const CfFormat *format, const CfFormat *front)
{
  return front->model == format->model && front->sample_bytes == 2 &&
      front->n_planes == front->n_components && front->x_shift == format->x_shift &&
      front->y_shift == format->y_shift && cf_blend_sites_match (front, format) &&
      (front->model == CF_MODEL_GRAY || (front->kr == format->kr && front->kb == format->kb));
}

CfFrontKind
cf_compose_find_front (
    const CfFormat *format, const CfFrame *overlay, bool is_normal, bool is_on_gpu)
{
  if (!cf_format_needs_converting (&overlay->format, format))
    return CF_FRONT_SAME;
  if (cf_color_map (&overlay->format, format).needed)
    return CF_FRONT_UNREADABLE;
  if (overlay->format.model == CF_MODEL_RGB)
    return !is_on_gpu || has_kernel_for_rgb (format, overlay, is_normal) ? CF_FRONT_PIXELS
                                                                         : CF_FRONT_UNREADABLE;
  return has_planes_for (format, &overlay->format) ? CF_FRONT_PLANES : CF_FRONT_UNREADABLE;
}

CF_INLINE CfBlendPixel
get (const Row *row, int i)
{
  return (CfBlendPixel){ row->first[i], row->second[i], row->third[i], row->alpha[i] };
}

CF_INLINE void
set (Row *row, int i, CfBlendPixel pixel)
{
  row->first[i] = pixel.first;
  row->second[i] = pixel.second;
  row->third[i] = pixel.third;
  row->alpha[i] = pixel.alpha;
}

CF_INLINE void
spread (float *restrict to, const float *restrict from, size_t samples, int x_shift)
{
  if (!x_shift)
    memcpy (to, from, samples * sizeof (float));
  for (size_t i = 0; x_shift && i < samples; i++)
    to[2 * i] = to[2 * i + 1] = from[i];
}

CF_VECTORISED static void
expand (Row *restrict row, const CfStrip *restrict strip, int index, const CfFormat *format)
{
  int samples = cf_shift_up (strip->columns, format->x_shift), columns = samples << format->x_shift;
  float unit = 1 / (float) cf_format_max_value (format);

  spread (row->first, strip->first[index], columns, 0);
  spread (row->second, strip->second, samples, format->x_shift);
  spread (row->third, strip->third, samples, format->x_shift);
  if (format->has_alpha) {
    for (int i = 0; i < columns; i++)
      row->alpha[i] = strip->fourth[i] * unit;
  } else {
    for (int i = 0; i < columns; i++)
      row->alpha[i] = 1;
  }
}

/* Without a second row, @lower is @upper again. */
CF_INLINE void
gather (float *restrict to, const float *upper, const float *lower, size_t samples, int x_shift)
{
  if (!x_shift)
    memcpy (to, upper, samples * sizeof (float));
  for (size_t i = 0; x_shift && i < samples; i++)
    to[i] = (upper[2 * i] + lower[2 * i] + (upper[2 * i + 1] + lower[2 * i + 1])) / 4;
}

CF_VECTORISED static void
reduce (const Row *restrict rows, CfStrip *restrict strip, const CfFormat *format)
{
  const Row *last = &rows[format->y_shift];
  int columns = strip->columns, samples = cf_shift_up (columns, format->x_shift);
  float max = (float) cf_format_max_value (format);

  for (int r = 0; r < strip->rows; r++)
    memcpy (strip->first[r], rows[r].first, columns * sizeof (float));
  gather (strip->second, rows->second, last->second, samples, format->x_shift);
  gather (strip->third, rows->third, last->third, samples, format->x_shift);
  if (format->has_alpha) {
    for (int i = 0; i < columns; i++)
      strip->fourth[i] = rows->alpha[i] * max;
  }
}

CF_VECTORISED static void
convert_row (const CfComposeJob *shared, Row *restrict row, Span span)
{
  CfComposeJob job = *shared; /* which the stores cannot reach */

  for (int i = span.begin; i < span.end; i++)
    set (row, i, cf_compose_from_overlay (&job, get (row, i)));
}

/* Reads row @y of an overlay of pixels. */
CF_VECTORISED static void
read_pixels (const CfComposeJob *shared, Row *restrict row, Span span, int y)
{
  CfComposeJob job = *shared;
  const CfFormat *format = &job.overlay.format;
  float unit = 1 / (float) cf_format_max_value (format);
  int count = span.end - span.repeats_last - span.begin;
  CfStrip strip;

  cf_strip_load (&strip, &job.overlay, span.x + span.begin - job.covered.x, y);
  for (int i = 0; !format->has_alpha && i < count; i++)
    strip.fourth[i] = (float) cf_format_max_value (format);
  for (int i = 0; i < count; i++)
    set (row, span.begin + i,
        cf_compose_from_overlay (&job,
            (CfBlendPixel){
                strip.first[0][i], strip.second[i], strip.third[i], strip.fourth[i] * unit }));
  if (span.repeats_last)
    set (row, span.end - 1, get (row, span.end - 2));
}

static CfBlendPixel
read_pixel (const CfComposeJob *job, int x, int y)
{
  const CfFrame *overlay = &job->overlay;
  float max = (float) cf_format_max_value (&overlay->format);

  return cf_compose_from_overlay (job,
      (CfBlendPixel){ (float) cf_frame_get (overlay, 0, x, y),
          (float) cf_frame_get (overlay, 1, x, y), (float) cf_frame_get (overlay, 2, x, y),
          overlay->format.has_alpha ? (float) cf_frame_get (overlay, 3, x, y) / max : 1 });
}

/* Moves @row, which read_pixels() made of row @y, across to the chroma's sites. */
CF_VECTORISED static void
site_across (
    const CfComposeJob *job, Row *restrict sited, const Row *restrict row, Span span, int y)
{
  if (!job->src.format.x_cosited) {
    *sited = *row;
    return;
  }
  set (sited, span.begin,
      cf_blend_halfway (get (row, span.begin),
          read_pixel (job, MAX (span.x + span.begin - job->covered.x - 1, 0), y)));
  for (int i = span.begin + 1; i < span.end; i++)
    set (sited, i, cf_blend_halfway (get (row, i), get (row, i - 1)));
}

/* Moves @sited, from site_across(), halfway to row @y. */
CF_VECTORISED static void
site_down (const CfComposeJob *job, Row *restrict sited, Span span, int y)
{
  Row pixels, above;

  read_pixels (job, &pixels, span, y);
  site_across (job, &above, &pixels, span, y);
  for (int i = span.begin; i < span.end; i++)
    set (sited, i, cf_blend_halfway (get (sited, i), get (&above, i)));
}

CF_INLINE CfBlendPixel
compose_pixel (const CfComposeJob *job, CfBlendPixel below, CfBlendPixel above, float weight,
    bool is_normal, bool has_alpha)
{
  if (!is_normal)
    above = cf_compose_apply_mode (job, below, above, has_alpha);
  above.alpha *= weight;
  return cf_blend_over (below, above, has_alpha);
}

CF_INLINE void
compose_as (CfComposeJob job, Row *restrict back, const Row *restrict front,
    const Row *restrict sited, Span span, int y, bool is_normal, bool has_alpha, bool is_sited)
{
  float last_x = (float) (job.src.width - 1);

  for (int i = span.begin; i < span.end; i++) {
    float weight = cf_compose_weight (&job, cf_min ((float) (span.x + i), last_x), (float) y);
    CfBlendPixel below = get (back, i);
    CfBlendPixel result = compose_pixel (&job, below, get (front, i), weight, is_normal, has_alpha);

    if (is_sited) {
      float luma = result.first;

      result = compose_pixel (&job, below, get (sited, i), weight, is_normal, false);
      result.first = luma;
    }
    set (back, i, result);
  }
}

/* Constant arguments give each case a vector loop of its own. @sited may be NULL. */
CF_VECTORISED static void
compose_row (
    const CfComposeJob *job, Row *back, const Row *front, const Row *sited, Span span, int y)
{
  bool is_normal = job->mode == CF_BLEND_NORMAL;

  if (is_normal && sited)
    compose_as (*job, back, front, sited, span, y, true, false, true);
  else if (sited)
    compose_as (*job, back, front, sited, span, y, false, false, true);
  else if (is_normal && job->src.format.has_alpha)
    compose_as (*job, back, front, NULL, span, y, true, true, false);
  else if (is_normal)
    compose_as (*job, back, front, NULL, span, y, true, false, false);
  else if (job->src.format.has_alpha)
    compose_as (*job, back, front, NULL, span, y, false, true, false);
  else
    compose_as (*job, back, front, NULL, span, y, false, false, false);
}

/* Past the frame's edge, row @y counts again as row @place. */
static void
compose_pixels (const CfComposeJob *job, Row *back, Span span, int y, int place)
{
  const CfFormat *format = &job->src.format;
  bool across = format->x_shift && format->x_cosited, down = format->y_shift && format->y_cosited;
  int own = y - job->covered.y;
  Row front, sited;

  read_pixels (job, &front, span, own);
  if (across || down)
    site_across (job, &sited, &front, span, own);
  if (down)
    site_down (job, &sited, span, MAX (place - job->covered.y - 1, 0));
  compose_row (job, back, &front, across || down ? &sited : NULL, span, y);
}

static void
compose_strip (const CfComposeJob *job, CfStrip *strip)
{
  const CfFormat *format = &job->src.format;
  const CfRect *covered = &job->covered;
  Span span = { strip->x, MAX (covered->x - strip->x, 0),
    MIN (covered->x + covered->width - strip->x, strip->columns) };
  Row back[2], front;
  CfStrip overlay;

  span.repeats_last = span.end == strip->columns && (span.end & format->x_shift);
  span.end += span.repeats_last;
  if (job->front != CF_FRONT_PIXELS)
    cf_strip_load (&overlay, &job->overlay, strip->x, strip->y);
  for (int r = 0; r <= format->y_shift; r++) {
    int y = strip->y + MIN (r, strip->rows - 1);

    expand (&back[r], strip, r, format);
    if (y < covered->y || y >= covered->y + covered->height)
      continue;
    if (job->front == CF_FRONT_PIXELS) {
      compose_pixels (job, &back[r], span, y, strip->y + r);
      continue;
    }
    expand (&front, &overlay, r, &job->overlay.format);
    if (job->front == CF_FRONT_PLANES)
      convert_row (job, &front, span);
    compose_row (job, &back[r], &front, NULL, span, y);
  }
  reduce (back, strip, format);
}

CF_VECTORISED static uint32_t
combine_words (const CfWord *words, size_t count)
{
  uint32_t any = 0;

  for (size_t i = 0; i < count; i++)
    any |= words[i];
  return any;
}

/* Subtitles and graphics come in frames that are mostly transparent. Cosited chroma also reads the
 * column before a strip, and the row above. */
static bool
is_transparent (const CfComposeJob *job, int x, int y)
{
  const CfFrame *overlay = &job->overlay;
  int left = MAX (x - job->covered.x - 1, 0), alpha = overlay->format.component[3].offset;
  int right = MIN (x - job->covered.x + CF_STRIP_WIDTH, overlay->width);
  int top = y - job->covered.y - job->src.format.y_shift;
  int bottom = MIN (y - job->covered.y + (1 << job->src.format.y_shift), overlay->height);
  uint32_t any = 0;

  if (job->front != CF_FRONT_PIXELS || !overlay->format.has_alpha || overlay->format.depth != 8)
    return false;
  for (int row = MAX (top, 0); row < bottom && !any; row++)
    any = combine_words (
              (const CfWord *) (cf_frame_address (overlay, 3, left, row) - alpha), right - left) >>
            8 * alpha &
        0xff;
  return !any;
}

void
cf_compose_floats (const CfComposeJob *job, int x, int y, int columns)
{
  bool is_in_place = job->src.plane[0].data == job->dst.plane[0].data;
  CfStrip strip;

  for (int left = x; left < x + columns; left += CF_STRIP_WIDTH) {
    if (is_in_place && is_transparent (job, left, y))
      continue;
    cf_strip_load (&strip, &job->src, left, y);
    compose_strip (job, &strip);
    cf_strip_store (&strip, &job->dst);
  }
}

static void
compose_bands (const void *data, int begin, int end, int worker)
{
  const CfComposeJob *job = data;

  for (int band = begin; band < end; band++)
    cf_compose_floats (job, 0, band << job->src.format.y_shift, job->src.width);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfComposeJob *job = data;
  int y_shift = job->src.format.y_shift;

  cf_workers_run (workers, cf_shift_up (job->src.height, y_shift),
      cf_divide_up (PIXELS_PER_TASK, job->src.width << y_shift),
      cf_compose_suits_bytes (job) ? cf_compose_bytes : compose_bands, job);
}

const CfOperation cf_compose_operation = { sizeof (CfComposeJob), run_cpu,
  CF_IF_CUDA (cf_compose_run_cuda) };
