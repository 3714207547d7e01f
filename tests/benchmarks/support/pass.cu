#include "benchmarks/support/pass.h"
#include "runtime/launch.cuh"

static __global__ void
invert (uint4 *words, size_t count)
{
  size_t i = (size_t) blockIdx.x * blockDim.x + threadIdx.x;

  if (i < count) {
    uint4 word = words[i];

    words[i] = make_uint4 (~word.x, ~word.y, ~word.z, ~word.w);
  }
}

gboolean
bench_pass_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto *job = static_cast<const BenchPassJob *> (data);
  const unsigned threads = 256;
  size_t count = (job->size + sizeof (uint4) - 1) / sizeof (uint4);

  return cf_launch<invert> ({ (unsigned) ((count + threads - 1) / threads), threads }, stream,
      error, reinterpret_cast<uint4 *> (job->data), count);
}
