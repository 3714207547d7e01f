#include "filter/workspace.h"

/* As many as can be pending, the one that waits to join them, and the one being written. */
#define REPORT_SLOTS (CF_MAX_PENDING_COMPLETIONS + 2)
#define REPORT_ALIGNMENT 128

void
cf_workspace_clear (CfWorkspace *workspace)
{
  for (guint i = 0; i < CF_ALL_SLOTS; i++)
    cf_device_free (workspace->device, CF_MEMORY_DEVICE, workspace->scratch[i].data,
        workspace->scratch[i].capacity);
  cf_device_free (workspace->device, CF_MEMORY_PINNED, workspace->reports,
      workspace->report_stride * REPORT_SLOTS);
}

void
cf_workspace_forget (CfWorkspace *workspace)
{
  for (guint i = 0; i < CF_ALL_SLOTS; i++)
    workspace->scratch[i].fresh = TRUE;
}

gpointer
cf_workspace_get_scratch (CfWorkspace *workspace, CfStream *stream, guint slot, gsize size,
    gboolean *fresh, GError **error)
{
  CfScratch *scratch = &workspace->scratch[slot];
  CfDevice *device = workspace->device;

  if (!scratch->data || size > scratch->capacity) {
    /* A size that has grown once is likely to be animated. */
    gsize capacity = scratch->data ? size + size / 2 : MAX (size, 1);
    /* Setting up CUDA's stream-ordered allocator would cost the first frame 12 ms. */
    gpointer data = scratch->data
        ? cf_device_replace (device, stream, scratch->data, scratch->capacity, capacity, error)
        : cf_device_alloc (device, CF_MEMORY_DEVICE, capacity, error);

    *scratch = (CfScratch){ data, size, capacity, TRUE };
  }
  if (fresh)
    *fresh = scratch->fresh || scratch->size != size;
  scratch->size = size;
  scratch->fresh = FALSE;
  return scratch->data;
}

gpointer
cf_workspace_next_report (CfWorkspace *workspace, gsize size, GError **error)
{
  if (!workspace->reports) {
    workspace->report_stride = (size + REPORT_ALIGNMENT - 1) / REPORT_ALIGNMENT * REPORT_ALIGNMENT;
    workspace->reports = cf_device_alloc (
        workspace->device, CF_MEMORY_PINNED, workspace->report_stride * REPORT_SLOTS, error);
    if (!workspace->reports)
      return NULL;
  }
  return workspace->reports + workspace->reports_made++ % REPORT_SLOTS * workspace->report_stride;
}
