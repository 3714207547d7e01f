if get_option('python') == ''
  test('python', find_program('sh'), suite: 'python',
    args: ['-c', 'echo "there is no Python with nanobind and pytest"; exit 77'])
  subdir_done()
endif

test('python', python_installation,
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: {'CF_TEST_BUILD': meson.project_build_root(), 'PYTHONPATH': meson.project_build_root() / 'python'},
  depends: [python_package, plugin, hazy_landscape],
  suite: 'python',
  timeout: 900,
)
benchmark('python', python_installation, args: files('../benchmarks/python-calls.py'),
  env: {'PYTHONPATH': meson.project_build_root() / 'python'}, depends: python_package, timeout: 600)
