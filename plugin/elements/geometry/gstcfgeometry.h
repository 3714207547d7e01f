/* The base class of the elements that move pixels. It negotiates the output's size,
 * and lets metas and the pointer follow the picture. */
#pragma once

#include "base/gstcffilter.h"
#include "base/gstcfmetas.h"

G_BEGIN_DECLS

#define GST_TYPE_CF_GEOMETRY (gst_cf_geometry_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfGeometry, gst_cf_geometry, GST, CF_GEOMETRY, GstCfFilter)

/* Positions are those of the latest
 * frame, in which the first pixel reaches from 0 to 1. */
struct _GstCfGeometryClass {
  GstCfFilterClass parent_class;

  /* Another size shows more or less of the scene, so pixels keep their shape if they can. */
  gboolean is_view;

  /* Optional: turns the input's @shape into the output's, for a downstream that takes any. */
  gboolean (*resize) (
      GstCfGeometry *geometry, const CfFormat *format, CfShape *shape, GError **error);
  /* Stands for plan(): calls the engine's, and keeps its map for other threads. */
  gboolean (*place) (GstCfGeometry *geometry, CfWork *work, GError **error);
  /* Moves a point of the output to where it comes from. Any thread calls it, with the object
   * lock held. */
  void (*trace_back) (GstCfGeometry *geometry, double *x, double *y);
  /* Fills in all of @move but `in`, `out` and `redrawn`. */
  void (*describe_move) (GstCfGeometry *geometry, GstCfMetaMove *move);
};

/* Stands for gst_cf_filter_class_set_engine(), and adds the pads. */
void gst_cf_geometry_class_set_engine (GstCfGeometryClass *klass, const CfFilterClass *engine);

/* Before a frame: asks for new caps if what resize() now gives would lead to others. */
void gst_cf_geometry_renegotiate_if_resized (GstCfGeometry *geometry);

G_END_DECLS
