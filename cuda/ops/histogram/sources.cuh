/* What the counting kernel reads. A source fetches a whole run of pixels, and gives the value of
 * each pixel's channels. */
#pragma once

#include "ops/histogram/count.h"
#include "ops/histogram/counters.cuh"
#include "ops/histogram/walk.cuh"

/* Luma, or the three samples of an RGB pixel. */
template <typename Pixels, int Channels>
struct CfStoredPixels : Pixels {
  static constexpr int CHANNELS = Channels, BATCH = 4;
  static constexpr bool IS_YUV = false;

  __device__ __forceinline__ void fetch (const CfCountJob &job, int x, int y)
  {
    this->load (job.frame.plane, x, y);
  }

  __device__ __forceinline__ int value (const CfCountJob &job, int i, int channel) const
  {
    return Channels == 1 ? cf_pixels_luma (*this, job.frame.format, i)
                         : this->get (job.frame.format, i, channel);
  }
};

/* Y, U and V. @Step is the samples from one U to the next, so only 1 means two chroma planes. */
template <typename Sample, int Step, int XShift>
struct CfYuvPlanes : CfStoredPixels<CfPixels<Sample, Step == 4 ? 2 : 1>, 3> {
  using Luma = CfStoredPixels<CfPixels<Sample, Step == 4 ? 2 : 1>, 3>;
  static constexpr int PLANES = Step == 1 ? 2 : 1;
  static constexpr bool IS_YUV = true;

  CfPixels<Sample, Step, 1, (Luma::WIDTH >> XShift)> chroma[PLANES];

  __device__ __forceinline__ void fetch (const CfCountJob &job, int x, int y)
  {
    int row = cf_frame_chroma_row (&job.frame, job.interlaced, y);

    Luma::fetch (job, x, y);
#pragma unroll
    for (int p = 0; p < PLANES; p++)
      chroma[p].load (&job.frame.plane[Step == 4 ? 0 : 1 + p], x >> XShift, row);
  }

  __device__ __forceinline__ int value (const CfCountJob &job, int i, int channel) const
  {
    return channel == 0
        ? Luma::value (job, i, 0)
        : chroma[(channel - 1) % PLANES].get (job.frame.format, i >> XShift, channel);
  }
};

/* Three stored samples, through the channels' matrix. Arithmetic sets the pace here, not loads. */
template <typename Stored>
struct CfConverted : Stored {
  static constexpr int BATCH = 1;

  __device__ __forceinline__ int value (const CfCountJob &job, int i, int channel) const
  {
    return cf_channels_convert (&job.channels, channel, Stored::value (job, i, 0),
        Stored::value (job, i, 1), Stored::value (job, i, 2));
  }
};

/* The same for a single pixel, of any format. */
static __device__ __forceinline__ int
cf_pixel_value (const CfCountJob &job, int x, int y, int channel)
{
  const CfFrame &frame = job.frame;
  int chroma_x = x >> frame.format.x_shift;
  int chroma_y = cf_frame_chroma_row (&frame, job.interlaced, y);

  if (job.channels.count == 1)
    return cf_frame_luma (&frame, x, y);

  auto other = [&] (int component) {
    return frame.format.model == CF_MODEL_GRAY
        ? 0
        : cf_frame_get (&frame, component, chroma_x, chroma_y);
  };

  return cf_channels_convert (
      &job.channels, channel, cf_frame_get (&frame, 0, x, y), other (1), other (2));
}

/* Calls @add with the channel and value of each pixel that is this thread's, and @prepare before.
 */
template <typename Source, typename Prepare, typename Add>
static __device__ __forceinline__ void
cf_count_pixels (const CfCountJob &job, Prepare prepare, Add add)
{
  cf_walk<Source, Source::BATCH> (
      job.region, blockIdx.x * CF_COUNT_THREADS + threadIdx.x, gridDim.x * CF_COUNT_THREADS,
      [&] (Source &source, int x, int y) { source.fetch (job, x, y); }, prepare,
      [&] (const Source &source, int i) {
        if (Source::CHANNELS == 1 && cf_pixels_skip (source, job.channels, job.frame.format, i))
          return;
#pragma unroll
        for (int c = 0; c < Source::CHANNELS; c++)
          add (c, source.value (job, i, c));
      },
      [&] (int x, int y) {
#pragma unroll 1
        for (int c = 0; c < Source::CHANNELS && !cf_channels_skip (&job.channels, &job.frame, x, y);
             c++)
          add (c, cf_pixel_value (job, x, y, c));
      });
}

/* Enough blocks to give each thread a run, but no more than @most. */
template <typename Source>
static int
cf_count_blocks (const CfCountJob &job, int most)
{
  int runs = cf_runs_across (job.region, Source::WIDTH) * job.region.height;

  return MAX (MIN (cf_divide_up (runs, CF_COUNT_THREADS), most), 1);
}

template <typename Visitor>
static gboolean
cf_with_yuv_source (const CfFormat &format, Visitor visit)
{
  bool wide = format.sample_bytes == 2;

  if (format.n_planes == 1)
    return visit (CfConverted<CfYuvPlanes<uint8_t, 4, 1>> ());
  if (format.n_planes == 2)
    return wide ? visit (CfConverted<CfYuvPlanes<uint16_t, 2, 1>> ())
                : visit (CfConverted<CfYuvPlanes<uint8_t, 2, 1>> ());
  if (format.x_shift)
    return wide ? visit (CfConverted<CfYuvPlanes<uint16_t, 1, 1>> ())
                : visit (CfConverted<CfYuvPlanes<uint8_t, 1, 1>> ());
  return wide ? visit (CfConverted<CfYuvPlanes<uint16_t, 1, 0>> ())
              : visit (CfConverted<CfYuvPlanes<uint8_t, 1, 0>> ());
}

/* Calls @visit with a value of the source type for @job. */
template <typename Visitor>
static gboolean
cf_with_source (const CfCountJob &job, Visitor visit)
{
  const CfFormat &format = job.frame.format;

  if (job.channels.count == 3 && format.model == CF_MODEL_YUV)
    return cf_with_yuv_source (format, visit);

  return cf_with_pixels (format, [&] (auto pixels) {
    using Pixels = decltype (pixels);

    if constexpr (Pixels::IS_RGB) {
      if (job.channels.set == CF_CHANNELS_RGB)
        return visit (CfStoredPixels<Pixels, 3> ());
    }
    if constexpr (Pixels::STEP != 2) {
      if (job.channels.count == 3)
        return visit (CfConverted<CfStoredPixels<Pixels, 3>> ());
    }
    return visit (CfStoredPixels<Pixels, 1> ());
  });
}
