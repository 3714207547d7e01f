#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CF_AUTHORS "The cudafilters authors"

GST_ELEMENT_REGISTER_DECLARE (cudablend);
GST_ELEMENT_REGISTER_DECLARE (cudacolor);
GST_ELEMENT_REGISTER_DECLARE (cudadehaze);
GST_ELEMENT_REGISTER_DECLARE (cudahistogram);
GST_ELEMENT_REGISTER_DECLARE (cudarangeimage);
GST_ELEMENT_REGISTER_DECLARE (cudarotate);
GST_ELEMENT_REGISTER_DECLARE (cudawarp);

G_END_DECLS
