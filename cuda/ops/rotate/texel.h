/* Reading, writing and unpacking texels. */
#pragma once

#include "ops/rotate/rotate.h"

#define CF_TEXEL_CHANNELS 4

CF_INLINE int
cf_texel_bytes (const CfRotateGroup *group)
{
  return group->channels * group->sample_bytes;
}

CF_INLINE uint8_t *
cf_texel_address (const CfRotateGroup *group, const CfTexels *texels, int x, int y)
{
  return texels->data + y * texels->stride + x * group->step;
}

CF_INLINE uint32_t
cf_texel_read (const CfRotateGroup *group, int x, int y)
{
  const uint8_t *from = cf_texel_address (group, &group->src, x, y);
  int bytes = cf_texel_bytes (group);

  if (bytes == 1)
    return *from;
  if (group->whole)
    return bytes == 2 ? *(const uint16_t *) from : *(const uint32_t *) from;
  return from[0] | from[1] << 8 | (bytes > 2 ? from[2] << 16 : 0) |
      (bytes > 3 ? (uint32_t) from[3] << 24 : 0);
}

CF_INLINE void
cf_texel_write (const CfRotateGroup *group, int x, int y, uint32_t texel)
{
  uint8_t *to = cf_texel_address (group, &group->dst, x, y);
  int bytes = cf_texel_bytes (group);

  if (group->whole && bytes == 4) {
    *(uint32_t *) to = texel;
  } else if (group->whole && bytes == 2) {
    *(uint16_t *) to = (uint16_t) texel;
  } else {
    for (int i = 0; i < 4; i++) {
      if (i < bytes)
        to[i] = (uint8_t) (texel >> 8 * i);
    }
  }
}

CF_INLINE int
cf_texel_bit (const CfRotateGroup *group, int channel)
{
  return channel * 8 * group->sample_bytes + group->shift;
}

CF_INLINE float
cf_texel_sample (const CfRotateGroup *group, int channel, uint32_t texel)
{
  return (float) (int) (texel >> cf_texel_bit (group, channel) & group->max_value);
}

/* Rounds and clips. The other channels are zero. */
CF_INLINE uint32_t
cf_texel_from_sample (const CfRotateGroup *group, int channel, float value)
{
  return (uint32_t) (int) (cf_clamp (value, 0, (float) group->max_value) + 0.5f)
      << cf_texel_bit (group, channel);
}
