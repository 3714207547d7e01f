#include "elements/gstcfelements.h"

GST_DEBUG_CATEGORY (gst_cf_debug);

static gboolean
plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (gst_cf_debug, "cudafilters", 0, "CUDA video filters");

  return GST_ELEMENT_REGISTER (cudablend, plugin) && GST_ELEMENT_REGISTER (cudacolor, plugin) &&
      GST_ELEMENT_REGISTER (cudadehaze, plugin) && GST_ELEMENT_REGISTER (cudadenoise, plugin) &&
      GST_ELEMENT_REGISTER (cudahistogram, plugin) &&
      GST_ELEMENT_REGISTER (cudarangeimage, plugin) && GST_ELEMENT_REGISTER (cudarotate, plugin) &&
      GST_ELEMENT_REGISTER (cudawarp, plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilters,
    "Video filters that run on an NVIDIA GPU, or on the CPU without one", plugin_init, VERSION,
    "MIT/X11", PACKAGE, "Unknown package origin")
