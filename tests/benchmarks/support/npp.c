/* NVIDIA's NPP, opened at run time. */
#include "benchmarks/support/private.h"

#include <gmodule.h>

#ifdef CF_HAVE_CUDA
#include "runtime/cuda-support.h"

gpointer
bench_npp_function (const gchar *library, const gchar *name)
{
  g_autofree gchar *file = g_strdup_printf ("lib%s.so.%d", library, CUDART_VERSION / 1000);
  g_autofree gchar *usual_path = g_build_filename ("/usr/local/cuda/lib64", file, NULL);
  GModule *module = g_module_open (file, G_MODULE_BIND_LAZY);
  gpointer function = NULL;

  if (!module)
    module = g_module_open (usual_path, G_MODULE_BIND_LAZY);
  if (!module || !g_module_symbol (module, name, &function))
    g_print ("Skipped the comparison with %s: %s\n", name, g_module_error ());
  return function;
}

NppStreamContext
bench_npp_context (Bench *bench)
{
  static struct cudaDeviceProp gpu;
  GError *error = NULL;

  /* Once, since it is slow. NPP works in the thread's current context. */
  if (gpu.multiProcessorCount == 0 &&
      !(CF_CUDA (cudaSetDevice (bench->device->id), &error) &&
          CF_CUDA (cudaGetDeviceProperties (&gpu, bench->device->id), &error)))
    g_error ("%s", error->message);
  return (NppStreamContext){ bench->stream, bench->device->id, gpu.multiProcessorCount,
    gpu.maxThreadsPerMultiProcessor, gpu.maxThreadsPerBlock, gpu.sharedMemPerBlock, gpu.major,
    gpu.minor, cudaStreamNonBlocking };
}

#else

gpointer
bench_npp_function (const gchar *library, const gchar *name)
{
  g_print ("Skipped the comparison with %s: this build is CPU-only\n", name);
  return NULL;
}

NppStreamContext
bench_npp_context (Bench *bench)
{
  g_error ("NPP needs a build with CUDA");
}

#endif
