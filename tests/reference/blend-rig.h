/* cudablend with a harness on each input. The main stream is not live. */
#pragma once

#include "support/support.h"

typedef struct {
  GstElement *element;
  GstHarness *main, *overlay;
} BlendRig;

BlendRig *blend_rig_new (const gchar *properties);
void blend_rig_free (BlendRig *rig);
/* Releases the overlay pad, or requests it again. */
void blend_rig_detach (BlendRig *rig);
void blend_rig_attach (BlendRig *rig);

/* Sends @picture as a still, which stands until the next. */
void blend_rig_show (BlendRig *rig, const Picture *picture, CfTestLayout layout);

/* These add a crop meta, unless @crop is empty. */
void blend_rig_crop (GstBuffer *buffer, GstVideoRectangle crop);
void blend_rig_show_cropped (
    BlendRig *rig, const Picture *picture, CfTestLayout layout, GstVideoRectangle crop);
Picture *blend_rig_filter_cropped (BlendRig *rig, const Picture *frame, GstVideoRectangle crop);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (BlendRig, blend_rig_free)
