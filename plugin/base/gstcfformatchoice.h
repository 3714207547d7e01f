/* Which pixel format and colour space an element gives, and which it works in. */
#pragma once

#include "base/gstcffilter.h"

G_BEGIN_DECLS

/* @caps, and then the same video in every format of @template. Takes @caps. */
GstCaps *gst_cf_caps_in_any_format (GstCaps *caps, GstCaps *template);

/* What is left of @allowed with the format and colorimetry that lose least of @input and of what
 * the element @adds. @srcpad finds out whether that would be lost further down a chain. Takes
 * @allowed. */
GstCaps *gst_cf_caps_in_best_format (
    GstCaps *allowed, const GstCaps *input, CfAdds adds, GstPad *srcpad);

/* Carries over to @output, which is fixed and writable, the colours that it leaves open. */
void gst_cf_caps_carry_colors (GstCaps *output, const GstCaps *input);

/* Whether @format has no colour or no alpha for an element that @adds it. */
gboolean gst_cf_format_lacks (const GstVideoFormatInfo *format, CfAdds adds);

G_END_DECLS
