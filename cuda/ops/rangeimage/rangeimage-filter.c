#include "ops/rangeimage/rangeimage-filter.h"

static const CfChoice colorings[] = {
  [CF_RANGE_IMAGE_BY_RANGE] = { "range", "Distance from the sensor" },
  [CF_RANGE_IMAGE_BY_INTENSITY] = { "intensity", "The fourth value of an XYZI point" },
  { 0 },
};

#define CF_SETTINGS CfRangeImageSettings
static const CfSetting table[] = {
  CF_NUMBER (fov_up, "fov-up", "Top of the view",
      "Elevation of the top edge, in degrees above the horizon", -90, 90, 90),
  CF_NUMBER (fov_down, "fov-down", "Bottom of the view",
      "Elevation of the bottom edge, in degrees; negative is below the horizon", -90, 90, -90),
  CF_BOOLEAN (mirror, "mirror", "Mirror",
      "Put the y axis to the right of the x axis, for a left-handed sensor", FALSE,
      .changes = CF_CHANGES_PLAYING),
  CF_NUMBER (range_scale, "range-scale", "Range scale", "Steps of GRAY16_LE output for each metre",
      1e-6, 1e9, 256),
  CF_CHOICE (coloring, "color-by", "Colour by", "What the colours of RGBA output show",
      "GstCudaRangeImageColorBy", colorings, CF_RANGE_IMAGE_BY_RANGE,
      .changes = CF_CHANGES_PLAYING),
  CF_NUMBER (max_range, "max-range", "Maximum range",
      "Range at the dark end of the colour scale, in metres", 1e-6, 1e9, 80),
  CF_NUMBER (max_intensity, "max-intensity", "Maximum intensity",
      "Intensity at the bright end of the colour scale, in the cloud's own unit", 1e-6, 1e9, 1),
  { { 0 } },
};

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfRangeImageSettings *settings = work->settings;

  if (settings->fov_up <= settings->fov_down) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT, "fov-up (%g) must be above fov-down (%g).",
        settings->fov_up, settings->fov_down);
    return FALSE;
  }
  if (settings->coloring == CF_RANGE_IMAGE_BY_INTENSITY &&
      ((CfRangeImageState *) state)->point_bytes == CF_XYZ_BYTES &&
      work->dst.format.model == CF_MODEL_RGB) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "color-by=intensity needs XYZI points, and these are XYZ.");
    return FALSE;
  }
  work->access = CF_ACCESS_PRODUCE;
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  const CfPlane *bytes = &work->src.plane[0];
  int point_bytes = ((CfRangeImageState *) state)->point_bytes;
  CfCloud cloud = { bytes->data, bytes->row_bytes / point_bytes, point_bytes };
  gpointer scratch = cf_work_scratch (work, 0, cf_range_image_scratch_size (&work->dst), NULL);
  CfRangeImageJob job = cf_range_image_job (cloud, &work->dst, work->settings, scratch);

  return scratch && cf_work_run (work, &cf_range_image_operation, &job);
}

const CfFilterClass cf_range_image_filter_class = {
  .name = "rangeimage",
  .settings = table,
  .settings_size = sizeof (CfRangeImageSettings),
  .state_size = sizeof (CfRangeImageState),
  .plan = plan,
  .process = process,
};
