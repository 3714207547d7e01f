app_sources += files('batch-plan.c', 'batch.c', 'clip-audit.c', 'clip-comparison.c', 'clip.c', 'draft.c', 'input-file.c',
  'origin.c', 'task.c', 'worker.c')
