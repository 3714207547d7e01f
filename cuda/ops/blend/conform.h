/* The CPU's short cut past a layer: an 8-bit planar overlay in the colour space of the frame below
 * it is scaled and repacked one component at a time, into that frame's format. */
#pragma once

#include "ops/blend/layer.h"

G_BEGIN_DECLS

#define CF_CONFORM_MAX_SHRINK 8

typedef struct {
  CfFrame overlay, result;
  CfLayerAxis across, down;
  CfRect window; /* the part of the scaled overlay that the result holds; on the chroma grid */
} CfConformJob;

/* It has no kernel. */
extern const CfOperation cf_conform_operation;

gsize cf_conform_size (CfRect window, const CfFormat *format);
/* Like cf_layer_job(). @memory has cf_conform_size() bytes. */
CfConformJob cf_conform_job (const CfFrame *overlay, int width, int height, CfRect window,
    const CfFormat *format, uint8_t *memory);

G_END_DECLS
