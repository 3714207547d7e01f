#include "image/convert/pass.h"

#include <string.h>

CfConvertJob
cf_convert_job (const CfFrame *src, const CfFrame *dst)
{
  CfConvertJob job = { *src, *dst };

  job.dst.format.interlaced = src->format.interlaced;
  return job;
}

static bool
have_same_layout (const CfFormat *a, const CfFormat *b)
{
  return a->model == b->model && a->n_planes == b->n_planes && a->n_components == b->n_components &&
      memcmp (a->component, b->component, a->n_components * sizeof (CfComponent)) == 0 &&
      a->has_alpha == b->has_alpha && a->big_endian == b->big_endian && a->depth == b->depth &&
      a->shift == b->shift && a->x_shift == b->x_shift && a->y_shift == b->y_shift;
}

bool
cf_format_needs_converting (const CfFormat *from, const CfFormat *to)
{
  return !have_same_layout (from, to) || from->full_range != to->full_range ||
      (from->model == CF_MODEL_YUV && (from->kr != to->kr || from->kb != to->kb)) ||
      (from->x_shift && from->x_cosited != to->x_cosited) ||
      (from->y_shift && from->y_cosited != to->y_cosited) || cf_color_map (from, to).needed;
}

static CfSiting
find_siting (const CfFormat *format)
{
  return (CfSiting){ { format->x_shift, format->x_shift && !format->x_cosited ? 0.5f : 0 },
    { format->y_shift, format->y_shift && !format->y_cosited ? 0.5f : 0 } };
}

static CfConvertPass
plan_frame (const CfConvertJob *job)
{
  const CfFormat *from = &job->src.format;
  CfFormat to = job->dst.format;

  /* The gray of YUV is its luma. */
  if (to.model == CF_MODEL_GRAY && from->model == CF_MODEL_YUV) {
    to.kr = from->kr;
    to.kb = from->kb;
  }

  CfConvertPass pass = {
    .src = job->src,
    .dst = job->dst,
    .src_chroma = find_siting (from),
    .dst_chroma = find_siting (&to),
    .matrix = cf_format_to_rgb (from),
    .map = cf_color_map (from, &to),
    .after_map = cf_format_from_rgb (&to),
    .alpha_scale = (float) cf_format_max_value (&to) / (float) cf_format_max_value (from),
    .dithers = to.depth < from->depth,
    .is_precise = job->is_precise,
  };

  if (!pass.map.needed)
    pass.matrix = cf_matrix_chain (pass.matrix, pass.after_map);
  pass.chroma_is_direct = !pass.map.needed && from->model == CF_MODEL_YUV && to.x_shift;
  pass.luma_is_direct = !pass.map.needed && from->model == CF_MODEL_YUV &&
      (to.x_shift || to.model == CF_MODEL_GRAY) && from->kr == to.kr && from->kb == to.kb;
  return pass;
}

/* Chroma stays where it is in the frame, which for a field's own rows is higher or lower. */
static void
move_to_field (CfSampleGrid *grid, int parity)
{
  if (grid->shift)
    grid->offset = (grid->offset + (float) parity) / 2;
}

int
cf_convert_plan (const CfConvertJob *job, CfConvertPass passes[2])
{
  passes[0] = plan_frame (job);
  if (!cf_frame_has_chroma_fields (&job->src) && !cf_frame_has_chroma_fields (&job->dst))
    return 1;

  passes[1] = passes[0];
  for (int parity = 0; parity < 2; parity++) {
    passes[parity].src = cf_frame_field (&job->src, parity);
    passes[parity].dst = cf_frame_field (&job->dst, parity);
    move_to_field (&passes[parity].src_chroma.y, parity);
    move_to_field (&passes[parity].dst_chroma.y, parity);
  }
  return 2;
}

bool
cf_convert_keeps_chroma_simple (const CfConvertPass *pass)
{
  CfSiting from = pass->src_chroma, to = pass->dst_chroma;

  return pass->chroma_is_direct && from.x.shift == to.x.shift && from.x.offset == to.x.offset &&
      (from.y.shift == to.y.shift ? from.y.offset == to.y.offset : to.y.offset == 0.5f) &&
      cf_frame_has_all_chroma (&pass->src) && cf_frame_has_all_chroma (&pass->dst);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  CfConvertPass passes[2];
  int count = cf_convert_plan (data, passes);

  for (int i = 0; i < count; i++) {
    if (!cf_convert_integers (&passes[i], workers))
      cf_convert_floats (&passes[i], workers);
  }
}

const CfOperation cf_convert_operation = { sizeof (CfConvertJob), run_cpu,
  CF_IF_CUDA (cf_convert_run_cuda) };
