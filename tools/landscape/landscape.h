/* A generated landscape whose depth and haze-free colours are known. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* A thick daytime haze. Beta is per kilometre. */
#define LANDSCAPE_DEFAULT_BETA 0.55f
#define LANDSCAPE_DEFAULT_AIRLIGHT ((const float[3]){ 0.80f, 0.82f, 0.85f })

/* The depth of the sky in kilometres. All land is nearer. */
#define LANDSCAPE_SKY_DEPTH 6.0f

/* Rows run from the top, with no padding. */
typedef struct {
  int width, height;
  float *clear; /* R, G, B for each pixel: gamma-encoded, from 0 to 1 */
  float *depth; /* kilometres from the camera */
} Landscape;

/* Every size shows the same scene, and shapes other than 16:9 show its middle. The result does not
 * depend on the number of processors. */
Landscape *landscape_new (int width, int height);
void landscape_free (Landscape *landscape);

/* t = exp (-beta * depth), one value a pixel. Free with g_free(). */
float *landscape_transmission (const Landscape *landscape, float beta);

/* I = J * t + A * (1 - t), laid out like the clear picture. Free with g_free(). */
float *landscape_haze (const Landscape *landscape, float beta, const float airlight[3]);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Landscape, landscape_free)

G_END_DECLS
