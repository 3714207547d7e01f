library_tests = {
  'arguments': files('arguments.c'),
  'pictures': files('pictures.c'),
  'streams': files('streams.c'),
  'tensors': files('tensors.c'),
}
benchmarks += ['library', 'tensor']
