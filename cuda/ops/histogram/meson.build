engine_sources += files('channels.c', 'count.c', 'counters.c', 'equalize.c', 'graph.c',
  'histogram-filter.c', 'paint.c', 'rgb-bytes.c')
kernel_sources += files('count.cu', 'equalize.cu', 'graph.cu')
