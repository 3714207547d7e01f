/**
 * SECTION:element-cudacolor
 * @title: cudacolor
 *
 * Changes saturation and the gain of each channel, and applies an RGB matrix, in one pass. With
 * its defaults it only converts, to the format that downstream asks for.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! cudacolor saturation=0 red-gain=1.2 blue-gain=0.8 ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "ops/color/color-filter.h"

#define GST_TYPE_CUDA_COLOR (gst_cuda_color_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaColor, gst_cuda_color, GST, CUDA_COLOR, GstCfFilter)

struct _GstCudaColor {
  GstCfFilter parent;
};

G_DEFINE_TYPE (GstCudaColor, gst_cuda_color, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cudacolor, "cudacolor", GST_RANK_NONE, GST_TYPE_CUDA_COLOR)

static void
gst_cuda_color_class_init (GstCudaColorClass *klass)
{
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  gst_cf_filter_class_set_engine (filter_class, &cf_color_filter_class);
  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA colour",
      "Filter/Effect/Video", "Changes saturation, tint and format, on the GPU or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_color_init (GstCudaColor *self)
{
}
