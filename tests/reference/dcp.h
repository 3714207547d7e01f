/* The dark channel prior with a guided filter, plainly and in double precision. */
#pragma once

#include "support/picture.h"

typedef struct {
  int patch_radius, guide_radius;
  double omega, airlight_fraction, guide_epsilon;
  GstVideoRectangle roi; /* the whole picture if its width is 0 */
} DcpParameters;

#define DCP_DEFAULTS ((DcpParameters){ 7, 30, 0.95, 0.001, 0.00046 })

/* Colours are RGB, and all values run from 0 to 1. Maps have the picture's size. */
void dcp_airlight (const Picture *picture, const DcpParameters *parameters, double airlight[3]);
double *dcp_dark_channel (const Picture *picture, int radius, const double airlight[3]);
double dcp_haze (const Picture *picture, const DcpParameters *parameters, const double airlight[3]);
double *dcp_transmission (
    const Picture *picture, const DcpParameters *parameters, const double airlight[3]);

/* Coloured blocks at many depths, under a sky, in slightly noisy haze of the colour @airlight. */
Picture *dcp_hazy_scene (const GstVideoInfo *info, const double airlight[3], guint32 seed);
