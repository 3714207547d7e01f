/* libcudafilters: video filters on an NVIDIA GPU, or on the CPU without one.
 *
 * Open a context, open a filter on it, and give the filter one picture after another.
 *
 * Errors: a call that fails returns NULL or a negative CfStatus, and cf_error_message() says why.
 * Threads: any threads may share a context. A filter is for one thread at a time.
 * Ownership: a call keeps no pointer to its arguments, and the caller frees nothing that it is
 * given, unless the call says otherwise. No call changes the thread's current CUDA context. */
#ifndef CUDAFILTERS_H
#define CUDAFILTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  CF_OK = 0,
  CF_STATUS_UNAVAILABLE = -1, /* there is no such GPU, or it cannot be used */
  CF_STATUS_MEMORY = -2,
  CF_STATUS_FAULT = -3, /* the GPU failed at its work */
  CF_STATUS_INPUT = -4, /* a bad argument or setting */
} CfStatus;

/* Of the calling thread's latest failure. It is valid until that thread's next one. */
const char *cf_error_message (void);

/* Such as "1.2.0". */
const char *cf_version (void);

/* Pictures. */

/* Named and laid out as in GStreamer. Packed RGB is named by the order of its samples in memory. */
typedef enum {
  CF_FORMAT_NV12 = 1,
  CF_FORMAT_NV21,
  CF_FORMAT_I420,
  CF_FORMAT_YV12,
  CF_FORMAT_Y42B,
  CF_FORMAT_Y444,
  CF_FORMAT_YUY2,
  CF_FORMAT_UYVY,
  CF_FORMAT_P010_10LE,
  CF_FORMAT_I420_10LE,
  CF_FORMAT_RGBA,
  CF_FORMAT_BGRA,
  CF_FORMAT_ARGB,
  CF_FORMAT_ABGR,
  CF_FORMAT_RGBX,
  CF_FORMAT_BGRX,
  CF_FORMAT_XRGB,
  CF_FORMAT_XBGR,
  CF_FORMAT_RGB,
  CF_FORMAT_BGR,
  CF_FORMAT_GRAY8,
  CF_FORMAT_GRAY16_LE,
  CF_FORMAT_RGBP,
  CF_FORMAT_BGRP,
  CF_FORMAT_GBR,
  CF_FORMAT_I422_10LE,
  CF_FORMAT_Y444_10LE,
  CF_FORMAT_NV16,
  CF_FORMAT_YVYU,
  CF_FORMAT_GRAY16_BE,
  CF_FORMAT_RGBA64_LE,
  CF_FORMAT_ARGB64,
} CfPixelFormat;

typedef enum {
  CF_RANGE_USUAL, /* limited for YUV, full for the rest */
  CF_RANGE_LIMITED,
  CF_RANGE_FULL,
} CfColorRange;

/* Numbered as FFmpeg's AVChromaLocation. */
typedef enum {
  CF_SITE_USUAL, /* the centre up to 576 rows, and left above */
  CF_SITE_LEFT,
  CF_SITE_CENTER,
  CF_SITE_TOP_LEFT,
  CF_SITE_TOP,
} CfChromaSite;

/* The first three are code points of ITU-T H.273, as FFmpeg has them, where 0 and 2 say nothing.
 * Then the matrix is BT.601 up to 576 rows and BT.709 above, and the other two match any
 * but HDR: beside a picture in PQ or HLG, one that says nothing is SDR. */
typedef struct {
  int matrix, transfer, primaries;
  CfColorRange range;
  CfChromaSite site;
} CfColor;

/* Describes pixels that belong to the caller. Fields that are left at 0 have their usual value. */
typedef struct {
  CfPixelFormat format;
  int width, height; /* from 1 to 16384 */
  void *data[3];     /* the format's planes, in its order; 16-bit samples lie at even addresses */
  size_t stride[3];  /* bytes from one row to the next */
  bool is_on_device; /* in memory of the context's GPU, rather than of the host */
  void *stream;      /* for the device: the CUstream that uses the pixels; NULL is CUDA's default */
  CfColor color;
  int aspect_n, aspect_d; /* of a pixel */
  bool is_interlaced;     /* two fields are woven together */
} CfPicture;

/* Gives @picture, which has a format and a size, aligned strides and planes in @memory. Returns the
 * bytes that they take, or 0 on failure. With NULL for @memory, the planes are NULL. */
size_t cf_picture_lay_out (CfPicture *picture, void *memory);

/* Settings. They are the GStreamer elements' properties, under the same names. */

typedef enum {
  CF_SETTING_BOOLEAN,
  CF_SETTING_INTEGER,
  CF_SETTING_NUMBER,
  CF_SETTING_CHOICE, /* as a number, the choice's place from 0 */
  CF_SETTING_LIST,   /* of numbers, and empty at first; a matrix goes row by row */
  CF_SETTING_TEXT,
} CfSettingType;

typedef struct {
  const char *name, *description;
} CfChoice;

typedef struct {
  const char *name, *description;
  CfSettingType type;
  double least, most, initial;
  const CfChoice *choices; /* up to one whose name is NULL */
} CfSettingInfo;

/* A setting of "context" or of a kind of filter, counting from 0. Past the last it returns NULL. */
const CfSettingInfo *cf_describe_setting (const char *kind, int index);

/* Contexts: the GPU or the CPU that does the work. */

typedef struct CfContext CfContext;

/* @settings is NULL, or texts such as "backend=cpu" up to a NULL: backend, cuda-device-id and
 * n-threads. @cuda_context is a CUcontext that outlives the result, or NULL for the GPU's primary
 * context, which the CUDA runtime and PyTorch use. Opening a GPU takes tenths of a second. */
CfContext *cf_context_open (const char *const *settings, void *cuda_context);
/* Its filters, memory and streams keep it alive until they are closed too. NULL is allowed. */
void cf_context_close (CfContext *context);

typedef struct {
  int cuda_device_id; /* -1 on the CPU */
  const char *device_name;
  const char *why_no_gpu; /* if backend=auto has fallen back to the CPU, and otherwise NULL */
  uint64_t uploads, bytes_uploaded, downloads, bytes_downloaded; /* pictures, by all its filters */
} CfContextInfo;

/* The texts last as long as the context. */
CfContextInfo cf_context_get_info (CfContext *context);

/* Zeroed memory on the device, or else on the host, pinned so that it crosses the bus at full
 * speed. On the CPU both are plain memory. It is slow to get, so keep it from picture to picture.
 * The caller frees it, once no queued work uses it. */
void *cf_memory_alloc (CfContext *context, size_t size, bool is_on_device);
void cf_memory_free (CfContext *context, void *memory);

/* A CUstream, for a caller that makes no CUDA calls of its own. Closing it waits for its work. */
void *cf_stream_open (CfContext *context);
void cf_stream_close (CfContext *context, void *stream);

/* Filters: the settings and the state of one stream of pictures. */

typedef struct CfFilter CfFilter;

/* @kind is "dehaze", "denoise", "rotate" (which also flips, crops and scales), "warp" (lenses),
 * "blend", "color" (which only converts, until it has settings) or "tensor". The caller closes the
 * result. */
CfFilter *cf_filter_open (CfContext *context, const char *kind);
/* Waits for the filter's work. NULL is allowed. */
void cf_filter_close (CfFilter *filter);

/* These hold from the next picture on. @value is written as for gst-launch-1.0, in any locale:
 * "0.8", "true", "cover", "0xff000000", "<-0.3,0.1,0,0>". A failure leaves the old value. */
CfStatus cf_filter_set (CfFilter *filter, const char *name, const char *value);
CfStatus cf_filter_set_numbers (
    CfFilter *filter, const char *name, const double *numbers, int count);

/* Gives "blend" its overlay, or "dehaze" a gray map of the transmission; NULL takes it away. The
 * filter makes a copy, as cf_filter_process() would. */
CfStatus cf_filter_set_second (CfFilter *filter, const CfPicture *picture);

/* Describes the natural result for @src in @dst: the same, with its colours spelt out, but for
 * its size and pixel aspect, and with no planes. */
CfStatus cf_filter_describe_output (CfFilter *filter, const CfPicture *src, CfPicture *dst);

#define CF_NO_TIME (-1)

/* Filters @src into @dst, and converts to the format and colour of @dst. Only "rotate" and "warp"
 * take a @dst of another size; for the others it may be @src itself. A @dst of NULL only measures.
 * @time is in nanoseconds from any start; with CF_NO_TIME a picture counts for 1/30 s.
 *
 * A picture on the host has been read or written when this returns. For one on the device the work
 * is only queued, after all that its stream holds and before all that is added to it later. */
CfStatus cf_filter_process (
    CfFilter *filter, const CfPicture *src, const CfPicture *dst, int64_t time);

/* Writes up to @room numbers, and returns how many there are. @name is a setting, or else a result
 * of the latest picture, for which it waits:
 *
 *   dehaze   haze and confidence, from 0 to 1; measured-airlight, as R, G and B; alarm, 0 or 1
 *   denoise  noise-level
 *   rotate   transform, the 2x3 matrix from input to output pixels */
int cf_filter_get (CfFilter *filter, const char *name, double *numbers, int room);

/* What has gone wrong without stopping the filter, such as a history that cannot be saved, or NULL.
 * Each is given once, and is valid until the next call of this function for the filter. */
const char *cf_filter_take_warning (CfFilter *filter);

/* The next picture does not follow the last, as after a seek. Settings and the alarm stay. */
void cf_filter_flush (CfFilter *filter);

/* Tensors. These calls take a filter of the kind "tensor". */

typedef enum {
  CF_SAMPLE_UINT8 = 1, /* whole numbers stand for 0 to 1 over their range */
  CF_SAMPLE_UINT16,
  CF_SAMPLE_FLOAT16,
  CF_SAMPLE_FLOAT32,
  CF_SAMPLE_FLOAT64,
} CfSampleType;

/* Describes the caller's array of pictures. It lies where its context works: on the device for a
 * GPU, and then a call only queues work. */
typedef struct {
  CfSampleType type;
  void *data;
  int shape[4];        /* pictures, channels, rows, columns */
  ptrdiff_t stride[4]; /* in bytes, of either sign */
  bool is_on_device;
  void *stream;
} CfTensor;

/* Fills each picture of @tensor, which has the channels R, G and B, from one of @pictures: scaled
 * with antialiasing, in SDR, and as the settings letterbox, background, mean and std say. Alpha is
 * ignored. Unless @matrices is NULL, it gets six numbers for each: the 2x3 matrix from the tensor's
 * pixels to the picture's, in which the first pixel reaches from 0 to 1. */
CfStatus cf_filter_to_tensor (
    CfFilter *filter, const CfPicture *pictures, const CfTensor *tensor, double *matrices);

/* Copies to another type and other strides, which brings any array to a CfPicture's layout and
 * back. The two share no memory. Of up to four channels, those that only @dst has are set to 1. */
CfStatus cf_filter_copy_tensor (CfFilter *filter, const CfTensor *src, const CfTensor *dst);

#ifdef __cplusplus
}
#endif

#endif
