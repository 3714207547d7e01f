/* All that the options do to a picture, in this order: warp it, turn it upright, dehaze it, rotate
 * and scale it, and add the logo. */
#pragma once

#include "effects/device.h"

#define LARGEST_SIDE 16384

/* What makes a stored picture upright. */
typedef enum {
  DIRECTION_IDENTITY,
  DIRECTION_90R,
  DIRECTION_180,
  DIRECTION_90L,
  DIRECTION_HORIZ,
  DIRECTION_VERT,
  DIRECTION_UL_LR,
  DIRECTION_UR_LL,
} Direction;

gboolean direction_transposes (Direction direction);

typedef struct {
  char **dehaze, **warp; /* settings of the library as "NAME=VALUE", or NULL */
  double angle;
  int box_width, box_height; /* to scale into, or 0 */
  const CfPicture *logo;
  gboolean compare;
  gboolean wraps; /* the input's tags say that its left and right edges meet */
} EffectSettings;

/* Whether the picture is moved, scaled or added to, for which it must be upright. */
gboolean effect_settings_change_layout (const EffectSettings *settings);

typedef struct Effects Effects;

/* With turn_back, a result has the input's orientation. Nothing in the settings is kept. */
Effects *effects_new (Device *device, const EffectSettings *settings, Direction upright,
    gboolean turn_back, GError **error);
void effects_free (Effects *effects);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Effects, effects_free)

/* The result of this input, with no planes. */
gboolean effects_describe_result (
    Effects *effects, const CfPicture *in, CfPicture *result, GError **error);

/* As cf_filter_process(). An output of NULL only measures. One of another shape than the result's
 * gets borders. It may be the input itself, if it has the same size and there is no comparison. */
gboolean effects_process (
    Effects *effects, const CfPicture *in, const CfPicture *out, gint64 time, GError **error);

/* For the reading and the alarm. */
CfFilter *effects_dehazer (Effects *effects);
