/* Dehazes a frame in the program's own CUDA memory, on its own stream.
 *
 *   nvcc device-frame.c -o device-frame $(pkg-config --cflags --libs cudafilters)
 *   ffmpeg -i fog.jpg -s 1280x720 -pix_fmt rgb24 -f rawvideo - | ./device-frame 1280 720 >clear.rgb
 */

#include <cuda_runtime_api.h>
#include <cudafilters/cudafilters.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition, message) ((condition) ? (void) 0 : errx (EXIT_FAILURE, "%s", message))
#define CUDA(call) REQUIRE ((call) == cudaSuccess, cudaGetErrorString (cudaGetLastError ()))

int
main (int argc, char **argv)
{
  REQUIRE (argc == 3, "Usage: device-frame WIDTH HEIGHT <IN.rgb >OUT.rgb");

  const char *settings[] = { "backend=cuda", NULL };
  CfContext *context = cf_context_open (settings, NULL);
  REQUIRE (context, cf_error_message ());
  CfFilter *dehazer = cf_filter_open (context, "dehaze");
  REQUIRE (dehazer && cf_filter_set (dehazer, "denoise", "0.5") == CF_OK, cf_error_message ());

  CfPicture frame = { CF_FORMAT_RGB, (int) strtol (argv[1], NULL, 10),
    (int) strtol (argv[2], NULL, 10), .is_on_device = true };
  frame.stride[0] = (size_t) frame.width * 3;
  size_t size = frame.stride[0] * frame.height;
  cudaStream_t stream;
  void *pixels;

  CUDA (cudaStreamCreate (&stream));
  CUDA (cudaMalloc (&frame.data[0], size));
  CUDA (cudaMallocHost (&pixels, size));
  REQUIRE (fread (pixels, size, 1, stdin) == 1, "The input is shorter than a frame");

  /* All three are only queued, and run in this order. */
  frame.stream = stream;
  CUDA (cudaMemcpyAsync (frame.data[0], pixels, size, cudaMemcpyDefault, stream));
  REQUIRE (cf_filter_process (dehazer, &frame, &frame, CF_NO_TIME) == CF_OK, cf_error_message ());
  CUDA (cudaMemcpyAsync (pixels, frame.data[0], size, cudaMemcpyDefault, stream));
  CUDA (cudaStreamSynchronize (stream));

  double haze;
  REQUIRE (cf_filter_get (dehazer, "haze", &haze, 1) == 1, cf_error_message ());
  warnx ("haze %.2f", haze);
  REQUIRE (fwrite (pixels, size, 1, stdout) == 1 && fflush (stdout) == 0, "Cannot write the frame");

  cf_filter_close (dehazer);
  cf_context_close (context);
  CUDA (cudaFreeHost (pixels));
  CUDA (cudaFree (frame.data[0]));
  CUDA (cudaStreamDestroy (stream));
  return EXIT_SUCCESS;
}
