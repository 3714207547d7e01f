/* The CPU's way through any format: a strip of pixels unpacked to floats, small enough for the
 * first cache. tile.cuh is the same for the GPU. */
#pragma once

#include "image/frame.h"
#include "runtime/workers.h"

G_BEGIN_DECLS

#define CF_STRIP_WIDTH 512

/* The pixels that share one row of chroma, as sample values. Where the frame ends within a chroma
 * sample, `first` repeats its last row or column. */
typedef struct {
  int x, y, columns, rows;
  _Alignas(64) float first[2][CF_STRIP_WIDTH];         /* Y or R */
  float second[CF_STRIP_WIDTH], third[CF_STRIP_WIDTH]; /* U and V, or G and B; 0 for gray */
  float fourth[CF_STRIP_WIDTH];                        /* alpha or padding */
} CfStrip;

/* @x and @y are multiples of the chroma subsampling. */
void cf_strip_load (CfStrip *strip, const CfFrame *frame, int x, int y);
/* Rounds, and clips to what a sample can hold. */
void cf_strip_store (const CfStrip *strip, const CfFrame *frame);

/* The same for row @y of one plane, under @columns pixels from @x: CF_STRIP_WIDTH at most. There
 * is a lane for each component; those of other planes are not touched. */
void cf_row_load (
    const CfFrame *frame, int plane, int x, int y, int columns, float *const lanes[4]);
void cf_row_store (
    const CfFrame *frame, int plane, int x, int y, int columns, float *const lanes[4]);

typedef void (*CfStripFunc) (const void *data, CfStrip *strip, int worker);

/* Calls @func on the strips of @src that cover @region, or all if it is NULL, and stores them in
 * @dst unless that is NULL. Strips may reach past the region, but only into its chroma rows. */
void cf_strips_run (CfWorkers *workers, const CfFrame *src, const CfFrame *dst,
    const CfRect *region, CfStripFunc func, const void *data);

G_END_DECLS
