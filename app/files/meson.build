app_sources += files('batch-plan.c', 'batch.c', 'draft.c', 'origin.c', 'photo.c')
