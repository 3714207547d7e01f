/* The CPU's loops over lanes: rows of one component's integer samples. Each reads and writes its
 * lanes once, so that a conversion takes few passes. */
#pragma once

#include "image/convert/pass.h"

G_BEGIN_DECLS

/* The most samples in a lane. */
#define CF_LANE_LENGTH 2048
/* The most that are dithered in one call. */
#define CF_DITHER_LENGTH 256

typedef struct {
  uint8_t *data;
  int bytes; /* of a sample */
  int shift; /* bits below the value, which may hold anything */
  int max;   /* masks the value */
  int unit;  /* the value of one level: filters leave their sums undivided */
} CfLane;

/* Between row @y of a plane whose components are interleaved, under @columns pixels from @x, and
 * their lanes. */
void cf_lanes_move_plane (const CfFrame *frame, int plane, int x, int y, int columns,
    uint8_t *const lanes[4], bool store);

/* Halves round to even, so that colours do not drift. */
void cf_lanes_average (uint8_t *mean, const uint8_t *a, const uint8_t *b, int count);

/* These two multiply the unit by 8 and by 4, so a sample may have 11 bits. The second makes @count
 * samples of the grid @to, and reads one before and two after those that they cover. */
void cf_lanes_filter_down (uint16_t *out, const CfLane rows[3], CfChromaTaps taps, int count);
void cf_lanes_filter_across (
    uint16_t *out, const uint16_t *in, CfSampleGrid from, CfSampleGrid to, int count);

/* Where either lane has more than 8 bits. It rounds and clips. @dither repeats after
 * CF_DITHER_LENGTH. */
void cf_lanes_rescale (
    CfLane out, CfLane in, float factor, float offset, const float *dither, int count);
/* From and to 8-bit levels: a row of a matrix on one lane, or on three of which the last two are
 * alike. */
void cf_lanes_mix (uint8_t *out, const CfLane *in, int n_lanes, const float factors[4], int count);

/* From 8-bit luma, and subsampled chroma that has been filtered down, to 8-bit RGB. @count is even.
 */
void cf_lanes_to_rgb (uint8_t *const rgb[3], const uint8_t *luma, const uint16_t *u,
    const uint16_t *v, const CfConvertPass *pass, int count);

/* Whether @pass is from 8-bit SDR to 8-bit SDR, with primaries that are near each other. */
bool cf_lanes_can_map (const CfConvertPass *pass);
/* Such a pass. The last two lanes have 16 bits, and come out with a unit of 8. */
void cf_lanes_map (const CfLane out[3], const CfLane in[3], const CfConvertPass *pass, int count);

typedef uint16_t CfPair __attribute__ ((aligned (1), may_alias));

/* gcc would clip to a constant with a blend, which is slower than a minimum. */
CF_INLINE int
cf_hide (int constant)
{
  __asm__("" : "+r"(constant));
  return constant;
}

CF_INLINE int16_t
cf_multiply_high (int16_t a, int16_t b)
{
  return (int16_t) ((a * b) >> 16);
}

G_END_DECLS
