/* What the library offers. */
#include "library/private.h"
#include "ops/blend/blender.h"
#include "ops/color/color-filter.h"
#include "ops/dehaze/dehazer.h"
#include "ops/denoise/denoiser.h"
#include "ops/rotate/rotator.h"
#include "ops/tensor/tensor-filter.h"
#include "ops/warp/warper.h"

static const CfFilterClass *const classes[] = {
  &cf_blender_class,
  &cf_color_filter_class,
  &cf_dehazer_class,
  &cf_denoiser_class,
  &cf_rotator_class,
  &cf_tensor_class,
  &cf_warper_class,
};

const char *
cf_version (void)
{
  return VERSION;
}

const CfFilterClass *
cf_find_filter_class (const char *kind, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++) {
    if (g_str_equal (kind, classes[i]->name))
      return classes[i];
  }
  cf_refuse (error, "there is no kind of filter named \"%s\"", kind);
  return NULL;
}

const CfSettingInfo *
cf_describe_setting (const char *kind, int index)
{
  CF_RETURN_IF_NULL (kind, NULL);

  const CfSetting *table = cf_device_settings;
  GError *error = NULL;

  if (!g_str_equal (kind, "context")) {
    const CfFilterClass *klass = cf_find_filter_class (kind, &error);

    if (!klass) {
      cf_status_take (error);
      return NULL;
    }
    table = klass->settings;
  }
  for (int i = 0; table[i].info.name; i++) {
    if (i == index)
      return &table[i].info;
  }
  cf_status_refuse ("%s has no setting number %d", kind, index);
  return NULL;
}
