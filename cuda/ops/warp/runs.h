/* Drawing on the CPU, with a run of texels at a time. */
#pragma once

#include "image/resample/cpu/kernels.h"
#include "ops/warp/tile.h"

/* These draw @area, which is up to CF_RUN_ROWS of a tile. They set a bit of @near_edge for each
 * texel that is not yet right, being near the picture's edge or having too wide a filter. */
void cf_warp_draw_regular_run (const CfWarpJob *job, const CfTexelGroup *group,
    const CfWarpTile *tile, CfRect area, uint32_t near_edge[CF_RUN_ROWS]);
void cf_warp_draw_spots_run (const CfWarpJob *job, const CfTexelGroup *group,
    const CfSpot spots[CF_RUN], CfRect area, uint32_t near_edge[CF_RUN_ROWS]);
