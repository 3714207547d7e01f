/* A frame taken apart into groups of components whose samples lie side by side, such as the UV of
 * NV12 or the four of RGBA. A group's samples at one position are a texel. Resampling treats all
 * channels but alpha alike, so it never has to sort them. */
#pragma once

#include "image/frame.h"
#include "image/resample/filter.h"

G_BEGIN_DECLS

#define CF_MAX_TEXEL_GROUPS 3
#define CF_TEXEL_CHANNELS 4

/* Its bytes as they lie in memory. */
typedef uint64_t CfTexel;

/* Where texels lie along one axis of a frame, in pixels: the first pixel reaches from 0 to 1. */
typedef struct {
  float first, spacing;
} CfSites;

typedef struct {
  uint8_t *data;
  ptrdiff_t stride;
  int width, height;
  CfSites x, y;
} CfTexels;

/* What code wants as constants: see CF_WITH_TEXEL_KIND(). */
typedef struct {
  int channels, sample_bytes;
} CfTexelKind;

typedef enum {
  CF_RESAMPLE_MOVE,  /* each texel is a copy of one */
  CF_RESAMPLE_SCALE, /* rows and columns stay upright, so they are filtered one after the other */
  CF_RESAMPLE_AFFINE,
} CfResampleMethod;

typedef struct {
  CfTexels src, dst;
  int x_shift, y_shift;

  int channels, sample_bytes;
  int step;   /* bytes from a texel to the next */
  bool whole; /* every texel can be read and written as one aligned integer */
  bool big_endian;
  int shift, max_value;
  int alpha_channel; /* the first, the last or -1 */
  CfTexel background;

  /* Only in a CfResampleJob. */
  CfResampleMethod method;
  CfFilterAxis across, down;
} CfTexelGroup;

/* Returns their number. The source's texels are those that the pixels of @crop use. The frames
 * have one format, but for the siting of chroma. @background is 0xAARRGGBB. */
int cf_texel_groups (const CfFrame *src, CfRect crop, const CfFrame *dst, uint32_t background,
    CfTexelGroup groups[CF_MAX_TEXEL_GROUPS]);

CF_INLINE CfTexelKind
cf_texel_kind (int channels, int sample_bytes)
{
  CfTexelKind kind = { channels, sample_bytes };

  return kind;
}

/* Calls function (..., kind) with a constant, for each kind that a group can have. */
#define CF_WITH_TEXEL_KIND(group, function, ...) \
  do { \
    bool is_narrow = (group)->sample_bytes == 1; \
    if ((group)->channels == 1 && is_narrow) \
      function (__VA_ARGS__, cf_texel_kind (1, 1)); \
    else if ((group)->channels == 1) \
      function (__VA_ARGS__, cf_texel_kind (1, 2)); \
    else if ((group)->channels == 2 && is_narrow) \
      function (__VA_ARGS__, cf_texel_kind (2, 1)); \
    else if ((group)->channels == 2) \
      function (__VA_ARGS__, cf_texel_kind (2, 2)); \
    else if ((group)->channels == 3) \
      function (__VA_ARGS__, cf_texel_kind (3, 1)); \
    else if (is_narrow) \
      function (__VA_ARGS__, cf_texel_kind (4, 1)); \
    else \
      function (__VA_ARGS__, cf_texel_kind (4, 2)); \
  } while (0)

/* For code that is not worth a copy for each kind. */
CF_INLINE CfTexelKind
cf_texel_kind_of (const CfTexelGroup *group)
{
  return cf_texel_kind (group->channels, group->sample_bytes);
}

CF_INLINE int
cf_texel_bytes (const CfTexelGroup *group)
{
  return group->channels * group->sample_bytes;
}

CF_INLINE uint8_t *
cf_texel_address (const CfTexelGroup *group, const CfTexels *texels, int x, int y)
{
  return texels->data + y * texels->stride + x * group->step;
}

CF_INLINE CfTexel
cf_texel_read (const CfTexelGroup *group, CfTexelKind kind, int x, int y)
{
  const uint8_t *from = cf_texel_address (group, &group->src, x, y);
  const uint16_t *wide = (const uint16_t *) from;
  int bytes = kind.channels * kind.sample_bytes;

  if (bytes == 1)
    return *from;
  if (bytes != 3 && group->whole)
    return bytes == 2 ? *wide : bytes == 4 ? *(const uint32_t *) from : *(const uint64_t *) from;
  if (bytes == 8)
    return wide[0] | (CfTexel) wide[1] << 16 | (CfTexel) wide[2] << 32 | (CfTexel) wide[3] << 48;
  return (uint32_t) (from[0] | from[1] << 8 | (bytes > 2 ? from[2] << 16 : 0)) |
      (bytes > 3 ? (uint32_t) from[3] << 24 : 0);
}

CF_INLINE void
cf_texel_write (const CfTexelGroup *group, CfTexelKind kind, int x, int y, CfTexel texel)
{
  uint8_t *to = cf_texel_address (group, &group->dst, x, y);
  int bytes = kind.channels * kind.sample_bytes;

  if (group->whole && bytes == 8) {
    *(uint64_t *) to = texel;
  } else if (group->whole && bytes == 4) {
    *(uint32_t *) to = (uint32_t) texel;
  } else if (group->whole && bytes == 2) {
    *(uint16_t *) to = (uint16_t) texel;
  } else {
    for (int i = 0; i < 8; i++) {
      if (i < bytes)
        to[i] = (uint8_t) (texel >> 8 * i);
    }
  }
}

/* Between the order of a 16-bit sample's bytes in memory and the machine's. */
CF_INLINE uint32_t
cf_texel_order (const CfTexelGroup *group, uint32_t bits)
{
#ifdef __CUDA_ARCH__
  return __byte_perm (bits, 0, group->big_endian ? 0x4401 : 0x4410);
#else
  int turn = group->big_endian ? 8 : 0;

  return ((bits & 0xffff) >> turn | bits << turn) & 0xffff;
#endif
}

CF_INLINE float
cf_texel_sample (const CfTexelGroup *group, CfTexelKind kind, int channel, CfTexel texel)
{
  int bit = channel * 8 * kind.sample_bytes;
  uint32_t bits = (bit < 32 ? (uint32_t) texel : (uint32_t) (texel >> 32)) >> bit % 32;

  if (kind.sample_bytes == 1)
    return (float) (int) (bits & 255);
  return (float) (int) (cf_texel_order (group, bits) >> group->shift & group->max_value);
}

/* Rounds and clips. The other channels are zero. */
CF_INLINE CfTexel
cf_texel_from_sample (const CfTexelGroup *group, CfTexelKind kind, int channel, float value)
{
  int bit = channel * 8 * kind.sample_bytes;
  /* gcc makes a branch of a limit that is a constant float. */
  float max = (float) group->max_value;
  int rounded = (int) cf_clamp (value + 0.5f, -max, max);
  uint32_t bits = (uint32_t) MAX (rounded, 0);

  if (kind.sample_bytes == 2)
    bits = cf_texel_order (group, bits << group->shift);
  return bit < 32 ? bits << bit % 32 : (CfTexel) bits << bit;
}

/* Alpha counts as this much more than it is, in levels, so that an area with none keeps its
 * colour. Beside anything that can be seen, that is less than half a level of colour. */
#define CF_LEAST_ALPHA (1.0f / 2048)
/* What colour is divided by where a filter's negative lobes leave no alpha at all. */
#define CF_LEAST_SHARE 1e-9f

CF_INLINE bool
cf_texel_has_alpha (const CfTexelGroup *group, CfTexelKind kind)
{
  return kind.channels == 4 && group->alpha_channel >= 0;
}

/* In a CfResampleJob. A single tap needs no weighing. */
CF_INLINE bool
cf_weighs_by_alpha (const CfTexelGroup *group)
{
  return group->alpha_channel >= 0 && group->across.filter != CF_INTERPOLATION_NEAREST;
}

CF_INLINE float
cf_texel_alpha (const CfTexelGroup *group, CfTexelKind kind, CfTexel texel)
{
  return cf_texel_sample (
      group, kind, 0, group->alpha_channel ? texel >> 24 * kind.sample_bytes : texel);
}

/* Lays @texel, which covers a share of its place from 0 to 1, over the background. */
CF_INLINE CfTexel
cf_texel_over_background (const CfTexelGroup *group, CfTexelKind kind, CfTexel texel, float cover)
{
  float color_cover = cover;
  CfTexel result = 0;

  if (cover >= 1)
    return texel;
  if (cover <= 0)
    return group->background;
  if (cf_texel_has_alpha (group, kind)) {
    float front = cover * cf_texel_alpha (group, kind, texel);
    float back = (1 - cover) * cf_texel_alpha (group, kind, group->background);

    if (front + back > 0)
      color_cover = cf_divide (front, front + back);
  }
  for (int c = 0; c < kind.channels; c++)
    result |= cf_texel_from_sample (group, kind, c,
        cf_mix (cf_texel_sample (group, kind, c, group->background),
            cf_texel_sample (group, kind, c, texel),
            c == group->alpha_channel ? cover : color_cover));
  return result;
}

G_END_DECLS
