#include "ops/dehaze/dcp.h"

#define FINDINGS_BYTES 4096
G_STATIC_ASSERT (sizeof (CfDcpFindings) <= FINDINGS_BYTES);

static size_t
get_pitch (const CfFrame *frame)
{
  return (size_t) cf_divide_up (frame->width, 8) * 8;
}

gsize
cf_dcp_scratch_size (const CfDehazeJob *job)
{
  return FINDINGS_BYTES +
      get_pitch (&job->src) * job->src.height * (3 * sizeof (uint16_t) + sizeof (CfDcpLine));
}

static CfDcpPlanes
lay_out (const CfDehazeJob *job)
{
  CfDcpPlanes planes = { job->src.width, job->src.height, get_pitch (&job->src) };
  size_t pixels = planes.pitch * planes.height;

  planes.findings = (CfDcpFindings *) job->scratch;
  planes.lines = (CfDcpLine *) (job->scratch + FINDINGS_BYTES);
  planes.darkest = planes.transmission = (uint16_t *) (planes.lines + pixels);
  planes.brightness = planes.darkest + pixels;
  planes.dark = planes.brightness + pixels;
  return planes;
}

/* A pass over the whole frame that counts nothing, with luma as the brightness. */
static CfDcpPass
plain_pass (const CfDehazeJob *job, uint32_t white)
{
  float kr = job->src.format.kr, kb = job->src.format.kb, scale = (float) white;

  return (CfDcpPass){
    .to_rgb = cf_format_to_rgb (&job->src.format),
    .white = scale,
    .weight = { kr * scale, (1 - kr - kb) * scale, kb * scale },
    .radius = MIN (job->settings.patch_radius, CF_DCP_MAX_PATCH_RADIUS),
    .area = { 0, 0, job->src.width, job->src.height },
    .level_factor = (255 << 16) / white,
  };
}

CfDcpPlan
cf_dcp_plan (const CfDehazeJob *job)
{
  const CfDehazeSettings *settings = &job->settings;
  int radius = MIN (settings->guide_radius, CF_DCP_MAX_GUIDE_RADIUS);
  /* Windows beyond a radius of 127 give up a bit or two, so that their sums fit 32 bits. */
  uint32_t white = MIN (UINT16_MAX, UINT32_MAX / (uint32_t) ((2 * radius + 1) * (2 * radius + 1)));
  double pixels = (double) settings->roi.width * settings->roi.height;
  CfDcpPlan plan = {
    .planes = lay_out (job),
    .airlight_pass = plain_pass (job, CF_DCP_LEVELS - 1),
    .haze_pass = plain_pass (job, white),
    .view_pass = plain_pass (job, UINT16_MAX),
    .guide = { radius, (float) white, MAX (settings->guide_epsilon, CF_DCP_MIN_EPSILON),
        settings->omega },
    .candidates = (uint32_t) CLAMP (pixels * settings->airlight_fraction, 1, pixels),
  };

  for (int c = 0; c < 3; c++)
    plan.airlight_pass.weight[c] = plan.airlight_pass.white;
  plan.airlight_pass.area = plan.airlight_pass.counted = settings->roi;
  plan.airlight_pass.levels = plan.planes.findings->dark_levels;

  plan.haze_pass.balance = plan.planes.findings->balance;
  plan.haze_pass.counted = settings->roi;
  plan.haze_pass.levels = plan.planes.findings->haze_levels;
  return plan;
}

CfFrame
cf_dcp_map (const CfDcpPlanes *planes, uint16_t *plane)
{
  return (CfFrame){
    .format = { .model = CF_MODEL_GRAY,
        .n_planes = 1,
        .n_components = 1,
        .component = { { .step = 2 } },
        .sample_bytes = 2,
        .depth = 16,
        .full_range = true },
    .width = planes->width,
    .height = planes->height,
    .plane = { { (uint8_t *) plane, (ptrdiff_t) planes->pitch * 2, planes->width * 2,
        planes->height } },
  };
}
