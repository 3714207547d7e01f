#include "image/denoise/noise-steps.h"

#include <string.h>

void
cf_noise_estimate_cpu (const CfNoiseJob *job)
{
  CfNoiseCounts *counts = &job->state->counts;

  /* A restart clears the rest of the state too. */
  memset (job->state, 0, job->restart ? sizeof *job->state : sizeof *counts);
  for (int patch = 0; patch < cf_noise_patch_count (&job->src.format); patch++)
    cf_noise_count_patch (job, patch);
  cf_noise_find_cut (job, counts);
  for (int group = 0; group < CF_NOISE_GROUPS; group++)
    cf_noise_update_group (job, counts, group);
  for (int entry = 0; entry < CF_NOISE_TABLE_SIZE; entry++)
    cf_noise_fill_table (job, entry);
  cf_noise_conclude (job, counts);
}
