/* libnvidia-encode.so.1 for machines with no NVENC. FFmpeg's own h264_nvenc calls it, and x264 does
 * the encoding. It takes NV12 and YV12, from its own buffers or from real CUDA memory. When a
 * session ends, it prints what it was asked for. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ffnvcodec/nvEncodeAPI.h>
#include <x264.h>

#define B_FRAMES 3
#define MOST_IN_FLIGHT 64

typedef struct {
  uint8_t *host;
  uintptr_t device; /* or 0 */
  size_t pitch, height;
  NV_ENC_BUFFER_FORMAT format;
} Surface;

typedef struct {
  uint8_t *bytes;
  int size;
  x264_picture_t picture;
} Bitstream;

typedef struct {
  x264_t *x264;
  NV_ENC_RC_PARAMS rate;
  void *stream;
  /* The driver fills bitstreams in the order in which it was given them. */
  Bitstream *unfilled[MOST_IN_FLIGHT];
  int given, filled, cuda_frames;
} Session;

static size_t
surface_size (const Surface *surface)
{
  return surface->pitch * surface->height * 3 / 2;
}

static NVENCSTATUS
do_nothing (void *session, void *handle)
{
  return NV_ENC_SUCCESS;
}

static const char *
describe_error (void *session)
{
  return "the stand-in cannot do this";
}

static NVENCSTATUS
open_session (NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS *request, void **session)
{
  *session = calloc (1, sizeof (Session));
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
close_session (void *handle)
{
  Session *session = handle;

  if (session->x264) {
    printf ("NVENC: mode %d, quantiser %u, limit %u, %d frames, %d in CUDA memory\n",
        session->rate.rateControlMode, session->rate.constQP.qpInterP, session->rate.maxBitRate,
        session->given, session->cuda_frames);
    x264_encoder_close (session->x264);
  }
  free (session);
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
count_codecs (void *session, uint32_t *count)
{
  *count = 1;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
list_codecs (void *session, GUID *codecs, uint32_t room, uint32_t *count)
{
  *codecs = NV_ENC_CODEC_H264_GUID;
  *count = 1;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
answer (void *session, GUID codec, NV_ENC_CAPS_PARAM *question, int *value)
{
  NV_ENC_CAPS asked = question->capsToQuery;

  if (asked == NV_ENC_CAPS_WIDTH_MAX || asked == NV_ENC_CAPS_HEIGHT_MAX)
    *value = 8192;
  else if (asked == NV_ENC_CAPS_NUM_MAX_BFRAMES)
    *value = B_FRAMES;
  else
    *value = asked == NV_ENC_CAPS_SUPPORT_CABAC || asked == NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
describe_preset (
    void *session, GUID codec, GUID preset, NV_ENC_TUNING_INFO tuning, NV_ENC_PRESET_CONFIG *result)
{
  result->presetCfg.gopLength = 250;
  result->presetCfg.frameIntervalP = tuning == NV_ENC_TUNING_INFO_HIGH_QUALITY ? B_FRAMES + 1 : 1;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
start (void *handle, NV_ENC_INITIALIZE_PARAMS *request)
{
  Session *session = handle;
  const NV_ENC_CONFIG *config = request->encodeConfig;
  x264_param_t x264;

  x264_param_default_preset (&x264, "ultrafast", "zerolatency");
  x264.i_log_level = X264_LOG_NONE;
  x264.i_threads = 1;
  x264.i_width = request->encodeWidth;
  x264.i_height = request->encodeHeight;
  x264.i_fps_num = request->frameRateNum;
  x264.i_fps_den = request->frameRateDen;
  x264.i_bframe = config->frameIntervalP - 1;
  x264.i_bframe_pyramid = X264_B_PYRAMID_NONE;
  x264.b_repeat_headers = !config->encodeCodecConfig.h264Config.disableSPSPPS;
  x264.rc.f_rf_constant = 15;
  session->rate = config->rcParams;
  session->x264 = x264_encoder_open (&x264);
  return session->x264 ? NV_ENC_SUCCESS : NV_ENC_ERR_INVALID_PARAM;
}

static NVENCSTATUS
reconfigure (void *session, NV_ENC_RECONFIGURE_PARAMS *request)
{
  ((Session *) session)->rate = request->reInitEncodeParams.encodeConfig->rcParams;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
set_streams (void *session, void *input, void *output)
{
  ((Session *) session)->stream = *(void **) input;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
write_parameter_sets (void *session, NV_ENC_SEQUENCE_PARAM_PAYLOAD *result)
{
  x264_nal_t *units;
  int count;

  x264_encoder_headers (((Session *) session)->x264, &units, &count);
  *result->outSPSPPSPayloadSize = units[2].p_payload - units[0].p_payload;
  memcpy (result->spsppsBuffer, units[0].p_payload, *result->outSPSPPSPayloadSize);
  return NV_ENC_SUCCESS;
}

static Surface *
new_surface (Surface description)
{
  Surface *surface = malloc (sizeof *surface);

  *surface = description;
  surface->host = malloc (surface_size (surface));
  return surface;
}

static NVENCSTATUS
free_surface (void *session, void *surface)
{
  free (((Surface *) surface)->host);
  free (surface);
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
make_host_surface (void *session, NV_ENC_CREATE_INPUT_BUFFER *request)
{
  request->inputBuffer =
      new_surface ((Surface){ NULL, 0, request->width + 32, request->height, request->bufferFmt });
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
lock_host_surface (void *session, NV_ENC_LOCK_INPUT_BUFFER *request)
{
  const Surface *surface = request->inputBuffer;

  request->bufferDataPtr = surface->host;
  request->pitch = surface->pitch;
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
register_cuda_surface (void *session, NV_ENC_REGISTER_RESOURCE *request)
{
  request->registeredResource =
      new_surface ((Surface){ NULL, (uintptr_t) request->resourceToRegister, request->pitch,
          request->height, request->bufferFormat });
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
map_cuda_surface (void *session, NV_ENC_MAP_INPUT_RESOURCE *request)
{
  request->mappedResource = request->registeredResource;
  request->mappedBufferFmt = ((Surface *) request->registeredResource)->format;
  return NV_ENC_SUCCESS;
}

/* In the order of the session's stream, as NVENC reads. */
static int
download (Session *session, const Surface *surface)
{
  void *driver = dlopen ("libcuda.so.1", RTLD_NOW);
  int (*copy) (void *, uintptr_t, size_t, void *) = dlsym (driver, "cuMemcpyDtoHAsync_v2");
  int (*wait) (void *) = dlsym (driver, "cuStreamSynchronize");
  int failed = copy (surface->host, surface->device, surface_size (surface), session->stream) ||
      wait (session->stream);

  session->cuda_frames++;
  dlclose (driver);
  return failed;
}

static NVENCSTATUS
make_bitstream (void *session, NV_ENC_CREATE_BITSTREAM_BUFFER *request)
{
  request->bitstreamBuffer = calloc (1, sizeof (Bitstream));
  return NV_ENC_SUCCESS;
}

static NVENCSTATUS
free_bitstream (void *session, void *bitstream)
{
  free (((Bitstream *) bitstream)->bytes);
  free (bitstream);
  return NV_ENC_SUCCESS;
}

static void
run_x264 (Session *session, x264_picture_t *picture)
{
  Bitstream *next = session->unfilled[session->filled % MOST_IN_FLIGHT];
  x264_nal_t *units;
  int count;

  next->size = x264_encoder_encode (session->x264, &units, &count, picture, &next->picture);
  if (next->size > 0) {
    free (next->bytes);
    next->bytes = memcpy (malloc (next->size), units->p_payload, next->size);
    session->filled++;
  }
}

static NVENCSTATUS
encode (void *handle, NV_ENC_PIC_PARAMS *request)
{
  Session *session = handle;
  const Surface *surface = request->inputBuffer;
  x264_picture_t picture;

  if (request->encodePicFlags & NV_ENC_PIC_FLAG_EOS) {
    while (session->filled < session->given)
      run_x264 (session, NULL);
    return NV_ENC_SUCCESS;
  }
  if (surface->device && download (session, surface))
    return NV_ENC_ERR_INVALID_PTR;

  int pitch = surface->pitch;
  uint8_t *chroma = surface->host + surface->pitch * surface->height;

  x264_picture_init (&picture);
  picture.i_pts = request->inputTimeStamp;
  picture.i_type =
      request->encodePicFlags & NV_ENC_PIC_FLAG_FORCEIDR ? X264_TYPE_IDR : X264_TYPE_AUTO;
  if (surface->format == NV_ENC_BUFFER_FORMAT_NV12) {
    picture.img = (x264_image_t){ X264_CSP_NV12, 2, { pitch, pitch }, { surface->host, chroma } };
  } else {
    picture.img = (x264_image_t){ X264_CSP_YV12, 3, { pitch, pitch / 2, pitch / 2 },
      { surface->host, chroma, chroma + surface->pitch * surface->height / 4 } };
  }
  session->unfilled[session->given++ % MOST_IN_FLIGHT] = request->outputBitstream;
  run_x264 (session, &picture);
  return NV_ENC_SUCCESS;
}

/* NVENC gives a frame's own time, and no dts. */
static NVENCSTATUS
lock_bitstream (void *session, NV_ENC_LOCK_BITSTREAM *request)
{
  Bitstream *bitstream = request->outputBitstream;

  request->bitstreamBufferPtr = bitstream->bytes;
  request->bitstreamSizeInBytes = bitstream->size;
  request->outputTimeStamp = bitstream->picture.i_pts;
  request->pictureType = bitstream->picture.b_keyframe ? NV_ENC_PIC_TYPE_IDR
      : IS_X264_TYPE_B (bitstream->picture.i_type)     ? NV_ENC_PIC_TYPE_B
                                                       : NV_ENC_PIC_TYPE_P;
  bitstream->size = 0;
  return request->bitstreamSizeInBytes > 0 ? NV_ENC_SUCCESS : NV_ENC_ERR_LOCK_BUSY;
}

/* An FFmpeg that was built with later headers lays the structs out otherwise, and so must refuse.
 */
NVENCSTATUS
NvEncodeAPIGetMaxSupportedVersion (uint32_t *version)
{
  *version = NVENCAPI_MAJOR_VERSION << 4 | NVENCAPI_MINOR_VERSION;
  return NV_ENC_SUCCESS;
}

NVENCSTATUS
NvEncodeAPICreateInstance (NV_ENCODE_API_FUNCTION_LIST *functionList)
{
  *functionList = (NV_ENCODE_API_FUNCTION_LIST){
    .version = functionList->version,
    .nvEncOpenEncodeSessionEx = open_session,
    .nvEncDestroyEncoder = close_session,
    .nvEncGetLastErrorString = describe_error,
    .nvEncGetEncodeGUIDCount = count_codecs,
    .nvEncGetEncodeGUIDs = list_codecs,
    .nvEncGetEncodeCaps = answer,
    .nvEncGetEncodePresetConfigEx = describe_preset,
    .nvEncInitializeEncoder = start,
    .nvEncReconfigureEncoder = reconfigure,
    .nvEncSetIOCudaStreams = set_streams,
    .nvEncGetSequenceParams = write_parameter_sets,
    .nvEncCreateInputBuffer = make_host_surface,
    .nvEncLockInputBuffer = lock_host_surface,
    .nvEncUnlockInputBuffer = do_nothing,
    .nvEncDestroyInputBuffer = free_surface,
    .nvEncRegisterResource = register_cuda_surface,
    .nvEncMapInputResource = map_cuda_surface,
    .nvEncUnmapInputResource = do_nothing,
    .nvEncUnregisterResource = free_surface,
    .nvEncCreateBitstreamBuffer = make_bitstream,
    .nvEncLockBitstream = lock_bitstream,
    .nvEncUnlockBitstream = do_nothing,
    .nvEncDestroyBitstreamBuffer = free_bitstream,
    .nvEncEncodePicture = encode,
  };
  return NV_ENC_SUCCESS;
}
