/* One pass of the converter, over a frame or a field, and the maths that both backends share.
 *
 * Chroma is interpolated linearly on its way up, and averaged over the area of a sample on its way
 * down. From YUV to YUV it goes straight from grid to grid, so that it is not blurred by both. */
#pragma once

#include "image/convert.h"
#include "image/transfer.h"

G_BEGIN_DECLS

/* Along one axis, sample i lies at pixel (i << shift) + offset. */
typedef struct {
  int shift;
  float offset;
} CfSampleGrid;

typedef struct {
  CfSampleGrid x, y;
} CfSiting;

typedef struct {
  CfFrame src, dst;
  CfSiting src_chroma, dst_chroma;
  CfMatrix matrix; /* from samples to samples; or, if the map is needed, to RGB */
  CfColorMap map;
  CfMatrix after_map;
  float alpha_scale;
  bool chroma_is_direct; /* subsampled chroma comes from the source's chroma alone */
  bool luma_is_direct;   /* and luma from luma alone, so that no pixel needs its chroma */
  bool dithers, is_precise;
} CfConvertPass;

/* Returns how many passes @job takes. */
int cf_convert_plan (const CfConvertJob *job, CfConvertPass passes[2]);

/* Each backend has code for any pass, and quicker code for most. */
void cf_convert_floats (const CfConvertPass *pass, CfWorkers *workers);
/* False, with nothing done, if @pass is not among its cases. */
bool cf_convert_integers (const CfConvertPass *pass, CfWorkers *workers);
/* From column @left on, a multiple of 8. */
gboolean cf_convert_rows (const CfConvertPass *pass, int left, CfStream *stream, GError **error);
gboolean cf_convert_run_cuda (const void *data, CfStream *stream, GError **error);

/* From YUV to YUV, whether chroma stays in its columns, and either in its rows too or becomes the
 * mean of two. */
bool cf_convert_keeps_chroma_simple (const CfConvertPass *pass);

/* Weights on three samples in a row. Those beyond the edge repeat the last. */
typedef struct {
  int first;
  float weight[3];
} CfChromaTaps;

CF_INLINE CfSampleGrid
cf_pixel_grid (void)
{
  CfSampleGrid grid = { 0, 0 };

  return grid;
}

/* What sample @index of @to takes from the samples of @from. */
CF_INLINE CfChromaTaps
cf_chroma_taps (CfSampleGrid from, CfSampleGrid to, int index)
{
  bool shrinks = to.shift > from.shift;
  float centre = ((float) (index << to.shift) + to.offset - from.offset) * (from.shift ? 0.5f : 1);
  float start = shrinks ? centre - 0.5f : centre, first = floorf (start), part = start - first;
  CfChromaTaps taps = { (int) first,
    { shrinks ? 0.5f - part / 2 : 1 - part, shrinks ? 0.5f : part, shrinks ? part / 2 : 0 } };

  return taps;
}

/* Pixel 2i lies this far from chroma sample i towards the one before, and pixel 2i + 1 towards the
 * one after. */
CF_INLINE float
cf_chroma_lean (CfSampleGrid grid, int parity)
{
  return (parity ? 1 - grid.offset : grid.offset) / 2;
}

#define CF_DITHER_PERIOD 8

/* Bayer's ordered dither, within half a level either way. It depends on the place alone, so still
 * pictures stay still. */
CF_INLINE float
cf_dither (int x, int y)
{
  int z = x ^ y;
  int rank =
      (z & 1) << 5 | (y & 1) << 4 | (z & 2) << 2 | (y & 2) << 1 | (z & 4) >> 1 | (y & 4) >> 2;

  return (float) rank * (1 / 64.0f) - 63 / 128.0f;
}

/* A pixel's weight in the chroma that it shares. Where all are transparent, all have the same. */
CF_INLINE float
cf_alpha_weight (float alpha)
{
  return cf_max (alpha, 1e-6f);
}

G_END_DECLS
