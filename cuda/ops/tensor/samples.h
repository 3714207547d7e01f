/* A tensor's samples, in each of their types. */
#pragma once

#include "image/maths.h"

#include <cudafilters/cudafilters.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#define CF_HALF_MAX 65504.0f

enum {
  CF_AXIS_PICTURE,
  CF_AXIS_CHANNEL,
  CF_AXIS_ROW,
  CF_AXIS_COLUMN,
  CF_AXES
};

CF_INLINE int
cf_sample_size (CfSampleType type)
{
  return type == CF_SAMPLE_UINT8  ? 1
      : type == CF_SAMPLE_FLOAT32 ? 4
      : type == CF_SAMPLE_FLOAT64 ? 8
                                  : 2;
}

CF_INLINE uint8_t *
cf_tensor_address (const CfTensor *tensor, int picture, int channel, int row, int column)
{
  const ptrdiff_t *stride = tensor->stride;

  return (uint8_t *) tensor->data + picture * stride[CF_AXIS_PICTURE] +
      channel * stride[CF_AXIS_CHANNEL] + row * stride[CF_AXIS_ROW] +
      column * stride[CF_AXIS_COLUMN];
}

/* To the nearest, and from there to even. gcc 11 has no half type. */
CF_INLINE uint16_t
cf_half_from_float (float value)
{
  value = cf_clamp (value, -CF_HALF_MAX, CF_HALF_MAX);
#ifdef __CUDA_ARCH__
  return __half_as_ushort (__float2half_rn (value));
#else
  /* At 0.5, the last place of a float is worth the smallest half. */
  CfFloatBits whole = { value }, size = { fabsf (value) }, tiny = { size.value + 0.5f };
  int32_t normal = (size.bits - ((127 - 15) << 23) + 0xfff + (size.bits >> 13 & 1)) >> 13;

  return (uint16_t) ((whole.bits >> 16 & 0x8000) |
      (size.value < 0x1p-14f ? tiny.bits & 0x7ff : normal));
#endif
}

/* What is not finite becomes large. */
CF_INLINE float
cf_half_to_float (uint16_t half)
{
  CfFloatBits size;

  size.bits = (half & 0x7fff) << 13;
  return size.value * (half & 0x8000 ? -0x1p112f : 0x1p112f);
}

/* Whole numbers count from 0 to 1 here. */
CF_INLINE float
cf_sample_load (CfSampleType type, const uint8_t *address)
{
  switch (type) {
    case CF_SAMPLE_UINT8:
      return (float) *address / 255;
    case CF_SAMPLE_UINT16:
      return (float) *(const uint16_t *) address / 65535;
    case CF_SAMPLE_FLOAT16:
      return cf_half_to_float (*(const uint16_t *) address);
    case CF_SAMPLE_FLOAT32:
      return *(const float *) address;
    default:
      return (float) *(const double *) address;
  }
}

CF_INLINE void
cf_sample_store (CfSampleType type, uint8_t *address, float value)
{
  switch (type) {
    case CF_SAMPLE_UINT8:
      *address = (uint8_t) (int) (cf_clamp (value, 0, 1) * 255 + 0.5f);
      break;
    case CF_SAMPLE_UINT16:
      *(uint16_t *) address = (uint16_t) (int) (cf_clamp (value, 0, 1) * 65535 + 0.5f);
      break;
    case CF_SAMPLE_FLOAT16:
      *(uint16_t *) address = cf_half_from_float (value);
      break;
    case CF_SAMPLE_FLOAT32:
      *(float *) address = value;
      break;
    default:
      *(double *) address = value;
  }
}

#ifndef __CUDACC__
/* The same for @count samples that lie @stride bytes apart. */
void cf_samples_store (
    CfSampleType type, uint8_t *to, ptrdiff_t stride, const float *from, int count);
#endif
