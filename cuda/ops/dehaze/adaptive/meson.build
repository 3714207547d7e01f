foreach stage : ['adaptive', 'thumbnail', 'network', 'recover']
  engine_sources += files(stage + '.c')
  kernel_sources += files(stage + '.cu')
endforeach
engine_sources += files('features.c', 'hdr.c')

# nvcc can put no binary file into a kernel's data.
configure_file(input: 'model/weights.bin', output: 'weights.inc', capture: true,
  command: [find_program('embed-weights.py'), '@INPUT@'])
