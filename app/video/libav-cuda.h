/* FFmpeg's CUDA devices, without CUDA's headers. */
#pragma once

/* FFmpeg's header needs only these two of CUDA's types. */
#define CUDA_VERSION 0
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;

#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
