#include "base/gstcfformatchoice.h"

#include "filter/conversion.h"
#include "image/transfer.h"

/* In the filter of a caps query, this asks our elements for what they take without converting. */
#define UNCONVERTED "cudafilters-unconverted"

/* Each outweighs all that follow. */
enum {
  LOSS_OF_COLOR = 1 << 20,
  LOSS_OF_ALPHA = 1 << 18,
  LOSS_OF_A_BIT = 1 << 14,
  LOSS_OF_HALF_THE_CHROMA = 1 << 12,
  ANOTHER_FORMAT = 1 << 5, /* and as much again for each way in which it differs */
  ANOTHER_TRANSFER = 1 << 4,
  OTHER_PRIMARIES = 1 << 3,
  ANOTHER_MATRIX_OR_RANGE = 1 << 1,
  ANOTHER_LABEL = 1,
};

typedef struct {
  const GValue *format, *colorimetry; /* strings; no colorimetry if it is left open */
  guint loss;
} Choice;

static gboolean
is_video (const GstStructure *structure)
{
  return gst_structure_has_name (structure, "video/x-raw");
}

GstCaps *
gst_cf_caps_in_any_format (GstCaps *caps, GstCaps *template)
{
  g_autoptr (GstCaps) open = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (open); i++) {
    GstStructure *structure = gst_caps_get_structure (open, i);

    if (is_video (structure) && !gst_structure_has_field (structure, UNCONVERTED))
      gst_structure_remove_fields (structure, "format", "colorimetry", "chroma-site", NULL);
  }
  return gst_caps_merge (caps, gst_caps_intersect_full (open, template, GST_CAPS_INTERSECT_FIRST));
}

static gboolean
has_color (const GstVideoFormatInfo *format)
{
  return !GST_VIDEO_FORMAT_INFO_IS_GRAY (format);
}

static gboolean
has_alpha (const GstVideoFormatInfo *format)
{
  return GST_VIDEO_FORMAT_INFO_HAS_ALPHA (format);
}

static int
chroma_halvings (const GstVideoFormatInfo *format)
{
  return (int) (format->w_sub[1] + format->h_sub[1]);
}

static gboolean
holds_more_kinds (const GstVideoFormatInfo *to, const GstVideoFormatInfo *from, CfAdds adds)
{
  CfFormat a = gst_cf_format_describe (to), b = gst_cf_format_describe (from);

  return cf_format_holds_more (&a, &b, adds);
}

gboolean
gst_cf_format_lacks (const GstVideoFormatInfo *format, CfAdds adds)
{
  return holds_more_kinds (gst_video_format_get_info (GST_VIDEO_FORMAT_RGBA), format, adds);
}

static guint
format_loss (const GstVideoFormatInfo *from, const GstVideoFormatInfo *to, CfAdds adds)
{
  gboolean needs_color = has_color (from) || adds & (CF_ADDS_COLOR | CF_ADDS_DRAWING);
  gboolean needs_alpha = has_alpha (from) || adds & CF_ADDS_ALPHA;
  int bits = (int) to->depth[0] - (int) from->depth[0];
  int halvings = has_color (from) ? chroma_halvings (to) - chroma_halvings (from) : 0;

  if (to == from)
    return 0;
  return (needs_color && !has_color (to)) * LOSS_OF_COLOR +
      (needs_alpha && !has_alpha (to)) * LOSS_OF_ALPHA + MAX (-bits, 0) * LOSS_OF_A_BIT +
      MAX (halvings, 0) * LOSS_OF_HALF_THE_CHROMA +
      ANOTHER_FORMAT *
      (1 + MAX (bits, 0) + MAX (-halvings, 0) + (has_alpha (to) && !needs_alpha) +
          10 * (has_color (to) && !needs_color) +
          2 * (GST_VIDEO_FORMAT_INFO_IS_RGB (to) != GST_VIDEO_FORMAT_INFO_IS_RGB (from)));
}

static CfTransfer
transfer_kind (GstVideoInfo info, GstVideoTransferFunction transfer)
{
  info.colorimetry.transfer = transfer;
  return gst_cf_frame_describe (&info).format.transfer;
}

static guint
color_loss (const GstVideoInfo *input, const GstVideoFormatInfo *format, const GValue *colorimetry)
{
  const GstVideoColorimetry *from = &input->colorimetry;
  GstVideoColorimetry to = { 0 };

  gst_video_colorimetry_from_string (&to, g_value_get_string (colorimetry));

  /* Video that does not say is likelier to be SDR. */
  CfTransfer transfer = MAX (transfer_kind (*input, from->transfer), CF_TRANSFER_SDR);
  gboolean are_yuv = GST_VIDEO_INFO_IS_YUV (input) && GST_VIDEO_FORMAT_INFO_IS_YUV (format);
  gboolean fits_format =
      GST_VIDEO_FORMAT_INFO_IS_RGB (format) == (to.matrix == GST_VIDEO_COLOR_MATRIX_RGB);

  return (to.transfer && transfer_kind (*input, to.transfer) != transfer) * ANOTHER_TRANSFER +
      (from->primaries && to.primaries && from->primaries != to.primaries) * OTHER_PRIMARIES +
      (are_yuv ? (from->matrix != to.matrix) + (from->range != to.range) : !fits_format) *
      ANOTHER_MATRIX_OR_RANGE +
      !gst_video_colorimetry_is_equal (from, &to) * ANOTHER_LABEL;
}

/* Takes a single value as a list of one, and gives NULL past the end. */
static const GValue *
nth_option (const GValue *options, guint n)
{
  if (options && GST_VALUE_HOLDS_LIST (options))
    return n < gst_value_list_get_size (options) ? gst_value_list_get_value (options, n) : NULL;
  return n == 0 && options && G_VALUE_HOLDS_STRING (options) ? options : NULL;
}

static const GstVideoFormatInfo *
format_of (const GValue *name)
{
  return gst_video_format_get_info (gst_video_format_from_string (g_value_get_string (name)));
}

/* Of equals, downstream's first. */
static Choice
choose (const GstCaps *allowed, const GstVideoInfo *input, CfAdds adds)
{
  Choice best = { .loss = G_MAXUINT };

  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    const GstStructure *structure = gst_caps_get_structure (allowed, i);
    const GValue *formats = gst_structure_get_value (structure, "format"), *format;
    const GValue *colorimetries = gst_structure_get_value (structure, "colorimetry"), *colorimetry;

    for (guint f = 0; (format = nth_option (formats, f)); f++) {
      guint loss = format_loss (input->finfo, format_of (format), adds);

      if (!colorimetries && loss < best.loss)
        best = (Choice){ format, NULL, loss };
      for (guint c = 0; (colorimetry = nth_option (colorimetries, c)); c++) {
        Choice choice = { format, colorimetry,
          loss + color_loss (input, format_of (format), colorimetry) };

        best = choice.loss < best.loss ? choice : best;
      }
    }
  }
  return best;
}

/* What the end of a chain of our elements takes. */
static GstCaps *
query_unconverted (GstPad *srcpad, const GstCaps *allowed)
{
  g_autoptr (GstCaps) filter = gst_caps_copy (allowed);

  gst_caps_set_simple (filter, UNCONVERTED, G_TYPE_BOOLEAN, TRUE, NULL);

  GstCaps *caps = gst_caps_make_writable (gst_pad_peer_query_caps (srcpad, filter));
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    gst_structure_remove_field (gst_caps_get_structure (caps, i), UNCONVERTED);
  return caps;
}

static gboolean
allows (const GstStructure *structure, const gchar *field, const GValue *value)
{
  const GValue *options = gst_structure_get_value (structure, field);

  return !options || (value && gst_value_can_intersect (options, value));
}

static GstCaps *
narrow_to (const GstCaps *allowed, Choice choice, const GstVideoInfo *input)
{
  g_autofree gchar *site = gst_video_chroma_site_to_string (input->chroma_site);
  GstCaps *result = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    g_autoptr (GstCaps) one = gst_caps_copy_nth (allowed, i);
    GstStructure *structure = gst_caps_get_structure (one, 0);

    if (!allows (structure, "format", choice.format) ||
        !allows (structure, "colorimetry", choice.colorimetry))
      continue;
    gst_structure_set_value (structure, "format", choice.format);
    if (choice.colorimetry)
      gst_structure_set_value (structure, "colorimetry", choice.colorimetry);
    if (site && gst_structure_has_field (structure, "chroma-site"))
      gst_structure_fixate_field_string (structure, "chroma-site", site);
    gst_caps_append (result, g_steal_pointer (&one));
  }
  return result;
}

/* A later element that converts may list a site first that only its own downstream needs. */
static GstCaps *
prefer_site (GstCaps *caps, const GstVideoInfo *input)
{
  g_autoptr (GstCaps) keeping = gst_caps_copy (caps);

  for (guint i = gst_caps_get_size (keeping); i-- > 0;) {
    const gchar *site =
        gst_structure_get_string (gst_caps_get_structure (keeping, i), "chroma-site");

    if (site && gst_video_chroma_site_from_string (site) != input->chroma_site)
      gst_caps_remove_structure (keeping, i);
  }
  if (!gst_caps_is_empty (keeping))
    gst_caps_replace (&caps, keeping);
  return caps;
}

GstCaps *
gst_cf_caps_in_best_format (GstCaps *allowed, const GstCaps *input, CfAdds adds, GstPad *srcpad)
{
  g_autoptr (GstCaps) at_end = NULL;
  GstVideoInfo info;

  if (!is_video (gst_caps_get_structure (input, 0)) || !gst_cf_video_info_from_caps (&info, input))
    return allowed;

  g_autoptr (GstCaps) options = allowed;
  Choice choice = choose (options, &info, adds);

  if (!choice.format)
    return gst_caps_new_empty ();
  /* A chain converts at its end, unless a tint or transparency would not get there. */
  if (gst_cf_format_lacks (format_of (choice.format), adds)) {
    Choice early = choose (at_end = query_unconverted (srcpad, options), &info, adds);

    if (early.format &&
        holds_more_kinds (format_of (early.format), format_of (choice.format), adds))
      return prefer_site (narrow_to (at_end, early, &info), &info);
  }
  return prefer_site (narrow_to (options, choice, &info), &info);
}

/* What takes 8-bit RGB or gray, such as a window, a PNG or a detector, reads it as SDR. */
static gboolean
needs_tone_mapping (const GstVideoInfo *from, const GstVideoInfo *to)
{
  return cf_transfer_is_hdr (transfer_kind (*from, from->colorimetry.transfer)) &&
      to->finfo != from->finfo && !GST_VIDEO_INFO_IS_YUV (to) && to->finfo->depth[0] == 8;
}

static gchar *
carry_colorimetry (const GstVideoInfo *from, const GstVideoInfo *usual, const GstCaps *input)
{
  GstVideoColorimetry colorimetry = usual->colorimetry;
  gboolean is_same_model = GST_VIDEO_INFO_IS_YUV (from) == GST_VIDEO_INFO_IS_YUV (usual) &&
      GST_VIDEO_INFO_IS_RGB (from) == GST_VIDEO_INFO_IS_RGB (usual);

  if (!gst_structure_has_field (gst_caps_get_structure (input, 0), "colorimetry")) {
    GstVideoInfo guess;

    /* What caps leave unsaid about YUV is guessed from the height, so another height says it. */
    gst_video_info_set_format (&guess, GST_VIDEO_INFO_FORMAT (from), from->width, from->height);
    return is_same_model && GST_VIDEO_INFO_IS_YUV (from) && from->height != usual->height
        ? gst_video_colorimetry_to_string (&guess.colorimetry)
        : NULL;
  }
  if (needs_tone_mapping (from, usual)) {
    colorimetry.transfer = GST_VIDEO_TRANSFER_SRGB;
    colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
    return gst_video_colorimetry_to_string (&colorimetry);
  }
  if (is_same_model)
    return gst_video_colorimetry_to_string (&from->colorimetry);

  colorimetry.primaries = from->colorimetry.primaries;
  if (transfer_kind (*from, from->colorimetry.transfer) !=
      transfer_kind (*from, colorimetry.transfer))
    colorimetry.transfer = from->colorimetry.transfer;
  if (GST_VIDEO_INFO_IS_YUV (usual) && colorimetry.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020)
    colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT2020;
  return gst_video_colorimetry_to_string (&colorimetry);
}

/* Takes @carried, which is NULL if there is nothing to say. */
static void
fill_in (GstStructure *output, const GstStructure *input, const gchar *field, gboolean is_unchanged,
    gchar *carried)
{
  const gchar *value = is_unchanged ? gst_structure_get_string (input, field) : carried;

  if (value && !gst_structure_has_field (output, field))
    gst_structure_set (output, field, G_TYPE_STRING, value, NULL);
  g_free (carried);
}

void
gst_cf_caps_carry_colors (GstCaps *output, const GstCaps *input)
{
  const GstStructure *given = gst_caps_get_structure (input, 0);
  GstStructure *fields = gst_caps_get_structure (output, 0);
  GstVideoInfo from, to, usual;

  if (!is_video (given) || !gst_cf_video_info_from_caps (&from, input) ||
      !gst_cf_video_info_from_caps (&to, output) ||
      !gst_video_info_set_format (&usual, GST_VIDEO_INFO_FORMAT (&to), to.width, to.height))
    return;

  gboolean is_unchanged = from.finfo == to.finfo && from.height == to.height;
  gboolean has_site = chroma_halvings (from.finfo) > 0 && chroma_halvings (to.finfo) > 0 &&
      (from.height != to.height || gst_structure_has_field (given, "chroma-site"));

  fill_in (fields, given, "colorimetry", is_unchanged, carry_colorimetry (&from, &usual, input));
  fill_in (fields, given, "chroma-site", is_unchanged,
      has_site ? gst_video_chroma_site_to_string (from.chroma_site) : NULL);
  if (!gst_cf_video_info_from_caps (&to, output))
    return;

  CfTransfer transfer = transfer_kind (to, to.colorimetry.transfer);
  if (transfer != CF_TRANSFER_UNKNOWN && !cf_transfer_is_hdr (transfer) &&
      transfer != transfer_kind (from, from.colorimetry.transfer))
    gst_structure_remove_fields (fields, "mastering-display-info", "content-light-level", NULL);
}
