engine_sources += files(
  'block.c',
  'completions.c',
  'device-cpu.c',
  'device.c',
  'fence.c',
  'spans.c',
  'workers.c',
  have_cuda ? 'device-cuda.c' : 'device-no-cuda.c',
)
