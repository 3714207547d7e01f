/* The tables that scale one axis of a picture. */
#pragma once

#include "image/resample/cpu/kernels.h"

/* For @length texels of the output. */
CfFilters cf_filters_new (const CfFilterAxis *axis, int length);
void cf_filters_free (CfFilters *filters);

/* For the nearest texels of a row, which @across gives, with no gaps between them. It has no pieces
 * if they lie too far apart, or a row is too short. */
CfPicker cf_picker_new (const CfTexelGroup *group, const CfFilters *across);
void cf_picker_free (CfPicker *picker);
