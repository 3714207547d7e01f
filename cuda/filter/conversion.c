#include "filter/conversion.h"

#include "image/convert.h"
#include "image/formats.h"

static gboolean
has_color (const CfFormat *format)
{
  return format->model != CF_MODEL_GRAY;
}

gboolean
cf_format_holds_more (const CfFormat *to, const CfFormat *from, CfAdds adds)
{
  return (adds & (CF_ADDS_COLOR | CF_ADDS_DRAWING) && has_color (to) > has_color (from)) ||
      (adds & CF_ADDS_ALPHA && to->has_alpha > from->has_alpha);
}

static CfFormat
choose_working_format (const CfFormat *from, const CfFormat *to, CfAdds adds)
{
  gboolean has_finer_chroma =
      has_color (to) && to->x_shift + to->y_shift < from->x_shift + from->y_shift;

  if (!cf_format_holds_more (to, from, adds) && !(adds && to->depth > from->depth) &&
      !(adds & CF_ADDS_DRAWING && has_finer_chroma))
    return *from;
  if (to->depth >= from->depth && has_color (to) >= has_color (from) &&
      to->has_alpha >= from->has_alpha)
    return *to;

  CfFormat widest = cf_pixel_format_describe (CF_FORMAT_RGBA64_LE);

  widest.interlaced = from->interlaced;
  widest.transfer = from->transfer;
  widest.primaries = from->primaries;
  return widest;
}

void
cf_work_describe (CfWork *work, const CfFrame *input, const CfFrame *output, CfAdds adds)
{
  work->measured = work->src = *input;
  work->dst = *output;
  if (work->converts) {
    CfFormat format = choose_working_format (&input->format, &output->format, adds);

    work->src = cf_frame_describe (&format, input->width, input->height);
    work->dst = cf_frame_describe (&format, output->width, output->height);
    work->works_in_input_format = !cf_format_needs_converting (&input->format, &format);
    work->works_in_output_format = !cf_format_needs_converting (&format, &output->format);
  }
  work->planes = (1u << work->src.format.n_planes) - 1;
  work->bottom = work->src.height;
}

gboolean
cf_work_converts_first (const CfWork *work)
{
  return work->converts && work->access != CF_ACCESS_NONE && !work->works_in_input_format;
}

gboolean
cf_work_converts_last (const CfWork *work)
{
  return work->converts && (!cf_work_converts_first (work) || !work->works_in_output_format);
}

static gboolean
convert (CfWork *work, CfFrame from, CfFrame to)
{
  if (work->is_progressive)
    from.format.interlaced = to.format.interlaced = false;

  CfConvertJob job = cf_convert_job (&from, &to);
  return cf_work_run (work, &cf_convert_operation, &job);
}

gboolean
cf_work_begin (CfWork *work, const CfFrame *input, const CfFrame *output)
{
  gboolean converts_first = cf_work_converts_first (work);

  work->measured = *input;
  if (work->converts && !converts_first && work->access < CF_ACCESS_UPDATE) {
    work->src = work->dst = *input;
    return TRUE;
  }
  if (!cf_work_converts_last (work))
    work->dst = output ? *output : *input;
  else if (!cf_work_scratch_frame (work, CF_SLOT_RESULT, &work->dst))
    return FALSE;

  if (converts_first && work->access == CF_ACCESS_PRODUCE)
    return cf_work_scratch_frame (work, CF_SLOT_SOURCE, &work->src) &&
        convert (work, *input, work->src);
  /* A filter need not know of the odd field's own last row of chroma. */
  gboolean writes_all = work->access >= CF_ACCESS_REWRITE &&
      work->dst.plane[1].rows <= cf_frame_chroma_rows (&work->dst);
  if (!converts_first && (writes_all || !output)) {
    work->src = *input;
    return TRUE;
  }
  work->src = work->dst;
  return converts_first ? convert (work, *input, work->dst)
                        : cf_work_copy (work, input, &work->dst);
}

gboolean
cf_work_end (CfWork *work, const CfFrame *output)
{
  return !work->error && (!cf_work_converts_last (work) || convert (work, work->dst, *output));
}
