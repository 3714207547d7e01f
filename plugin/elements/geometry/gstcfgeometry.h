/* The base class of the elements that move pixels. It negotiates the output's size, has
 * `interpolation` and `background`, and lets metas and the pointer follow the picture. */
#pragma once

#include "base/gstcffilter.h"
#include "base/gstcfmetas.h"
#include "image/resample/filter.h"
#include "image/shape.h"

G_BEGIN_DECLS

typedef struct {
  GstCfSettings base;
  CfInterpolation interpolation;
  guint background;
} GstCfGeometrySettings;

#define GST_TYPE_CF_GEOMETRY (gst_cf_geometry_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfGeometry, gst_cf_geometry, GST, CF_GEOMETRY, GstCfFilter)

/* The element's settings begin with a GstCfGeometrySettings. Positions are those of the latest
 * frame, in which the first pixel reaches from 0 to 1. */
struct _GstCfGeometryClass {
  GstCfFilterClass parent_class;

  /* Another size shows more or less of the scene, so pixels keep their shape if they can. */
  gboolean is_view;

  /* Optional: turns the input's @shape into the output's, for a downstream that takes any. */
  gboolean (*resize) (
      GstCfGeometry *geometry, CfShape *shape, gboolean is_subsampled, GError **error);
  /* Stands for plan(): sets the access to NONE or PRODUCE, or refuses the settings. */
  gboolean (*place) (GstCfGeometry *geometry, CfWork *work, GError **error);
  /* Moves a point of the output to where it comes from. Any thread calls it, with the object
   * lock held. */
  void (*trace_back) (GstCfGeometry *geometry, double *x, double *y);
  /* Fills in all of @move but `in`, `out` and `redrawn`. */
  void (*describe_move) (GstCfGeometry *geometry, GstCfMetaMove *move);
};

/* For the streaming thread. All zeros until there are caps. */
CfShape gst_cf_geometry_get_input (GstCfGeometry *geometry);
CfShape gst_cf_geometry_get_output (GstCfGeometry *geometry);

/* Before a frame: asks for new caps if what resize() now gives would lead to others. */
void gst_cf_geometry_renegotiate_if_resized (GstCfGeometry *geometry);

G_END_DECLS
