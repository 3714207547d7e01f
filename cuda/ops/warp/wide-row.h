/* The CPU's way with any filter in a tile that is inside the picture. */
#pragma once

#include "ops/warp/tile.h"

/* Draws one row of @tile, which counts from its top. A texel has at most four bytes. */
void cf_warp_draw_wide_row (
    const CfTexelGroup *group, const CfWarpTile *tile, CfInterpolation filter, int row);
