#include "image/denoise/noise-steps.h"

#include <string.h>

void
cf_noise_estimate_cpu (const CfNoiseJob *job)
{
  CfNoiseCounts *counts = &job->state->counts;
  CfNoiseSummary summaries[CF_NOISE_GROUPS];

  memset (counts, 0, sizeof *counts);
  for (int patch = 0; patch < cf_noise_patch_count (&job->src.format); patch++)
    cf_noise_count_patch (job, patch);
  cf_noise_find_cut (job, counts);
  for (int i = 0; i < CF_NOISE_GROUPS * CF_NOISE_QUANTILES; i++)
    cf_noise_summarize (counts, i, summaries);
  for (int i = 0; i < CF_NOISE_GROUPS; i++)
    cf_noise_update_group (job, summaries, i, &job->state->group[i]);
  for (int entry = 0; entry < CF_NOISE_TABLE_SIZE; entry++)
    cf_noise_fill_table (job, entry);
  cf_noise_conclude (job, counts);
  for (int level = 0; level < CF_NOISE_LEVELS; level++)
    cf_noise_fill_level (job->state, level);
}
