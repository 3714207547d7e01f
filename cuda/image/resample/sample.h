/* Samplers, for an operation that looks up its own positions. Beyond the picture, its edge repeats.
 * Give them constants for a kind and a filter, and only that code is left. */
#pragma once

#include "image/resample/texel.h"

/* The two neighbours of a position along one axis, and the second's weight. */
typedef struct {
  int first, second;
  float weight;
} CfNeighbours;

/* @index is 0 at the centre of the first of @length values. */
CF_INLINE CfNeighbours
cf_neighbours (float index, int length)
{
  float inside = cf_clamp (index, 0, (float) (length - 1));
  int first = (int) inside;
  CfNeighbours neighbours = { first, MIN (first + 1, length - 1), inside - (float) first };

  return neighbours;
}

/* From the index of a texel to its position in the frame, in pixels, and back. */
CF_INLINE float
cf_sites_position (CfSites sites, int index)
{
  return sites.first + sites.spacing * (float) index;
}

CF_INLINE float
cf_sites_index (CfSites sites, float position)
{
  return (position - sites.first) * (sites.spacing == 1 ? 1 : 0.5f);
}

/* Texels added up, each by its weight and its alpha. */
typedef struct {
  float channel[CF_TEXEL_CHANNELS];
  float weight; /* of the filter */
  float share;  /* the same times alpha, where there is any */
} CfTexelSum;

CF_INLINE void
cf_sum_add (
    CfTexelSum *sum, const CfTexelGroup *group, CfTexelKind kind, CfTexel texel, float weight)
{
  float share = weight;

  if (cf_texel_has_alpha (group, kind))
    share *= cf_texel_alpha (group, kind, texel) + CF_LEAST_ALPHA;
  for (int c = 0; c < kind.channels; c++)
    sum->channel[c] += share * cf_texel_sample (group, kind, c, texel);
  sum->weight += weight;
  sum->share += share;
}

CF_INLINE CfTexel
cf_sum_mean (const CfTexelSum *sum, const CfTexelGroup *group, CfTexelKind kind)
{
  float scale =
      cf_reciprocal (kind.channels == 4 ? cf_max (sum->share, CF_LEAST_SHARE) : sum->weight);
  CfTexel texel = 0;

  for (int c = 0; c < kind.channels; c++) {
    bool is_alpha = kind.channels == 4 && c == group->alpha_channel;

    texel |= cf_texel_from_sample (group, kind, c,
        is_alpha ? sum->share * cf_reciprocal (sum->weight) : sum->channel[c] * scale);
  }
  return texel;
}

/* In all of these, @x and @y are indices of the source's texels: see cf_sites_index(). */
CF_INLINE CfTexel
cf_sample_nearest (const CfTexelGroup *group, CfTexelKind kind, float x, float y)
{
  return cf_texel_read (group, kind, cf_neighbours (x + 0.5f, group->src.width).first,
      cf_neighbours (y + 0.5f, group->src.height).first);
}

/* Where the picture does not shrink. */
CF_INLINE CfTexel
cf_sample_bilinear (const CfTexelGroup *group, CfTexelKind kind, float x, float y)
{
  CfNeighbours across = cf_neighbours (x, group->src.width);
  CfNeighbours down = cf_neighbours (y, group->src.height);
  CfTexelSum sum = { { 0 }, 0, 0 };

  for (int i = 0; i < 4; i++)
    cf_sum_add (&sum, group, kind,
        cf_texel_read (
            group, kind, i & 1 ? across.second : across.first, i & 2 ? down.second : down.first),
        (i & 1 ? across.weight : 1 - across.weight) * (i & 2 ? down.weight : 1 - down.weight));
  sum.weight = 1;
  return cf_sum_mean (&sum, group, kind);
}

/* The taps of a filter along one axis. */
typedef struct {
  int first, last;
  float centre, narrowing;
} CfTaps;

/* A @ratio above 1, of source texels to one of the output, widens the filter. */
CF_INLINE CfTaps
cf_taps (CfInterpolation filter, float index, float ratio, int length)
{
  float stretch = cf_clamp (ratio, 1, (float) length), reach = (float) filter * stretch;
  float centre = cf_clamp (index, -reach, (float) length + reach);
  CfTaps taps = { (int) floorf (centre - reach) + 1, (int) ceilf (centre + reach) - 1, centre,
    cf_reciprocal (stretch) };

  return taps;
}

CF_INLINE float
cf_taps_weight (const CfTaps *taps, CfInterpolation filter, int index)
{
  return cf_filter_weight (filter, ((float) index - taps->centre) * taps->narrowing);
}
