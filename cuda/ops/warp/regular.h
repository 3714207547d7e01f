/* Drawing a regular tile on the CPU, with a run of texels at a time. */
#pragma once

#include "image/resample/cpu/kernels.h"
#include "ops/warp/tile.h"

/* Draws the rows from @top on, which counts from the tile's first. Sets a bit of @near_edge for
 * each texel that is near the picture's edge, and so is not yet right. */
void cf_warp_draw_run (const CfWarpJob *job, const CfTexelGroup *group, const CfWarpTile *tile,
    int top, uint32_t near_edge[CF_RUN_ROWS]);
