/**
 * SECTION:element-cudadenoise
 * @title: cudadenoise
 *
 * Takes the noise out of video. It measures the noise, averages over time where nothing moves and
 * over space where something does, and holds no frame back.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 v4l2src ! cudadenoise ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "ops/denoise/denoiser.h"

#define GST_TYPE_CUDA_DENOISE (gst_cuda_denoise_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaDenoise, gst_cuda_denoise, GST, CUDA_DENOISE, GstCfFilter)

struct _GstCudaDenoise {
  GstCfFilter parent;
};

G_DEFINE_TYPE (GstCudaDenoise, gst_cuda_denoise, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cudadenoise, "cudadenoise", GST_RANK_NONE, GST_TYPE_CUDA_DENOISE)

static void
describe_noise (const void *state, const void *settings, GstStructure *structure)
{
  const CfDenoiser *denoiser = state;

  gst_structure_set (structure, "noise", G_TYPE_DOUBLE, denoiser->noise_level, "chroma-noise",
      G_TYPE_DOUBLE, denoiser->chroma_noise_level, NULL);
}

static void
gst_cuda_denoise_class_init (GstCudaDenoiseClass *klass)
{
  static const GstCfReportInfo report = { "cudadenoise", "GstCudaDenoiseMeta",
    .describe = describe_noise };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  gst_cf_filter_class_set_engine (filter_class, &cf_denoiser_class);
  gst_cf_filter_class_add_reports (filter_class, &report);
  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA denoise",
      "Filter/Effect/Video", "Removes noise over time and space, on the GPU or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_denoise_init (GstCudaDenoise *self)
{
}
