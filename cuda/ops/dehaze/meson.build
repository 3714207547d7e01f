engine_sources += files('dehazer.c', 'dehazer-alarm.c', 'dehazer-settings.c')
engine_sources += files('methods.c', 'recovery.c')
kernel_sources += files('recovery.cu')
foreach step : ['adaptive', 'shrink', 'network', 'pixels']
  engine_sources += files('adaptive' / step + '.c')
  kernel_sources += files('adaptive' / step + '.cu')
endforeach
engine_sources += files('dcp-guide.c', 'dcp-plan.c', 'dcp.c')
kernel_sources += files('dcp-guide.cu', 'dcp.cu')
