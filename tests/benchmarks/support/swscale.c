#include "benchmarks/support/private.h"

#include <gmodule.h>

typedef struct {
  int (*find_format) (const char *name);
  gpointer (*open) (int, int, int, int, int, int, int flags, gpointer, gpointer, gpointer);
  const int *(*get_matrix) (int space);
  int (*set_colors) (gpointer, const int *, int, const int *, int, int, int, int);
  int (*scale) (gpointer, uint8_t **, const int *, int, int, uint8_t **, const int *);
  void (*close) (gpointer);
  gpointer context;
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
} Swscale;

static gboolean
load_swscale (Swscale *sws)
{
  GModule *module = NULL;

  for (int major = 9; !module && major >= 5; major--) {
    g_autofree gchar *name = g_strdup_printf ("libswscale.so.%d", major);

    module = g_module_open (name, G_MODULE_BIND_LOCAL);
  }
  return module && g_module_symbol (module, "av_get_pix_fmt", (gpointer *) &sws->find_format) &&
      g_module_symbol (module, "sws_getContext", (gpointer *) &sws->open) &&
      g_module_symbol (module, "sws_getCoefficients", (gpointer *) &sws->get_matrix) &&
      g_module_symbol (module, "sws_setColorspaceDetails", (gpointer *) &sws->set_colors) &&
      g_module_symbol (module, "sws_scale", (gpointer *) &sws->scale) &&
      g_module_symbol (module, "sws_freeContext", (gpointer *) &sws->close);
}

static void
run_swscale (Bench *bench, int index, gpointer data)
{
  const Swscale *sws = data;
  uint8_t *planes[2][4] = { 0 };
  int strides[2][4] = { 0 };

  for (int i = 0; i < 2 * CF_MAX_PLANES; i++) {
    const CfPlane *plane =
        &(i % 2 ? sws->dst : &sws->src[index % BENCH_SYSTEM_FRAMES])->plane[i / 2];

    planes[i % 2][i / 2] = plane->data;
    strides[i % 2][i / 2] = (int) plane->stride;
  }
  sws->scale (sws->context, planes[0], strides[0], 0, sws->src->height, planes[1], strides[1]);
}

double
bench_time_swscale (const GstVideoInfo *input, const gchar *from, const GstVideoInfo *output,
    const gchar *to, int flags)
{
  const int bt709 = 1, bt601 = 5, one = 1 << 16;
  g_autoptr (Bench) bench = bench_new_cpu (1);
  Swscale sws = { 0 };
  const CfFrame *src = sws.src, *dst = sws.dst;

  if (!load_swscale (&sws))
    return G_MAXDOUBLE;
  bench_frames (bench, input, NULL, sws.src);
  bench_frames (bench, output, NULL, sws.dst);
  sws.context = sws.open (src->width, src->height, sws.find_format (from), dst->width, dst->height,
      sws.find_format (to), flags, NULL, NULL, NULL);
  sws.set_colors (sws.context, sws.get_matrix (src->format.kr == 0.299f ? bt601 : bt709), 0,
      sws.get_matrix (bt709), 0, 0, one, one);

  double time = bench_time (bench, run_swscale, &sws);
  sws.close (sws.context);
  return time;
}
