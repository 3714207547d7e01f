/* The plain blend of two frames whose 32-bit words line up, at the speed of memory. */
#pragma once

#include "ops/blend/pixel.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef enum {
  CF_MIX_BYTES,  /* one weight for 8-bit samples */
  CF_MIX_SHORTS, /* one weight for 16-bit samples */
  CF_MIX_PIXELS, /* 32-bit RGB in any two orders, with alpha in either */
} CfMixKind;

typedef struct {
  CfFrame back, front, result;
  CfMixKind kind;
  /* A pixel's weight, from its fourth byte. A choice in the loop would keep it from vectorising. */
  float alpha_per_level, alpha_at_zero;
  uint32_t weight;  /* alpha, out of 256 for bytes and out of 65536 for shorts */
  uint32_t padding; /* the bits of a word that are left alone */
} CfMixJob;

extern const CfOperation cf_mix_operation;

/* Whether they are one format that has no more than a word to a pixel, or two of 32-bit RGB. */
bool cf_mix_can_read (const CfFormat *back, const CfFormat *front);
CfMixKind cf_mix_choose_kind (const CfFormat *back, const CfFormat *front);
/* The frames have one size. */
CfMixJob cf_mix_job (const CfFrame *back, const CfFrame *result, const CfFrame *front, float alpha);

gboolean cf_mix_run_cuda (const void *data, CfStream *stream, GError **error);

/* Two bytes at a time, each with 16 bits to grow into. */
CF_INLINE uint32_t
cf_mix_bytes (const CfMixJob *job, uint32_t back, uint32_t front)
{
  const uint32_t even = 0x00ff00ff, half = 0x00800080;
  uint32_t rest = 256 - job->weight;
  uint32_t low = (back & even) * rest + (front & even) * job->weight + half;
  uint32_t high = (back >> 8 & even) * rest + (front >> 8 & even) * job->weight + half;
  uint32_t mixed = (low >> 8 & even) | (high & ~even);

  return (mixed & ~job->padding) | (back & job->padding);
}

CF_INLINE uint32_t
cf_mix_short (const CfMixJob *job, uint32_t back, uint32_t front)
{
  uint32_t max = (uint32_t) cf_format_max_value (&job->back.format);
  int shift = job->back.format.shift;
  uint32_t sum =
      (back >> shift & max) * (65536 - job->weight) + (front >> shift & max) * job->weight;

  return (sum + 32768) >> 16 << shift;
}

CF_INLINE uint32_t
cf_mix_shorts (const CfMixJob *job, uint32_t back, uint32_t front)
{
  return cf_mix_short (job, back, front) | cf_mix_short (job, back >> 16, front >> 16) << 16;
}

/* The fourth sample of each pixel, in and out, is its byte of alpha or padding. */
CF_INLINE CfBlendPixel
cf_mix_pixel (const CfMixJob *job, CfBlendPixel back, CfBlendPixel front, bool back_has_alpha)
{
  CfBlendPixel result;

  front.alpha = front.alpha * job->alpha_per_level + job->alpha_at_zero;
  back.alpha *= back_has_alpha ? 1.0f / 255 : 1;
  result = cf_blend_over (back, front, back_has_alpha);
  result.alpha *= back_has_alpha ? 255.0f : 1;
  return result;
}

G_END_DECLS
