/* GStreamer's analytics meta. Its own transform function follows no slant, and before 1.28 only a
 * scale. Its entries cannot be changed or removed, so it is built anew. */
#include "base/gstcfmetasprivate.h"

#ifdef GST_CF_HAVE_ANALYTICS

#include <gst/analytics/analytics.h>

typedef struct {
  GstAnalyticsMtd old, new;
  gboolean has_place, is_kept;
} Entry;

#if GST_CHECK_VERSION(1, 26, 0)

/* A slanted box keeps its centre, its area and the direction of its width. */
static gboolean
follow_slanted_box (const GstCfFollower *follower, CfRect *box, float *angle)
{
  const CfAffine *map = &follower->move.to_output;
  double x = box->x + box->width / 2.0, y = box->y + box->height / 2.0;
  double cosine = cosf (*angle), sine = sinf (*angle);
  double width = MIN (box->width * fabs (cosine) + box->height * fabs (sine), GST_CF_FAR_AWAY);
  double height = MIN (box->width * fabs (sine) + box->height * fabs (cosine), GST_CF_FAR_AWAY);
  CfRect around = gst_cf_follow_box (follower,
      (CfRect){ (int) lround (x - width / 2), (int) lround (y - height / 2), (int) lround (width),
          (int) lround (height) });

  if (around.width <= 0 || follower->move.curved.follow) {
    *box = around;
    *angle = 0;
    return around.width > 0;
  }

  double across = map->x.per_x * cosine + map->x.per_y * sine;
  double down = map->y.per_x * cosine + map->y.per_y * sine;

  x -= follower->frame.x;
  y -= follower->frame.y;
  width = MAX (box->width * hypot (across, down), 1);
  height = MAX (box->height * fabs (cf_affine_determinant (*map)) / hypot (across, down), 1);
  *box = (CfRect){ (int) lround (cf_linear_at (&map->x, x, y) - width / 2),
    (int) lround (cf_linear_at (&map->y, x, y) - height / 2), (int) lround (width),
    (int) lround (height) };
  *angle = (float) fmod (atan2 (down, across) + 2 * G_PI, 2 * G_PI);
  return TRUE;
}

static gboolean
follow_mask (const GstCfFollower *follower, Entry *entry, GstAnalyticsRelationMeta *to)
{
  CfRect box;
  g_autoptr (GstBuffer) mask = gst_analytics_segmentation_mtd_get_mask (
      &entry->old, &box.x, &box.y, (guint *) &box.width, (guint *) &box.height);
  gsize count = gst_analytics_segmentation_mtd_get_region_count (&entry->old);
  g_autofree guint *ids = g_new (guint, count + 1);
  /* It has no accessor, and comes first. */
  const GstSegmentationType *type =
      gst_analytics_relation_meta_get_mtd_data (entry->old.meta, entry->old.id);

  if (!mask || gst_cf_follow_box (follower, box).width <= 0)
    return FALSE;

  GstBuffer *moved = gst_cf_follow_upright (follower, &box)
      ? gst_buffer_ref (mask)
      : gst_cf_follow_pixels (follower, mask, &box, TRUE);

  for (gsize i = 0; i < count; i++)
    ids[i] = gst_analytics_segmentation_mtd_get_region_id (&entry->old, i);
  return moved &&
      gst_analytics_relation_meta_add_segmentation_mtd (
          to, moved, *type, count, ids, box.x, box.y, box.width, box.height, &entry->new);
}

#endif

static gboolean
follow_detection (const GstCfFollower *follower, Entry *entry, GstAnalyticsRelationMeta *to)
{
  GQuark type = gst_analytics_od_mtd_get_obj_type (&entry->old);
  float confidence;
  CfRect box;

#if GST_CHECK_VERSION(1, 26, 0)
  float angle;

  gst_analytics_od_mtd_get_oriented_location (
      &entry->old, &box.x, &box.y, &box.width, &box.height, &angle, &confidence);
  if (angle != 0 && isfinite (angle))
    return follow_slanted_box (follower, &box, &angle) &&
        gst_analytics_relation_meta_add_oriented_od_mtd (
            to, type, box.x, box.y, box.width, box.height, angle, confidence, &entry->new);
#else
  gst_analytics_od_mtd_get_location (
      &entry->old, &box.x, &box.y, &box.width, &box.height, &confidence);
#endif
  box = gst_cf_follow_box (follower, box);
  return box.width > 0 &&
      gst_analytics_relation_meta_add_od_mtd (
          to, type, box.x, box.y, box.width, box.height, confidence, &entry->new);
}

/* Does nothing for an entry that names no place. */
static void
follow_entry (const GstCfFollower *follower, Entry *entry, GstAnalyticsRelationMeta *to)
{
  GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type (&entry->old);

  if ((entry->has_place = type == gst_analytics_od_mtd_get_mtd_type ()))
    entry->is_kept = follow_detection (follower, entry, to);
#if GST_CHECK_VERSION(1, 26, 0)
  else if ((entry->has_place = type == gst_analytics_segmentation_mtd_get_mtd_type ()))
    entry->is_kept = follow_mask (follower, entry, to);
#endif
}

/* As the meta's own copy does: the bytes, and then the entry's function takes its references. */
static gboolean
copy_entry (Entry *entry, GstAnalyticsRelationMeta *to, GstBuffer *input, GstBuffer *output)
{
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): a type is the address of its functions. */
  const GstAnalyticsMtdImpl *functions = (gpointer) gst_analytics_mtd_get_mtd_type (&entry->old);
  gsize size = gst_analytics_mtd_get_size (&entry->old);
  gpointer data = gst_analytics_relation_meta_add_mtd (to, functions, size, &entry->new);
  GstMetaTransformCopy whole = { FALSE, 0, -1 };

  if (!data)
    return FALSE;
  memcpy (data, gst_analytics_relation_meta_get_mtd_data (entry->old.meta, entry->old.id), size);
  if (functions->mtd_meta_transform)
    functions->mtd_meta_transform (output, &entry->new, input, _gst_meta_transform_copy, &whole);
  return TRUE;
}

static GstAnalyticsRelTypes
get_relation (const Entry *from, const Entry *to)
{
  return gst_analytics_relation_meta_get_relation (from->old.meta, from->old.id, to->old.id);
}

/* The class of an object that is out of view would pass for that of the whole picture. */
static gboolean
describes_only_what_is_gone (const Entry *entry, const Entry *entries, gsize count)
{
  gboolean is_related = FALSE;

  for (const Entry *other = entries; other < entries + count; other++) {
    if (other->has_place && (get_relation (entry, other) || get_relation (other, entry))) {
      if (other->is_kept)
        return FALSE;
      is_related = TRUE;
    }
  }
  return is_related;
}

gboolean
gst_cf_follow_analytics (
    const GstCfFollower *follower, GstMeta *meta, GstBuffer *input, GstBuffer *output)
{
  if (meta->info->api != GST_ANALYTICS_RELATION_META_API_TYPE)
    return FALSE;

  GstAnalyticsRelationMeta *from = (GstAnalyticsRelationMeta *) meta;
  /* A buffer from a pool keeps the meta, emptied. */
  GstAnalyticsRelationMeta *to = gst_buffer_get_analytics_relation_meta (output);
  gsize count = gst_analytics_relation_get_length (from);
  g_autofree Entry *entries = g_new0 (Entry, count + 1);
  gpointer state = NULL;

  if (!to)
    to = gst_buffer_add_analytics_relation_meta (output);
  for (gsize i = 0; i < count; i++) {
    gst_analytics_relation_meta_iterate (from, &state, GST_ANALYTICS_MTD_TYPE_ANY, &entries[i].old);
    follow_entry (follower, &entries[i], to);
  }
  for (gsize i = 0; i < count; i++) {
    if (!entries[i].has_place && !describes_only_what_is_gone (&entries[i], entries, count))
      entries[i].is_kept = copy_entry (&entries[i], to, input, output);
  }
  for (gsize i = 0; i < count * count; i++) {
    const Entry *one = &entries[i / count], *other = &entries[i % count];

    if (one->is_kept && other->is_kept && get_relation (one, other))
      gst_analytics_relation_meta_set_relation (
          to, get_relation (one, other), one->new.id, other->new.id);
  }
  return TRUE;
}

#else

gboolean
gst_cf_follow_analytics (
    const GstCfFollower *follower, GstMeta *meta, GstBuffer *input, GstBuffer *output)
{
  return FALSE;
}

#endif
