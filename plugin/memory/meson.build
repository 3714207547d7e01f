plugin_sources += files(
  'gstcfforeign.c',
  'gstcfmemory.c',
  'gstcfpool.c',
  'gstcfstats.c',
  gst_cuda_dep.found() ? 'gstcfcudamemory.c' : 'gstcfcudamemory-absent.c',
)
