/* Reading, writing and unpacking texels. */
#pragma once

#include "rotate/rotate.h"

#define CF_TEXEL_CHANNELS 4

CF_INLINE int
cf_texel_bytes (const CfRotateLayer *layer)
{
  return layer->channels * layer->sample_bytes;
}

CF_INLINE uint8_t *
cf_texel_address (const CfRotateLayer *layer, const CfTexels *texels, int x, int y)
{
  return texels->data + y * texels->stride + x * layer->step;
}

CF_INLINE uint32_t
cf_texel_read (const CfRotateLayer *layer, int x, int y)
{
  const uint8_t *from = cf_texel_address (layer, &layer->src, x, y);
  int bytes = cf_texel_bytes (layer);

  if (bytes == 1)
    return *from;
  if (layer->whole)
    return bytes == 2 ? *(const uint16_t *) from : *(const uint32_t *) from;
  return from[0] | from[1] << 8 | (bytes > 2 ? from[2] << 16 : 0) |
      (bytes > 3 ? (uint32_t) from[3] << 24 : 0);
}

CF_INLINE void
cf_texel_write (const CfRotateLayer *layer, int x, int y, uint32_t texel)
{
  uint8_t *to = cf_texel_address (layer, &layer->dst, x, y);
  int bytes = cf_texel_bytes (layer);

  if (layer->whole && bytes == 4) {
    *(uint32_t *) to = texel;
  } else if (layer->whole && bytes == 2) {
    *(uint16_t *) to = (uint16_t) texel;
  } else {
    for (int i = 0; i < 4; i++) {
      if (i < bytes)
        to[i] = (uint8_t) (texel >> 8 * i);
    }
  }
}

CF_INLINE int
cf_texel_bit (const CfRotateLayer *layer, int channel)
{
  return channel * 8 * layer->sample_bytes + layer->shift;
}

CF_INLINE float
cf_texel_sample (const CfRotateLayer *layer, int channel, uint32_t texel)
{
  return (float) (int) (texel >> cf_texel_bit (layer, channel) & layer->max_value);
}

/* Rounds and clips. The other channels are zero. */
CF_INLINE uint32_t
cf_texel_from_sample (const CfRotateLayer *layer, int channel, float value)
{
  return (uint32_t) (int) (cf_clamp (value, 0, (float) layer->max_value) + 0.5f)
      << cf_texel_bit (layer, channel);
}
