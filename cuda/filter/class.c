#include "filter/class.h"

void *
cf_filter_state_new (const CfFilterClass *klass)
{
  void *state = g_malloc0 (MAX (klass->state_size, 1));

  if (klass->init)
    klass->init (state);
  return state;
}

void
cf_filter_state_free (const CfFilterClass *klass, void *state)
{
  if (state && klass->clear)
    klass->clear (state);
  g_free (state);
}

CfAdds
cf_filter_class_adds (const CfFilterClass *klass, const void *settings)
{
  return klass->adds ? klass->adds (settings) : CF_ADDS_LEVELS;
}
