#include "media/dehazer.h"

#include "failure.h"
#include "media/converter.h"
#include "options.h"

struct Dehazer {
  DehazerPlan plan;
  Shape shape;
  Converter *converter;
  Effects *effects[2]; /* from left to right */
  int n_effects;
  GQueue under_way; /* the input frames, for their times and tags */
  gint64 first_pts;
};

static gboolean
start_effects (Dehazer *dehazer, const AVFrame *first, GError **error)
{
  const DehazerPlan *plan = &dehazer->plan;
  /* The estimate of the haze expects the sky at the top, but fields cannot be turned. */
  EffectsPlan effects = { FRAME_IS_INTERLACED (first) ? 0 : plan->orientation,
    plan->keep_orientation };

  dehazer->first_pts = first->pts;
  for (int left = plan->compare; left >= 0; left--) {
    effects.leave_hazy = left;
    effects.on_report = plan->on_report;
    effects.user_data = plan->user_data;
    if (!(dehazer->effects[dehazer->n_effects] = effects_new (&effects, first, error)))
      return FALSE;
    dehazer->n_effects++;
  }
  return TRUE;
}

static gboolean
deliver_oldest (Dehazer *dehazer, GError **error)
{
  g_autoptr (AVFrame) input = g_queue_pop_head (&dehazer->under_way);
  g_autoptr (GPtrArray) samples =
      g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);

  for (int i = 0; i < dehazer->n_effects; i++) {
    GstSample *sample = effects_pull (dehazer->effects[i], error);

    if (!sample)
      return FALSE;
    g_ptr_array_add (samples, sample);
  }

  g_autoptr (AVFrame) result =
      frame_from_samples ((GstSample **) samples->pdata, samples->len, error);
  if (!result || !libav_check (av_frame_copy_props (result, input), "Cannot tag a frame", error))
    return FALSE;
  if (input->sample_aspect_ratio.num > 0)
    result->sample_aspect_ratio = effects_pixel_aspect (dehazer->effects[0]);
  if (!dehazer->plan.keep_orientation)
    av_frame_remove_side_data (result, AV_FRAME_DATA_DISPLAYMATRIX);
  return dehazer->plan.deliver (result, dehazer->plan.user_data, error);
}

static gboolean
deliver_all_but (Dehazer *dehazer, guint count, GError **error)
{
  while (dehazer->under_way.length > count) {
    if (!deliver_oldest (dehazer, error))
      return FALSE;
  }
  return TRUE;
}

static GstClockTime
nanoseconds (const Dehazer *dehazer, gint64 ticks)
{
  return av_rescale_q (MAX (ticks, 0), dehazer->plan.time_base, av_make_q (1, GST_SECOND));
}

static gboolean
on_converted (AVFrame *frame, gpointer user_data, GError **error)
{
  Dehazer *dehazer = user_data;

  if (dehazer->n_effects == 0 && !start_effects (dehazer, frame, error))
    return FALSE;
  for (int i = 0; i < dehazer->n_effects; i++) {
    effects_push (dehazer->effects[i], frame,
        nanoseconds (dehazer, frame->pts - dehazer->first_pts),
        FRAME_DURATION (frame) > 0 ? nanoseconds (dehazer, FRAME_DURATION (frame))
                                   : GST_CLOCK_TIME_NONE);
  }
  g_queue_push_tail (&dehazer->under_way, av_frame_clone (frame));
  return deliver_all_but (dehazer, dehazer->plan.lag, error);
}

Dehazer *
dehazer_new (const DehazerPlan *plan, const AVFrame *first, GError **error)
{
  enum AVPixelFormat stored = frame_direct_format (first);
  enum AVPixelFormat format =
      format_for_elements (stored, orientation_transposes (plan->orientation));

  if (MAX (first->width, first->height) > LARGEST_SIDE) {
    fail (error, "It is %dx%d, and the limit is %d pixels a side", first->width, first->height,
        LARGEST_SIDE);
    return NULL;
  }
  if (format_depth (format) < format_depth (stored)) {
    fail (error, "Its pixels (%s) have more bits than can be kept", av_get_pix_fmt_name (stored));
    return NULL;
  }

  Dehazer *dehazer = g_new0 (Dehazer, 1);

  dehazer->plan = *plan;
  dehazer->shape = shape_of (first, format);
  dehazer->shape.deinterlace = FRAME_IS_INTERLACED (first) &&
      (options_change_layout () || (plan->orientation && !plan->keep_orientation));
  dehazer->converter = converter_new (&dehazer->shape, plan->time_base, on_converted, dehazer);
  return dehazer;
}

void
dehazer_free (Dehazer *dehazer)
{
  for (int i = 0; i < dehazer->n_effects; i++)
    effects_free (dehazer->effects[i]);
  g_queue_clear_full (&dehazer->under_way, (GDestroyNotify) frame_free);
  converter_free (dehazer->converter);
  g_free (dehazer);
}

gboolean
dehazer_deinterlaces (const Dehazer *dehazer)
{
  return dehazer->shape.deinterlace;
}

gboolean
dehazer_push (Dehazer *dehazer, AVFrame *frame, GError **error)
{
  return converter_push (dehazer->converter, frame, error) &&
      (frame || deliver_all_but (dehazer, 0, error));
}
