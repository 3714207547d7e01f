/* The filter on the GPU. A warp goes down a strip of the frame, a row of cells at a time, with its
 * input in shared memory and all else in registers. Its first and last lanes are a margin, which
 * the strips beside it own. Samples and means carry CF_INTEGER_BIAS, so that they are packed and
 * unpacked by shuffling bytes, and a mean rounds itself. */
#pragma once

#include "image/denoise/filter.h"
#include "image/denoise/samples.cuh"

constexpr int CF_DENOISE_OWNED_LANES = 30;

template <typename Samples>
class CfDenoiseStrip
{
  static constexpr int CHANNELS = Samples::CHANNELS, WIDTH = Samples::WIDTH, CELLS = WIDTH / 2;
  static constexpr unsigned ALL_LANES = 0xffffffff;
  using Means = CfRun<uint16_t, WIDTH, true>;
  using Gains = std::conditional_t<CELLS == 4, uint32_t, uint16_t>;

  /* A channel of a row of cells, as it is read. */
  struct Input {
    Samples samples[2];
    Means means[2];
  };

  /* Of the differences from the means, with the cells to either side. */
  struct Differences {
    float sum[CELLS], squares[CELLS];
  };

  struct Channel {
    int index;
    float variance;         /* each lane has an entry of the table */
    CfDenoiseTile tiles[3]; /* above and below the cells in hand, and the next */
    Differences own, own_and_above;
    float last_row[WIDTH];
    float tile_sum, tile_low, tile_high, tile_residuals;
  };

  const CfDenoisePass &pass;
  const CfDenoiseChannel &shape;
  int wanted_x, x; /* the second lies within the channel */
  typename Samples::Place place;
  bool is_owner;
  float has_left, has_right;  /* 1 or 0 */
  CfDenoiseTuning tunings[2]; /* of the first channel, and of the others */
  Channel channels[CHANNELS];
  /* The row above the cells in hand, which still lacks its lower windows, and then their two. */
  float result[3][CHANNELS][WIDTH];

public:
  /* Shared memory for a row of cells. Each lane has its own part. */
  struct Stage {
    Samples samples[2][32];
    Means means[CHANNELS][2][32];
    CfRun<uint8_t, 4, true> gains[CHANNELS][32];
  };
  /* The row in hand, the one below it, and one on its way. */
  static constexpr int STAGES = 3;

  /* With @first_channel come those that share its plane. */
  __device__ __forceinline__ CfDenoiseStrip (
      const CfDenoisePass &pass, int first_channel, int strip)
      : pass (pass), shape (pass.channel[first_channel]),
        wanted_x ((strip * CF_DENOISE_OWNED_LANES + (int) threadIdx.x - 1) * WIDTH),
        x (min (max (wanted_x, 0), shape.columns - WIDTH)),
        place (pass.src.format, in_memory_order (first_channel, 0), x, shape.width),
        is_owner (x == wanted_x && threadIdx.x - 1 < CF_DENOISE_OWNED_LANES), has_left (x > 0),
        has_right (x + WIDTH < shape.columns), channels (), result ()
  {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      channels[c].index = in_memory_order (first_channel, c);
      channels[c].tile_low = CF_CHANNEL_MAX;
    }
  }

  /* Rows of cells, from the first of a tile. */
  __device__ __forceinline__ void run (Stage *stages, int top, int bottom)
  {
    int rows = shape.rows / 2, first = max (top - 1, 0), last = min (bottom, rows - 1);
    Stage *spare = stages, *own = stages + 1, *below = stages + 2;

    if (pass.only_tiles) {
      find_tiles (stages, top, bottom);
      return;
    }
    fetch (*spare, max (first - 1, 0));
    fetch (*own, first);
    fetch (*below, first + 1);
    start (first);
    if (pass.kept == 0 && changes_nothing ()) {
      correct_nothing (top, bottom);
      __pipeline_wait_prior (0);
      return;
    }
    __pipeline_wait_prior (1);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      Differences unused;

      if (first > 0)
        channels[c].own = compare (read (*spare, c), c);
      pool (channels[c], compare (read (*own, c), c), unused);
    }
#pragma unroll 1
    for (int row = first; row <= last; row++) {
      fetch (*spare, min (row + 2, min (last + 1, rows - 1)));
      __pipeline_wait_prior (1);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        filter (c, row, *own, *below, row == first, row >= top && row < bottom);
      if (row > top)
        store (2 * row - 1, result[0]);
      if (row >= top && row < bottom)
        store (2 * row, result[1]);
#pragma unroll
      for (int n = 0; n < CHANNELS * WIDTH; n++)
        result[0][n / WIDTH][n % WIDTH] = result[2][n / WIDTH][n % WIDTH];

      Stage *done = own;
      own = below;
      below = spare;
      spare = done;
    }
    __pipeline_wait_prior (0);
    if (bottom == rows)
      store (2 * rows - 1, result[0]);
  }

private:
  __device__ __forceinline__ int in_memory_order (int first_channel, int c) const
  {
    const CfComponent *component = pass.src.format.component;

    if constexpr (CHANNELS == 2)
      return component[1].offset < component[2].offset ? 1 + c : 2 - c;
    else
      return CHANNELS == 3 ? c : first_channel;
  }

  static __device__ __forceinline__ float from_left (float value)
  {
    return __shfl_up_sync (ALL_LANES, value, 1);
  }

  static __device__ __forceinline__ float from_right (float value)
  {
    return __shfl_down_sync (ALL_LANES, value, 1);
  }

  static __device__ __forceinline__ float get_mean (const Means &means, int i)
  {
    return __uint_as_float (
        __byte_perm (means.word[i / 2], CF_INTEGER_BIAS_BITS, i % 2 ? 0x7432 : 0x7410));
  }

  /* The first sample, and the first cell, of the lane in a row of cells. */
  __device__ __forceinline__ unsigned sample_index (int row) const
  {
    return 2 * row * shape.stride + x;
  }

  __device__ __forceinline__ unsigned cell_index (int row) const
  {
    return row * (shape.stride >> 1) + (x >> 1);
  }

  __device__ __forceinline__ unsigned tile_index (int tile_row) const
  {
    return tile_row * (shape.columns >> 3) + (x >> 3);
  }

  __device__ __forceinline__ void fetch_samples (Stage &stage, int row) const
  {
#pragma unroll
    for (int r = 0; r < 2; r++)
      stage.samples[r][threadIdx.x].fetch (pass.src, place, min (2 * row + r, shape.height - 1));
  }

  __device__ __forceinline__ void fetch (Stage &stage, int row) const
  {
    fetch_samples (stage, row);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      const CfDenoiseHistory &before = pass.channel[channels[c].index].before;

#pragma unroll
      for (int r = 0; r < 2; r++)
        cf_run_fetch (
            stage.means[c][r][threadIdx.x], before.means + (sample_index (row) + r * shape.stride));
      cf_run_fetch (stage.gains[c][threadIdx.x], before.gains + (cell_index (row) & ~3u));
    }
    __pipeline_commit ();
  }

  __device__ __forceinline__ Input read (const Stage &stage, int c) const
  {
    Input input;

#pragma unroll
    for (int r = 0; r < 2; r++) {
      input.samples[r] = stage.samples[r][threadIdx.x];
      input.samples[r].prepare (pass.src.format, place);
      input.means[r] = stage.means[c][r][threadIdx.x];
    }
    return input;
  }

  __device__ __forceinline__ bool changes_nothing () const
  {
    return tunings[0].amount == 0 && (CHANNELS < 3 || tunings[1].amount == 0);
  }

  /* Of the two cells that begin with @sample. */
  static __device__ __forceinline__ float look_up_variance (const Channel &channel, float sample)
  {
    return __shfl_sync (
        ALL_LANES, channel.variance, (int) (__float_as_uint (sample) >> CF_DENOISE_TABLE_SHIFT));
  }

  /* In this order, no sum is too large to be exact. */
  static __device__ __forceinline__ float find_cell_mean (const float (&biased)[4])
  {
    return (biased[0] - 2 * CF_INTEGER_BIAS + biased[1] + (biased[2] - 2 * CF_INTEGER_BIAS) +
               biased[3]) *
        0.25f;
  }

  /* With no history every gain is 1, and the means are the samples. */
  __device__ __forceinline__ void find_tiles (Stage *stages, int top, int bottom)
  {
    fetch_samples (stages[0], top);
    __pipeline_commit ();
    start (top);
#pragma unroll 1
    for (int row = top; row < bottom && (pass.kept > 0 || !changes_nothing ()); row++) {
      fetch_samples (stages[(row + 1) % 2], row + 1);
      __pipeline_commit ();
      __pipeline_wait_prior (1);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        Input own = read (stages[row % 2], c);
        float means[CELLS], residuals[CELLS], samples[4], variance = 0;

#pragma unroll
        for (int i = 0; i < CELLS; i++) {
#pragma unroll
          for (int n = 0; n < 4; n++)
            samples[n] = own.samples[n / 2].get (c, 2 * i + n % 2);
          if (i % 2 == 0)
            variance = look_up_variance (channels[c], samples[0]);
          means[i] = find_cell_mean (samples);
          residuals[i] = variance * (1 + tunings[CHANNELS == 3 && c > 0].lasting);
        }
        gather_tile (channels[c], row, true, means, residuals);
      }
    }
    __pipeline_wait_prior (0);
  }

  __device__ __forceinline__ void correct_nothing (int top, int bottom)
  {
#pragma unroll
    for (int n = 0; n < CHANNELS * WIDTH; n++)
      result[0][n / WIDTH][n % WIDTH] = pass.offset;
#pragma unroll 1
    for (int y = 2 * top; y < 2 * bottom; y++) {
      store (y, result[0]);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        if (is_owner && (x & 7) == 0 && (y & 7) == 0)
          pass.channel[channels[c].index].after.tiles[tile_index (y >> 3)] = {};
      }
    }
  }

  /* Loads all else that the @first row of cells needs. */
  __device__ __forceinline__ void start (int first)
  {
#pragma unroll
    for (Channel &channel : channels) {
      channel.variance = cf_denoise_variance (&pass, channel.index, (int) threadIdx.x);
      /* These move up by one at row 2 of a tile, which a band never starts on. */
#pragma unroll
      for (int i = 0; i < 3; i++)
        channel.tiles[i] = load_tile (channel, (first + 2) / 4 - 1 + i);
    }

    int changed_probes =
        __popc (__ballot_sync (ALL_LANES, cf_denoise_probe (&pass, (int) threadIdx.x)));
    tunings[0] = cf_denoise_tuning (&pass, channels[0].index > 0, changed_probes);
    tunings[1] = cf_denoise_tuning (&pass, true, changed_probes);
  }

  __device__ __forceinline__ void store (int y, const float (&values)[CHANNELS][WIDTH]) const
  {
    if (is_owner && y < shape.height)
      Samples::store (pass.src, pass.dst, place, y, values);
  }

  __device__ __forceinline__ void blur_across (const float (&from)[CELLS], float (&to)[CELLS]) const
  {
    float left = from_left (from[CELLS - 1]), right = from_right (from[0]);

    to[0] = fmaf (left, has_left, fmaf (2, from[0], from[1]));
#pragma unroll
    for (int i = 1; i < CELLS - 1; i++)
      to[i] = fmaf (2, from[i], from[i - 1]) + from[i + 1];
    to[CELLS - 1] = fmaf (right, has_right, fmaf (2, from[CELLS - 1], from[CELLS - 2]));
  }

  __device__ __forceinline__ Differences compare (const Input &input, int c) const
  {
    Differences cells, blurred;

#pragma unroll
    for (int n = 0; n < 2 * WIDTH; n++) {
      int cell = n / 4, r = n % 4 / 2, i = 2 * cell + n % 2;
      float difference = input.samples[r].get (c, i) - get_mean (input.means[r], i);

      cells.sum[cell] = n % 4 ? cells.sum[cell] + difference : difference;
      cells.squares[cell] =
          n % 4 ? fmaf (difference, difference, cells.squares[cell]) : difference * difference;
    }
    blur_across (cells.sum, blurred.sum);
    blur_across (cells.squares, blurred.squares);
    return blurred;
  }

  /* Gives the weighted sum of three rows, and moves down by one. */
  static __device__ __forceinline__ void pool (
      Channel &channel, const Differences &below, Differences &pooled, float has_below = 1)
  {
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      float sum = fmaf (below.sum[i], has_below, channel.own.sum[i]);
      float squares = fmaf (below.squares[i], has_below, channel.own.squares[i]);

      pooled.sum[i] = channel.own_and_above.sum[i] + sum;
      pooled.squares[i] = channel.own_and_above.squares[i] + squares;
      channel.own_and_above.sum[i] = sum;
      channel.own_and_above.squares[i] = squares;
    }
    channel.own = below;
  }

  __device__ __forceinline__ CfDenoiseTile load_tile (const Channel &channel, int tile_row) const
  {
    const CfDenoiseTile *tiles = pass.channel[channel.index].before.tiles;

    return tiles[tile_index (min (max (tile_row, 0), (shape.rows >> 3) - 1))];
  }

  /* The tiles before, interpolated to the lane's cells. */
  __device__ __forceinline__ void spread_tiles (
      Channel &channel, int row, CfDenoiseTile (&around)[CELLS]) const
  {
    if ((row & 3) == 2) {
      channel.tiles[0] = channel.tiles[1];
      channel.tiles[1] = channel.tiles[2];
      channel.tiles[2] = load_tile (channel, (row >> 2) + 2);
    }

    CfDenoiseTile own =
        cf_denoise_mix_tiles (channel.tiles[0], channel.tiles[1], cf_denoise_tile_weight (row));

    CfDenoiseTile left = { from_left (own.flatness), from_left (own.weighted_mean) };
    CfDenoiseTile right = { from_right (own.flatness), from_right (own.weighted_mean) };
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      int cell = CELLS == 4 ? i : (x & 4) / 2 + i;

      around[i] = cf_denoise_mix_tiles (
          own, cell < 2 ? left : right, cell == 0 || cell == 3 ? 0.375f : 0.125f);
    }
  }

  __device__ __forceinline__ void gather_tile (Channel &channel, int row, bool is_owned,
      const float (&means)[CELLS], const float (&residuals)[CELLS]) const
  {
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      channel.tile_sum += means[i];
      channel.tile_low = cf_min (channel.tile_low, means[i]);
      channel.tile_high = cf_max (channel.tile_high, means[i]);
      channel.tile_residuals += residuals[i];
    }
    if ((row & 3) < 3)
      return;
    if constexpr (CELLS == 2) {
      channel.tile_sum += from_right (channel.tile_sum);
      channel.tile_low = cf_min (channel.tile_low, from_right (channel.tile_low));
      channel.tile_high = cf_max (channel.tile_high, from_right (channel.tile_high));
      channel.tile_residuals += from_right (channel.tile_residuals);
    }
    if (is_owned && is_owner && (x & 7) == 0)
      pass.channel[channel.index].after.tiles[tile_index (row >> 2)] =
          cf_denoise_tile (channel.tile_sum, channel.tile_high - channel.tile_low,
              channel.tile_residuals, pass.step);
    channel.tile_sum = channel.tile_residuals = channel.tile_high = 0;
    channel.tile_low = CF_CHANNEL_MAX;
  }

  /* Step 3 for the windows between two rows of cells. */
  __device__ __forceinline__ void smooth_corners (const float (&top)[WIDTH],
      const float (&bottom)[WIDTH], const float (&scales)[CELLS], float amount,
      float (&top_result)[WIDTH], float (&bottom_result)[WIDTH]) const
  {
    float first[4] = { from_left (top[WIDTH - 1]), top[0], from_left (bottom[WIDTH - 1]),
      bottom[0] };
    float shared[4] = { 0, top_result[0], 0, bottom_result[0] };

    cf_denoise_window (first, cf_denoise_mean (first), scales[0], amount * has_left, shared);
    top_result[0] = shared[1];
    bottom_result[0] = shared[3];
    top_result[WIDTH - 1] += from_right (shared[0]) * has_right;
    bottom_result[WIDTH - 1] += from_right (shared[2]) * has_right;
#pragma unroll
    for (int i = 2; i < WIDTH; i += 2) {
      float samples[4] = { top[i - 1], top[i], bottom[i - 1], bottom[i] };
      float results[4] = { top_result[i - 1], top_result[i], bottom_result[i - 1],
        bottom_result[i] };

      cf_denoise_window (samples, cf_denoise_mean (samples), scales[i / 2], amount, results);
#pragma unroll
      for (int n = 0; n < 4; n++)
        (n < 2 ? top_result : bottom_result)[i - 1 + n % 2] = results[n];
    }
  }

  /* All three steps, for one channel of a row of cells. */
  __device__ __forceinline__ void filter (
      int c, int row, const Stage &stage, const Stage &below, bool is_first, bool is_owned)
  {
    Channel &channel = channels[c];
    const CfDenoiseTuning *tuning = &tunings[CHANNELS == 3 && c > 0];
    const CfDenoiseChannel &settings = pass.channel[channel.index];
    float kept = pass.kept - tuning->amount, offset = pass.offset - kept * CF_INTEGER_BIAS;
    float rows[2][WIDTH], cell_means[CELLS], residuals[CELLS], scales[CELLS];
    CfDenoiseTile around[CELLS];
    Differences pooled;
    Means means[2];
    uint32_t gains = 0;
    float variance = 0;

    spread_tiles (channel, row, around);
    pool (channel, compare (read (below, c), c), pooled, 2 * row + 2 < shape.rows);

    Input own = read (stage, c);
    uint32_t gains_before = stage.gains[c][threadIdx.x].word[0] >> (CELLS == 2 ? (x & 4) * 4 : 0);
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      float samples[4], mean[4];

#pragma unroll
      for (int n = 0; n < 4; n++)
        samples[n] = own.samples[n / 2].get (c, 2 * i + n % 2);

      if (i % 2 == 0)
        variance = look_up_variance (channel, samples[0]);

      float before = __uint_as_float (__byte_perm (gains_before, CF_INTEGER_BIAS_BITS, 0x7440 + i));
      float gain = cf_denoise_gain (tuning, fmaf (before, 1.0f / 255, -CF_INTEGER_BIAS / 255),
          pooled.sum[i], pooled.squares[i], variance);

      gains = __byte_perm (gains, __float_as_uint (__fmaf_rz (gain, 255, CF_INTEGER_BIAS)),
          0x3210 + ((4 - i) << 4 * i));
#pragma unroll
      for (int n = 0; n < 4; n++) {
        float old = get_mean (own.means[n / 2], 2 * i + n % 2);

        mean[n] = fmaf (gain, samples[n] - old, old);
      }
#pragma unroll
      for (int r = 0; r < 2; r++)
        means[r].word[i] =
            __byte_perm (__float_as_uint (mean[2 * r]), __float_as_uint (mean[2 * r + 1]), 0x5410);
      cell_means[i] = find_cell_mean (mean);
      residuals[i] = variance * (gain + tuning->lasting);
      scales[i] = cf_denoise_window_scale (tuning, residuals[i]);

      float change = cf_denoise_flatten (
          around[i], cell_means[i], residuals[i], settings.blotch_limit, tuning->band_limit);
      float flat[4], results[4];
#pragma unroll
      for (int n = 0; n < 4; n++) {
        flat[n] = rows[n / 2][2 * i + n % 2] = mean[n] + (change - CF_INTEGER_BIAS);
        results[n] = fmaf (flat[n], tuning->amount, fmaf (samples[n], kept, offset));
      }
      cf_denoise_window (flat, cell_means[i] + change, scales[i], tuning->amount, results);
#pragma unroll
      for (int n = 0; n < 4; n++)
        result[1 + n / 2][c][2 * i + n % 2] = results[n];
    }

    if (is_owned && is_owner && pass.remembers) {
#pragma unroll
      for (int r = 0; r < 2; r++)
        means[r].store (
            (uint8_t *) (settings.after.means + (sample_index (row) + r * shape.stride)), 0);
      *(Gains *) (settings.after.gains + cell_index (row)) = (Gains) gains;
    }
    smooth_corners (channel.last_row, rows[0], scales, is_first ? 0 : tuning->amount, result[0][c],
        result[1][c]);
    gather_tile (channel, row, is_owned, cell_means, residuals);
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
      channel.last_row[i] = rows[1][i];
  }
};
