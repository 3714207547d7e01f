#include "ops/warp/view.h"
#include "runtime/device.h"

#define REFUSE(error, ...) (g_set_error (error, CF_ERROR, CF_ERROR_INPUT, __VA_ARGS__), FALSE)

/* @counts has a bit for each count that is right. None is always right. */
static gboolean
check_list (
    const gchar *name, const CfNumbers *list, guint counts, const gchar *needs, GError **error)
{
  if (list->count > CF_MAX_NUMBERS || !((counts | 1) >> list->count & 1))
    return REFUSE (error, "The %s property takes %s, but has %d.", name, needs, list->count);
  for (int i = 0; i < list->count; i++) {
    if (!isfinite (list->value[i]))
      return REFUSE (error, "Entry %d of the %s property is not a finite number.", i + 1, name);
  }
  return TRUE;
}

static gboolean
check_distortion (const CfWarpSettings *settings, GError **error)
{
  static const struct {
    guint counts;
    const gchar *needs;
  } models[] = {
    [CF_LENS_PINHOLE] = { 1 << 4 | 1 << 5 | 1 << 8 | 1 << 12 | 1 << 14,
        "4, 5, 8, 12 or 14 numbers for a pinhole lens" },
    [CF_LENS_FISHEYE] = { 1 << 4, "4 numbers for a fisheye lens" },
    [CF_LENS_EQUIRECTANGULAR] = { 0, "no numbers for an equirectangular lens" },
  };

  return check_list ("distortion", &settings->distortion, models[settings->lens].counts,
      models[settings->lens].needs, error);
}

/* Whether the determinant is lost in the rounding of its own terms, at any scale. */
static bool
is_singular (const double m[9])
{
  double largest = 0, determinant = 0, terms = 0;

  for (int i = 0; i < 9; i++)
    largest = MAX (largest, fabs (m[i]));
  for (int i = 0; i < 6; i++) {
    int step = i < 3 ? 1 : 2;
    double term = m[i % 3] / largest * (m[3 + (i + step) % 3] / largest) *
        (m[6 + (i + 2 * step) % 3] / largest);

    determinant += i < 3 ? term : -term;
    terms += fabs (term);
  }
  return !(fabs (determinant) > 1e-12 * terms);
}

static gboolean
check_camera (const CfWarpSettings *settings, CfShape picture, GError **error)
{
  const double *camera = settings->camera.value, *size = settings->camera_size.value;

  if (!check_list ("camera", &settings->camera, 1 << 4, "4 numbers, <fx,fy,cx,cy>", error) ||
      !check_list (
          "camera-size", &settings->camera_size, 1 << 2, "2 numbers, <width,height>", error))
    return FALSE;
  if (settings->camera_size.count && MIN (size[0], size[1]) < 1)
    return REFUSE (error, "The camera-size property's width and height must be at least 1.");
  if (!settings->camera.count)
    return TRUE;
  if (MIN (camera[0], camera[1]) <= 0)
    return REFUSE (error, "The camera property's focal lengths, fx and fy, must be above 0.");
  if (!settings->camera_size.count &&
      (MIN (camera[2], camera[3]) < -0.5 || camera[2] > picture.width - 0.5 ||
          camera[3] > picture.height - 0.5))
    return REFUSE (error,
        "The camera property's centre, %.0f,%.0f, is outside the frame of %dx%d, so it was "
        "calibrated at another size. Set camera-size to that <width,height>.",
        camera[2], camera[3], picture.width, picture.height);
  return TRUE;
}

gboolean
cf_warp_settings_check (const CfWarpSettings *settings, CfShape picture, GError **error)
{
  const CfNumbers *homography = &settings->homography;

  if (!check_camera (settings, picture, error) || !check_distortion (settings, error) ||
      !check_list ("homography", homography, 1 << 9, "three rows of three numbers", error))
    return FALSE;
  if (homography->count && is_singular (homography->value))
    return REFUSE (error, "The homography property is a singular matrix.");
  if (!settings->camera.count && settings->lens == CF_LENS_PINHOLE && settings->lens_fov >= 180)
    return REFUSE (error, "The lens-fov property must be below 180 for a pinhole lens.");
  if (settings->projection == CF_PROJECTION_RECTILINEAR && settings->fov >= 180)
    return REFUSE (error, "The fov property must be below 180, unless projection is panorama.");
  return TRUE;
}
