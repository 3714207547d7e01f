/* Dehazing. Haze follows I = J * t + A * (1 - t); a method estimates the airlight A and the
 * transmission t, and the recovery solves for J. */
#pragma once

#include "ops/dehaze/adaptive/state.h"
#include "ops/dehaze/reading/history.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef enum {
  CF_DEHAZE_ADAPTIVE,
  CF_DEHAZE_DCP,
} CfDehazeMethod;

typedef enum {
  CF_DEHAZE_VIEW_RESULT,
  CF_DEHAZE_VIEW_SPLIT, /* the input on the left, the result on the right */
  CF_DEHAZE_VIEW_TRANSMISSION,
  CF_DEHAZE_VIEW_DARK_CHANNEL,
} CfDehazeView;

typedef struct {
  CfDehazeMethod method;
  CfDehazeView view;
  float strength; /* scales 1 - t */
  float min_transmission;
  uint32_t airlight; /* 0xAARRGGBB, or 0 to estimate it */
  float smoothing;   /* time constant in seconds */
  CfRect roi;        /* where statistics are taken: inside the frame, and never empty */

  float far_strength, relight; /* these three are for adaptive only */
  bool wrap;                   /* the left and right edges meet */

  int patch_radius, guide_radius; /* these five are for dcp only */
  float omega, airlight_fraction, guide_epsilon;
} CfDehazeSettings;

/* What a frame's message says. */
typedef struct {
  float airlight[3]; /* R, G, B from 0 to 1 */
  float haze;        /* from 0 to 1, whatever the strength */
  float confidence;  /* in that, from 0 to 1 */
  float elapsed;     /* seconds since the last report */
  bool has_luma;
  CfHistoryPicture luma __attribute__ ((aligned (8))); /* of the region */
} CfDehazeReport;

/* The far strength at which the estimate is used as it is. */
#define CF_DEHAZE_FAR_STRENGTH 0.85f

/* What one frame leaves for the next, in device memory. */
typedef struct {
  float zones[CF_SCENE_LEVELS]; /* the region's, for finding cuts */
  float airlight[3], haze;      /* as reported; the recovery from a ready map uses this airlight */
  CfAdaptiveState adaptive;
} CfDehazeState;

/* The adaptive method may run in two parts, with the denoiser between them. On a GPU, its kernels
 * may then start early, and run beside the network. */
typedef enum {
  CF_DEHAZE_WHOLE,
  CF_DEHAZE_ESTIMATE,
  CF_DEHAZE_RECOVER,
} CfDehazePart;

typedef struct {
  CfDehazePart part;
  CfFrame src, dst;     /* may be the same frame; a dst of width 0 asks only for the report */
  CfFrame transmission; /* replaces the estimate of t, unless its width is 0 */
  CfFrame correction;   /* the denoiser's, unless its width is 0; for adaptive only */
  CfRect visible;       /* src, but for a row and a column that only share chroma with it */
  CfDehazeSettings settings;
  bool restart;     /* the state holds nothing of use: a new stream, a flush or another method */
  bool retune;      /* the strength or the relighting has changed, which is to show at once */
  float elapsed;    /* seconds since the last frame */
  float unreported; /* the same since the last report */
  bool wants_luma;  /* in the report; only the adaptive method gives it */
  CfDehazeState *state;
  CfDehazeReport *report; /* may be NULL */
  uint8_t *scratch;       /* holds anything at the start of a frame */
} CfDehazeJob;

/* A method's operation takes a CfDehazeJob. It fills in the state and the report, and ends with
 * the recovery. */
typedef struct {
  const CfOperation *operation;
  gsize (*scratch_size) (const CfDehazeJob *job); /* from its frame sizes and settings */
} CfDehazeMethodInfo;

extern const CfDehazeMethodInfo cf_dehaze_methods[]; /* by CfDehazeMethod */

extern const CfOperation cf_adaptive_operation, cf_dcp_operation;
gsize cf_adaptive_scratch_size (const CfDehazeJob *job);
gsize cf_dcp_scratch_size (const CfDehazeJob *job);
/* Where in device memory the estimate says that the recovery will change no pixel. */
const bool *cf_adaptive_idle_flag (const CfDehazeJob *job);

/* The recovery from a ready map: applies the strength, the least transmission and the view. @map
 * is a gray frame of any size and depth, in which white is 1. It holds t or, for that view, the
 * dark channel. */
void cf_dehaze_recover_cpu (const CfDehazeJob *job, const CfFrame *map, CfWorkers *workers);
gboolean cf_dehaze_recover_cuda (
    const CfDehazeJob *job, const CfFrame *map, CfStream *stream, GError **error);

/* Whether the recovery takes job->transmission as its map. */
CF_INLINE bool
cf_dehaze_map_is_given (const CfDehazeJob *job)
{
  return job->transmission.width > 0 && job->settings.view != CF_DEHAZE_VIEW_DARK_CHANNEL;
}

/* 0 up to @from, rising to 1 at @to. */
CF_INLINE float
cf_ramp (float value, float from, float to)
{
  return cf_clamp ((value - from) * (1 / (to - from)), 0, 1);
}

/* A channel of the airlight property, from 0 to 1. */
CF_INLINE float
cf_dehaze_given_airlight (const CfDehazeSettings *settings, int channel)
{
  return (float) (settings->airlight >> (16 - 8 * channel) & 0xff) / 255;
}

/* How far this frame's estimates move the smoothed ones: 1 replaces them. The caller then stores
 * @zones in the state. */
CF_INLINE float
cf_dehaze_frame_weight (const CfDehazeJob *job, const float *zones)
{
  if (job->restart || job->settings.smoothing <= 0 || cf_scene_is_cut (job->state->zones, zones))
    return 1;
  return 1 - expf (-job->elapsed / job->settings.smoothing);
}

CF_INLINE float
cf_dehaze_smooth (float before, float now, float weight)
{
  return weight < 1 ? cf_mix (before, now, weight) : now;
}

/* From the state, but for the luma. */
CF_INLINE void
cf_dehaze_report (const CfDehazeJob *job, float confidence)
{
  CfDehazeReport *report = job->report;

  if (!report)
    return;
  for (int c = 0; c < 3; c++)
    report->airlight[c] = job->state->airlight[c];
  report->haze = job->state->haze;
  report->confidence = confidence;
  report->elapsed = job->unreported;
  report->has_luma = job->wants_luma;
}

G_END_DECLS
