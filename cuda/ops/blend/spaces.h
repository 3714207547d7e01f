/* Which differences between two colour spaces matter when one picture is laid on another. */
#pragma once

#include "image/frame.h"

G_BEGIN_DECLS

/* Fills in the primaries and transfer functions that are unknown, and gives @overlay the frame's
 * where both are ordinary SDR, so that a logo keeps its values there. */
void cf_blend_settle_spaces (CfFormat *frame, CfFormat *overlay);

G_END_DECLS
