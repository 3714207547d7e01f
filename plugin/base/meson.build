plugin_sources += files(
  'gstcfbackend.c',
  'gstcfdevicechoice.c',
  'gstcffilter.c',
  'gstcfformat.c',
  'gstcfmapping.c',
  'gstcfmatrixvalue.c',
  'gstcfnegotiation.c',
  'gstcfreport.c',
  'gstcfroute.c',
  'gstcfsettings.c',
  'gstcftransfer.c',
  'gstcfwork.c',
)
