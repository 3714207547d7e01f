#include "gstcfelements.h"

#pragma weak gst_element_register_cudablend
#pragma weak gst_element_register_cudacolor
#pragma weak gst_element_register_cudadehaze
#pragma weak gst_element_register_cudahistogram
#pragma weak gst_element_register_cudarangeimage
#pragma weak gst_element_register_cudarotate
#define REGISTER(name) (!gst_element_register_##name || GST_ELEMENT_REGISTER (name, plugin))

GST_DEBUG_CATEGORY (gst_cf_debug);

static gboolean
plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (gst_cf_debug, "cudafilters", 0, "CUDA video filters");

  return REGISTER (cudablend) && REGISTER (cudacolor) && REGISTER (cudadehaze) &&
      REGISTER (cudahistogram) && REGISTER (cudarangeimage) && REGISTER (cudarotate);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilters,
    "Video filters that run on an NVIDIA GPU, or on the CPU without one", plugin_init, VERSION,
    "MIT/X11", PACKAGE, "Unknown package origin")
