#include "video/context.h"

#include <libavutil/imgutils.h>

#include "video/libav-cuda.h"
#include "video/pixels.h"

#define FAILURE "Cannot allocate a frame"
/* For FFmpeg's vector code, which also reads past the end of a plane. */
#define ALIGNMENT 64
/* The decoder, the filter and the encoder may each need another size. */
#define N_POOLS 4

typedef struct {
  AVBufferPool *buffers;
  size_t size;
} Pool;

struct VideoContext {
  Device *device;
  AVBufferRef *codecs;

  GMutex pools_lock;
  Pool pools[N_POOLS];
  guint pools_made;
  AVBufferRef *gpu_frames;

  GMutex converter_lock;
  CfFilter *converter;
};

static void
close_stream (AVHWDeviceContext *codecs)
{
  const AVCUDADeviceContext *cuda = codecs->hwctx;

  cf_stream_close (codecs->user_opaque, cuda->stream);
}

static gboolean
open_codecs (VideoContext *context, GError **error)
{
  const Device *device = context->device;

  if (!device->is_gpu) {
    context->codecs = av_buffer_ref (device->codecs);
    return TRUE;
  }
  context->codecs = av_hwdevice_ctx_alloc (AV_HWDEVICE_TYPE_CUDA);

  const AVCUDADeviceContext *shared = ((AVHWDeviceContext *) device->codecs->data)->hwctx;
  AVHWDeviceContext *codecs = (AVHWDeviceContext *) context->codecs->data;
  AVCUDADeviceContext *cuda = codecs->hwctx;

  cuda->cuda_ctx = shared->cuda_ctx;
  if (!(cuda->stream = cf_stream_open (device->library)))
    return library_check (CF_STATUS_FAULT, error);
  codecs->user_opaque = device->library;
  codecs->free = close_stream;
  return libav_check (av_hwdevice_ctx_init (context->codecs), "Cannot use the GPU", error);
}

VideoContext *
video_context_new (Device *device, GError **error)
{
  g_autoptr (VideoContext) context = g_new0 (VideoContext, 1);

  context->device = device;
  g_mutex_init (&context->pools_lock);
  g_mutex_init (&context->converter_lock);
  return !device->codecs || open_codecs (context, error) ? g_steal_pointer (&context) : NULL;
}

void
video_context_free (VideoContext *context)
{
  cf_filter_close (context->converter);
  for (int i = 0; i < N_POOLS; i++)
    av_buffer_pool_uninit (&context->pools[i].buffers);
  av_buffer_unref (&context->gpu_frames);
  av_buffer_unref (&context->codecs);
  g_mutex_clear (&context->pools_lock);
  g_mutex_clear (&context->converter_lock);
  g_free (context);
}

Device *
video_context_device (const VideoContext *context)
{
  return context->device;
}

AVBufferRef *
video_context_codecs (const VideoContext *context)
{
  return context->codecs;
}

static void
free_pinned (void *library, uint8_t *memory)
{
  cf_memory_free (library, memory);
}

static AVBufferRef *
allocate_pinned (void *library, BufferSize size)
{
  void *memory = cf_memory_alloc (library, size, FALSE);

  return memory ? av_buffer_create (memory, size, free_pinned, library, 0) : NULL;
}

static AVBufferRef *
get_pinned (VideoContext *context, size_t size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&context->pools_lock);

  for (int i = 0; i < N_POOLS; i++) {
    if (context->pools[i].size == size)
      return av_buffer_pool_get (context->pools[i].buffers);
  }

  Pool *oldest = &context->pools[context->pools_made++ % N_POOLS];

  av_buffer_pool_uninit (&oldest->buffers);
  *oldest =
      (Pool){ av_buffer_pool_init2 (size, context->device->library, allocate_pinned, NULL), size };
  return av_buffer_pool_get (oldest->buffers);
}

int
video_context_get_planes (VideoContext *context, AVFrame *frame, int width, int height)
{
  /* Chroma rows are aligned too, and in proportion to those of luma, as some decoders assume. */
  int result =
      av_image_fill_linesizes (frame->linesize, frame->format, FFALIGN (width, 2 * ALIGNMENT));
  int size = result < 0
      ? result
      : av_image_fill_pointers (frame->data, frame->format, height, NULL, frame->linesize);

  if (size < 0)
    return size;
  if (!(frame->buf[0] = get_pinned (context, (size_t) size + 2 * ALIGNMENT)))
    return AVERROR (ENOMEM);

  guint8 *start = frame->buf[0]->data + -(guintptr) frame->buf[0]->data % ALIGNMENT;

  frame->extended_data = frame->data;
  av_image_fill_pointers (frame->data, frame->format, height, start, frame->linesize);
  return 0;
}

static int
get_gpu_planes (VideoContext *context, AVFrame *frame)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&context->pools_lock);
  AVHWFramesContext *pool = context->gpu_frames ? (void *) context->gpu_frames->data : NULL;

  if (!pool || pool->sw_format != frame->format || pool->width != frame->width ||
      pool->height != frame->height) {
    av_buffer_unref (&context->gpu_frames);
    context->gpu_frames = av_hwframe_ctx_alloc (context->codecs);
    pool = (AVHWFramesContext *) context->gpu_frames->data;
    pool->format = AV_PIX_FMT_CUDA;
    pool->sw_format = frame->format;
    pool->width = frame->width;
    pool->height = frame->height;

    int result = av_hwframe_ctx_init (context->gpu_frames);
    if (result < 0) {
      av_buffer_unref (&context->gpu_frames);
      return result;
    }
  }
  return av_hwframe_get_buffer (context->gpu_frames, frame, 0);
}

AVFrame *
video_context_new_frame (VideoContext *context, enum AVPixelFormat format, int width, int height,
    gboolean is_on_gpu, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_alloc ();

  frame->format = format;
  frame->width = width;
  frame->height = height;

  /* Some encoders read whole blocks. */
  int result = is_on_gpu ? get_gpu_planes (context, frame)
                         : video_context_get_planes (context, frame, width, FFALIGN (height, 32));

  return libav_check (result, FAILURE, error) ? g_steal_pointer (&frame) : NULL;
}

CfPicture
frame_to_picture (const AVFrame *frame)
{
  enum AVPixelFormat format = frame_pixel_format (frame);
  CfPicture picture = { format_to_library (format), frame->width, frame->height,
    .color = { .transfer = frame->color_trc, .primaries = frame->color_primaries },
    .is_interlaced = FRAME_IS_INTERLACED (frame) };

  for (int i = 0; i < 3; i++) {
    picture.data[i] = frame->data[i];
    picture.stride[i] = frame->linesize[i];
  }
  if (frame->hw_frames_ctx) {
    const AVHWFramesContext *pool = (AVHWFramesContext *) frame->hw_frames_ctx->data;

    picture.is_on_device = TRUE;
    picture.stream = ((AVCUDADeviceContext *) pool->device_ctx->hwctx)->stream;
  }
  if (format_is_yuv (format)) {
    enum AVChromaLocation site = frame->chroma_location;

    picture.color.matrix = frame_matrix (frame);
    picture.color.range =
        frame_range (frame) == AVCOL_RANGE_JPEG ? CF_RANGE_FULL : CF_RANGE_LIMITED;
    picture.color.site = site > 0 && site <= AVCHROMA_LOC_TOP ? (CfChromaSite) site : CF_SITE_LEFT;
  }
  if (frame->sample_aspect_ratio.num > 0) {
    picture.aspect_n = frame->sample_aspect_ratio.num;
    picture.aspect_d = frame->sample_aspect_ratio.den;
  }
  return picture;
}

gboolean
video_context_convert (VideoContext *context, const AVFrame *from, AVFrame *to, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&context->converter_lock);
  CfPicture source = frame_to_picture (from), result = frame_to_picture (to);

  if (!context->converter &&
      !(context->converter = cf_filter_open (context->device->library, "color")))
    return library_check (CF_STATUS_FAULT, error);
  return library_check (
      cf_filter_process (context->converter, &source, &result, CF_NO_TIME), error);
}

AVFrame *
frame_to_host (VideoContext *context, const AVFrame *frame, GError **error)
{
  if (!frame->hw_frames_ctx)
    return av_frame_clone (frame);

  g_autoptr (AVFrame) copy = video_context_new_frame (
      context, frame_pixel_format (frame), frame->width, frame->height, FALSE, error);

  if (!copy || !libav_check (av_frame_copy_props (copy, frame), FAILURE, error))
    return NULL;

  /* A build without CUDA can still decode on the GPU. */
  gboolean ok = context->device->is_gpu
      ? video_context_convert (context, frame, copy, error)
      : libav_check (av_hwframe_transfer_data (copy, frame, 0), "Cannot download a frame", error);

  return ok ? g_steal_pointer (&copy) : NULL;
}
