#include "ops/dehaze/dehaze.h"

const CfDehazeMethodInfo cf_dehaze_methods[] = {
  [CF_DEHAZE_ADAPTIVE] = { &cf_adaptive_operation, cf_adaptive_scratch_size },
  [CF_DEHAZE_DCP] = { &cf_dcp_operation, cf_dcp_scratch_size },
};
