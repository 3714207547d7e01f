/* The filter for saturation, gains and a matrix. With its defaults it only converts. */
#pragma once

#include "filter/class.h"

G_BEGIN_DECLS

extern const CfFilterClass cf_color_filter_class;

G_END_DECLS
