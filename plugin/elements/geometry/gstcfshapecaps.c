#include "elements/geometry/gstcfshapecaps.h"

#include "image/frame.h"

#include <gst/video/video.h>

#define PAR "pixel-aspect-ratio"

CfShape
gst_cf_caps_get_shape (const GstCaps *caps)
{
  const GstStructure *structure = gst_caps_get_structure (caps, 0);
  CfShape shape = { 1, 1, 1, 1 };

  gst_structure_get_int (structure, "width", &shape.width);
  gst_structure_get_int (structure, "height", &shape.height);
  gst_structure_get_fraction (structure, PAR, &shape.par_n, &shape.par_d);
  if (shape.par_n <= 0)
    shape.par_n = shape.par_d = 1;
  return shape;
}

gboolean
gst_cf_structure_is_subsampled (const GstStructure *structure)
{
  const gchar *name = gst_structure_get_string (structure, "format");

  return name && gst_video_format_get_info (gst_video_format_from_string (name))->w_sub[1] > 0;
}

GstCaps *
gst_cf_caps_in_any_shape (const GstCaps *caps)
{
  GstCaps *result = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (result); i++) {
    GstStructure *structure = gst_caps_get_structure (result, i);

    gst_structure_set (structure, "width", GST_TYPE_INT_RANGE, 1, CF_MAX_SIZE, "height",
        GST_TYPE_INT_RANGE, 1, CF_MAX_SIZE, NULL);
    gst_structure_remove_field (structure, PAR);
  }
  return result;
}

GstCaps *
gst_cf_caps_turned (const GstCaps *caps)
{
  GstCaps *result = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (result); i++) {
    const GstStructure *from = gst_caps_get_structure (caps, i);
    GstStructure *to = gst_caps_get_structure (result, i);
    gint n, d;

    gst_structure_remove_fields (to, "width", "height", PAR, NULL);
    if (gst_structure_has_field (from, "width"))
      gst_structure_set_value (to, "height", gst_structure_get_value (from, "width"));
    if (gst_structure_has_field (from, "height"))
      gst_structure_set_value (to, "width", gst_structure_get_value (from, "height"));
    if (gst_structure_get_fraction (from, PAR, &n, &d) && n > 0)
      gst_structure_set (to, PAR, GST_TYPE_FRACTION, d, n, NULL);
  }
  return result;
}

/* @allowed is a number, a range, perhaps with a step, or a list of those. A range that only
 * CF_MAX_SIZE ends counts as endless. */
static int
nearest_size (const GValue *allowed, double wanted)
{
  if (G_VALUE_HOLDS_INT (allowed))
    return g_value_get_int (allowed);
  if (GST_VALUE_HOLDS_INT_RANGE (allowed)) {
    int step = gst_value_get_int_range_step (allowed), most = gst_value_get_int_range_max (allowed);

    if (most > CF_MAX_SIZE - step)
      most = G_MAXINT;
    return (int) CLAMP (round (wanted / step) * step, gst_value_get_int_range_min (allowed), most);
  }

  int best = 0;

  for (guint i = 0; i < gst_value_list_get_size (allowed); i++) {
    int size = nearest_size (gst_value_list_get_value (allowed, i), wanted);

    if (i == 0 || fabs (size - wanted) < fabs (best - wanted))
      best = size;
  }
  return best;
}

/* The even number that is nearest to @exact, if that is allowed and beside an odd @size. */
static int
make_even (const GValue *allowed, int size, double exact)
{
  int step = exact >= size ? 1 : -1;

  if (size % 2 && size < G_MAXINT && nearest_size (allowed, size + step) == size + step)
    return size + step;
  return size % 2 && nearest_size (allowed, size - 1) == size - 1 ? size - 1 : size;
}

/* Whether at most a step keeps @allowed from giving @wanted. */
static gboolean
spans (const GValue *allowed, double wanted)
{
  return GST_VALUE_HOLDS_INT_RANGE (allowed) && wanted >= gst_value_get_int_range_min (allowed) &&
      wanted <= gst_value_get_int_range_max (allowed);
}

static void
take_nearest_par (CfShape *shape, const GstStructure *allowed, int n, int d)
{
  g_autoptr (GstStructure) copy = gst_structure_copy (allowed);

  if (gst_structure_has_field (copy, PAR)) {
    gst_structure_fixate_field_nearest_fraction (copy, PAR, n, d);
    gst_structure_get_fraction (copy, PAR, &n, &d);
  }
  shape->par_n = n;
  shape->par_d = d;
}

GstCaps *
gst_cf_caps_fixate_pixels (GstCaps *allowed, CfShape wanted)
{
  allowed = gst_caps_make_writable (allowed);
  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    GstStructure *structure = gst_caps_get_structure (allowed, i);
    CfShape shape;

    take_nearest_par (&shape, structure, wanted.par_n, wanted.par_d);
    gst_structure_set (structure, PAR, GST_TYPE_FRACTION, shape.par_n, shape.par_d, NULL);
  }
  return allowed;
}

/* Keeps the pixels' shape and the height if it can. Failing that the height gives way, and last
 * the pixels' shape. A picture that is scaled anyway gets a size that encoders take. */
static CfShape
nearest_shape (const GstStructure *allowed, CfShape wanted)
{
  const GValue *widths = gst_structure_get_value (allowed, "width");
  const GValue *heights = gst_structure_get_value (allowed, "height");
  CfShape shape;
  int n, d;

  take_nearest_par (&shape, allowed, wanted.par_n, wanted.par_d);

  double width = wanted.width * cf_shape_pixel_aspect (wanted) * shape.par_d / MAX (shape.par_n, 1);
  double ratio = width / wanted.height;

  shape.height = nearest_size (heights, wanted.height);
  if (spans (widths, width) && spans (heights, wanted.height)) {
    shape.width = nearest_size (widths, width);
  } else {
    shape.width = nearest_size (widths, shape.height * ratio);
    if (shape.width != round (shape.height * ratio))
      shape.height = nearest_size (heights, shape.width / ratio);
  }
  if (gst_cf_structure_is_subsampled (allowed) &&
      (shape.width != wanted.width || shape.height != wanted.height)) {
    shape.height = make_even (heights, shape.height, shape.width / ratio);
    shape.width = make_even (widths, shape.width, shape.height * ratio);
  }
  if (!cf_size_is_rounded (shape.width, shape.height * ratio) &&
      !cf_size_is_rounded (shape.height, shape.width / ratio) &&
      gst_util_fraction_multiply (wanted.width, wanted.height, shape.height, shape.width, &n, &d) &&
      gst_util_fraction_multiply (n, d, wanted.par_n, wanted.par_d, &n, &d))
    take_nearest_par (&shape, allowed, n, d);
  return shape;
}

static double
distance (CfShape a, CfShape b)
{
  return fabs (log ((double) a.width / b.width)) + fabs (log ((double) a.height / b.height)) +
      fabs (log (cf_shape_pixel_aspect (a) / cf_shape_pixel_aspect (b)));
}

CfShape
gst_cf_caps_nearest_shape (const GstCaps *allowed, CfShape wanted, guint *index)
{
  CfShape shape = { 0 };

  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    CfShape offer = nearest_shape (gst_caps_get_structure (allowed, i), wanted);

    if (i > 0 && !(distance (offer, wanted) < distance (shape, wanted)))
      continue;
    shape = offer;
    if (index)
      *index = i;
  }
  return shape;
}

GstCaps *
gst_cf_caps_fixate_shape (const GstCaps *allowed, CfShape wanted)
{
  guint best = 0;
  CfShape shape = gst_cf_caps_nearest_shape (allowed, wanted, &best);
  GstCaps *result = gst_caps_copy_nth (allowed, best);

  gst_caps_set_simple (result, "width", G_TYPE_INT, shape.width, "height", G_TYPE_INT, shape.height,
      PAR, GST_TYPE_FRACTION, shape.par_n, shape.par_d, NULL);
  return gst_caps_fixate (result);
}
