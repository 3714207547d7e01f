#include "reference/rotate.h"

#include <math.h>

typedef struct {
  double x, y;
} Point;

typedef struct {
  const RotateSettings *settings;
  const Picture *input;
  const GstVideoInfo *output;
  GstVideoRectangle crop, viewport;
  gboolean swapped;
  double aspect;        /* of a pixel after the direction */
  Point frame;          /* that `fit` asks for, in such pixels */
  double magnification; /* zoom and fit together */
  Point per_x, per_y;   /* the input's step for each output pixel */
} Scene;

void
rotate_settings_apply (const RotateSettings *settings, GstElement *element)
{
  g_object_set (element, "video-direction", settings->direction, "angle", settings->angle, "zoom",
      settings->zoom, "fit", settings->fit, "interpolation", settings->filter, "background",
      settings->background, "add-borders", settings->add_borders, NULL);
}

void
rotate_add_crop (GstBuffer *buffer, GstVideoRectangle area)
{
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  crop->x = area.x;
  crop->y = area.y;
  crop->width = area.w;
  crop->height = area.h;
}

/* Clockwise on the screen, with y pointing down. */
static Point
turn (Point point, double degrees, double aspect)
{
  double sine = sin (degrees * G_PI / 180), cosine = cos (degrees * G_PI / 180);
  double x = point.x * aspect;

  return (Point){ (x * cosine - point.y * sine) / aspect, x * sine + point.y * cosine };
}

static Scene
frame_scene (const RotateSettings *settings, const GstVideoInfo *info, GstVideoRectangle crop)
{
  GstVideoOrientationMethod direction = settings->direction;
  Scene scene = { settings, .crop = crop, .magnification = settings->zoom };

  scene.swapped = direction == GST_VIDEO_ORIENTATION_90R ||
      direction == GST_VIDEO_ORIENTATION_90L || direction == GST_VIDEO_ORIENTATION_UL_LR ||
      direction == GST_VIDEO_ORIENTATION_UR_LL;
  scene.aspect = pow ((double) info->par_n / info->par_d, scene.swapped ? -1 : 1);
  scene.frame = scene.swapped ? (Point){ crop.h, crop.w } : (Point){ crop.w, crop.h };

  Point one = turn (scene.frame, settings->angle, scene.aspect);
  Point other = turn ((Point){ scene.frame.x, -scene.frame.y }, settings->angle, scene.aspect);
  Point bounds = { fmax (fabs (one.x), fabs (other.x)), fmax (fabs (one.y), fabs (other.y)) };
  double shrink = fmin (scene.frame.x / bounds.x, scene.frame.y / bounds.y);
  double unit = fmod (settings->angle, 90) == 0 ? 1 : 2;

  if (settings->fit == ROTATE_EXPAND)
    scene.frame = (Point){ unit * ceil (bounds.x * settings->zoom / unit - 1e-6),
      unit * ceil (bounds.y * settings->zoom / unit - 1e-6) };
  else if (settings->fit == ROTATE_CONTAIN)
    scene.magnification *= shrink;
  else if (settings->fit == ROTATE_COVER)
    scene.magnification /= shrink;
  return scene;
}

GstVideoInfo
rotate_reference_info (const RotateSettings *settings, const GstVideoInfo *input)
{
  Scene scene =
      frame_scene (settings, input, (GstVideoRectangle){ 0, 0, input->width, input->height });
  int odd = settings->fit == ROTATE_EXPAND && settings->zoom != 1 && input->finfo->w_sub[1];
  GstVideoInfo info = cf_test_info (
      input->finfo->format, ((int) scene.frame.x + odd) & ~odd, ((int) scene.frame.y + odd) & ~odd);

  info.colorimetry = input->colorimetry;
  info.chroma_site = input->chroma_site;
  info.par_n = scene.swapped ? input->par_d : input->par_n;
  info.par_d = scene.swapped ? input->par_n : input->par_d;
  return info;
}

static GstVideoRectangle
find_viewport (const Scene *scene)
{
  int width = scene->output->width, height = scene->output->height;
  double ratio =
      scene->frame.x * scene->aspect / scene->frame.y * scene->output->par_d / scene->output->par_n;
  int inner_width = (int) fmax (fmin (height * ratio + 1e-6, width), 1);
  int inner_height = (int) fmax (fmin (width / ratio + 1e-6, height), 1);

  /* A side may have been rounded, to an even number too. */
  if (!scene->settings->add_borders ||
      fabs (height * ratio - width) < (width % 2 ? 0.500001 : 1.000001) ||
      fabs (width / ratio - height) < (height % 2 ? 0.500001 : 1.000001))
    return (GstVideoRectangle){ 0, 0, width, height };

  int across = 1 << scene->output->finfo->w_sub[1], down = 1 << scene->output->finfo->h_sub[1];

  return (GstVideoRectangle){ (width - inner_width) / 2 / across * across,
    (height - inner_height) / 2 / down * down, inner_width, inner_height };
}

static Point
to_input (const Scene *scene, double x, double y)
{
  const GstVideoRectangle *view = &scene->viewport;
  Point framed = { ((x - view->x) / view->w - 0.5) * scene->frame.x / scene->magnification,
    ((y - view->y) / view->h - 0.5) * scene->frame.y / scene->magnification };
  Point p = turn (framed, -scene->settings->angle, scene->aspect);
  const Point undone[] = {
    [GST_VIDEO_ORIENTATION_IDENTITY] = p,
    [GST_VIDEO_ORIENTATION_90R] = turn (p, -90, 1),
    [GST_VIDEO_ORIENTATION_180] = { -p.x, -p.y },
    [GST_VIDEO_ORIENTATION_90L] = turn (p, 90, 1),
    [GST_VIDEO_ORIENTATION_HORIZ] = { -p.x, p.y },
    [GST_VIDEO_ORIENTATION_VERT] = { p.x, -p.y },
    [GST_VIDEO_ORIENTATION_UL_LR] = { p.y, p.x },
    [GST_VIDEO_ORIENTATION_UR_LL] = { -p.y, -p.x },
  };

  p = undone[scene->settings->direction];
  return (Point){ p.x + scene->crop.x + scene->crop.w / 2.0,
    p.y + scene->crop.y + scene->crop.h / 2.0 };
}

/* How much of a pixel that is @pace wide lies between 0 and @length. */
static double
overlap (double position, double pace, double length)
{
  return fmax (fmin (position + pace / 2, length) - fmax (position - pace / 2, 0), 0) / pace;
}

static double
cover_pixel (const Scene *scene, int x, int y, Point nudge)
{
  const GstVideoRectangle *view = &scene->viewport;
  Point p = to_input (scene, x + 0.5, y + 0.5);

  if (x < view->x || x >= view->x + view->w || y < view->y || y >= view->y + view->h)
    return 0;
  if (scene->settings->filter == ROTATE_NEAREST)
    return fabs (p.x + nudge.x - scene->crop.x - scene->crop.w / 2.0) < scene->crop.w / 2.0 &&
        fabs (p.y + nudge.y - scene->crop.y - scene->crop.h / 2.0) < scene->crop.h / 2.0;
  return overlap (p.x - scene->crop.x, hypot (scene->per_x.x, scene->per_y.x), scene->crop.w) *
      overlap (p.y - scene->crop.y, hypot (scene->per_x.y, scene->per_y.y), scene->crop.h);
}

static double
kernel (RotateFilter filter, double x)
{
  x = fabs (x);
  if (filter == ROTATE_BILINEAR)
    return fmax (1 - x, 0);
  if (filter == ROTATE_BICUBIC && x < 1)
    return 1.5 * x * x * x - 2.5 * x * x + 1;
  if (filter == ROTATE_BICUBIC)
    return x < 2 ? -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2 : 0;
  if (x < 1e-9)
    return 1;
  return x < 3 ? 3 * sin (G_PI * x) * sin (G_PI * x / 3) / (G_PI * G_PI * x * x) : 0;
}

/* One axis of one component. */
typedef struct {
  int spacing;     /* pixels for each sample */
  double site;     /* the position of the first sample */
  int first, last; /* samples within the crop */
  double stretch;  /* of the filter */
} Axis;

static Axis
axis_new (int shift, gboolean cosited, int start, int length)
{
  return (Axis){ 1 << shift, cosited ? 0.5 : (1 << shift) / 2.0, start >> shift,
    (start + length - 1) >> shift };
}

static void
axis_set_pace (Axis *axis, double pace)
{
  axis->stretch = CLAMP (pace / axis->spacing, 1, axis->last - axis->first + 1);
}

static double
sample (const Scene *scene, int c, const Axis axes[2], double x, double y)
{
  return PICTURE_AT (scene->input, c, (int) CLAMP (x, axes[0].first, axes[0].last),
      (int) CLAMP (y, axes[1].first, axes[1].last));
}

static double
interpolate (const Scene *scene, int c, const Axis axes[2], Point at)
{
  RotateFilter filter = scene->settings->filter;
  int left = (int) floor (at.x - filter * axes[0].stretch);
  int top = (int) floor (at.y - filter * axes[1].stretch);
  int columns = (int) (2 * filter * axes[0].stretch) + 2;
  int rows = (int) (2 * filter * axes[1].stretch) + 2;
  g_autofree double *across = g_new (double, columns);
  gboolean has_alpha = GST_VIDEO_INFO_HAS_ALPHA (&scene->input->info) && c < 3;
  double sum = 0, total = 0, visible_sum = 0, visible_total = 0;

  for (int i = 0; i < columns; i++)
    across[i] = kernel (filter, (left + i - at.x) / axes[0].stretch);
  for (int y = top; y < top + rows; y++) {
    double down = kernel (filter, (y - at.y) / axes[1].stretch);

    for (int i = 0; i < columns; i++) {
      double weight = across[i] * down, value = sample (scene, c, axes, left + i, y);
      double alpha = has_alpha ? sample (scene, 3, axes, left + i, y) : 0;

      sum += weight * value;
      total += weight;
      visible_sum += weight * alpha * value;
      visible_total += weight * alpha;
    }
  }

  double mean = visible_total > 1e-9 ? visible_sum / visible_total : sum / total;

  return CLAMP (mean, 0, (1 << scene->input->info.finfo->depth[0]) - 1);
}

static gboolean
only_moves (const Scene *scene, const Axis axes[2])
{
  gboolean straight = fabs (scene->per_x.y) + fabs (scene->per_y.x) < 1e-9;
  Point unit = straight ? (Point){ scene->per_x.x, scene->per_y.y }
                        : (Point){ scene->per_y.x, scene->per_x.y };
  int width = scene->output->width, height = scene->output->height;

  return fmod (scene->settings->angle, 90) == 0 && fabs (fabs (unit.x) - 1) < 1e-9 &&
      fabs (fabs (unit.y) - 1) < 1e-9 && scene->viewport.w == width &&
      scene->viewport.h == height && scene->crop.w == (straight ? width : height) &&
      scene->crop.h == (straight ? height : width) &&
      (straight || axes[0].spacing == axes[1].spacing) && scene->crop.x % axes[0].spacing == 0 &&
      scene->crop.y % axes[1].spacing == 0;
}

static double
moved_sample (const Scene *scene, int c, const Axis axes[2], int x, int y)
{
  double right = round (scene->per_x.x) * x + round (scene->per_y.x) * y;
  double down = round (scene->per_x.y) * x + round (scene->per_y.y) * y;

  return sample (scene, c, axes,
      (scene->per_x.x + scene->per_y.x > 0 ? axes[0].first : axes[0].last) + right,
      (scene->per_x.y + scene->per_y.y > 0 ? axes[1].first : axes[1].last) + down);
}

static double
background_of (const Scene *scene, int c)
{
  guint32 argb = scene->settings->background;
  double rgb[3] = { (argb >> 16 & 255) / 255.0, (argb >> 8 & 255) / 255.0, (argb & 255) / 255.0 };
  double samples[3];

  if (c == 3)
    return (GST_VIDEO_INFO_HAS_ALPHA (scene->output) ? argb >> 24 : 255) / 255.0 *
        ((1 << scene->output->finfo->depth[0]) - 1);
  picture_rgb_to_samples (scene->output, rgb, samples);
  return CLAMP (round (samples[c]), 0, (1 << scene->output->finfo->depth[0]) - 1);
}

/* @nudge moves the position that `nearest` rounds. */
static double
render (const Scene *scene, int c, const Axis axes[2], int x, int y, Point nudge)
{
  Point p =
      to_input (scene, x * axes[0].spacing + axes[0].site, y * axes[1].spacing + axes[1].site);
  Point at = { (p.x - axes[0].site) / axes[0].spacing, (p.y - axes[1].site) / axes[1].spacing };
  double cover = 0;
  int pixels = 0;

  for (int j = y * axes[1].spacing; j < MIN ((y + 1) * axes[1].spacing, scene->output->height);
       j++) {
    for (int i = x * axes[0].spacing; i < MIN ((x + 1) * axes[0].spacing, scene->output->width);
         i++) {
      cover += cover_pixel (scene, i, j, nudge);
      pixels++;
    }
  }
  cover /= MAX (pixels, 1);
  if (scene->settings->filter == ROTATE_NEAREST)
    cover = cover >= 0.5;
  if (cover < 1e-9)
    return background_of (scene, c);

  gboolean is_blended = GST_VIDEO_INFO_HAS_ALPHA (scene->output) && c < 3 && cover < 1 - 1e-9;
  double value[2];

  for (int i = 0; i <= is_blended; i++)
    value[i] = scene->settings->filter == ROTATE_NEAREST
        ? sample (scene, i ? 3 : c, axes, round (at.x + nudge.x), round (at.y + nudge.y))
        : interpolate (scene, i ? 3 : c, axes, at);
  if (is_blended) {
    double front = cover * value[1], back = (1 - cover) * background_of (scene, 3);

    cover = front + back > 0 ? front / (front + back) : cover;
  }
  return cover * value[0] + (1 - cover) * background_of (scene, c);
}

static double
render_nearest_to (const Scene *scene, int c, const Axis axes[2], int x, int y, double actual)
{
  const double doubt = 1e-4;
  double best = INFINITY;

  for (int i = 0; i < 4 && fabs (best - actual) > 1e-6; i++) {
    double value =
        render (scene, c, axes, x, y, (Point){ i & 1 ? -doubt : doubt, i & 2 ? -doubt : doubt });

    if (fabs (value - actual) < fabs (best - actual))
      best = value;
  }
  return best;
}

static void
render_component (const Scene *scene, int c, Picture *result, const Picture *actual)
{
  const GstVideoInfo *info = &scene->input->info;
  Axis axes[2] = { axis_new ((int) info->finfo->w_sub[c],
                       (info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0, scene->crop.x,
                       scene->crop.w),
    axis_new ((int) info->finfo->h_sub[c],
        (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0, scene->crop.y, scene->crop.h) };
  gboolean moves = only_moves (scene, axes);

  axis_set_pace (
      &axes[0], hypot (scene->per_x.x * axes[0].spacing, scene->per_y.x * axes[1].spacing));
  axis_set_pace (
      &axes[1], hypot (scene->per_x.y * axes[0].spacing, scene->per_y.y * axes[1].spacing));
  for (int y = 0; y < result->height[c]; y++) {
    for (int x = 0; x < result->width[c]; x++) {
      double *value = &PICTURE_AT (result, c, x, y);

      if (moves)
        *value = moved_sample (scene, c, axes, x, y);
      else if (actual && scene->settings->filter == ROTATE_NEAREST)
        *value = render_nearest_to (scene, c, axes, x, y, PICTURE_AT (actual, c, x, y));
      else
        *value = render (scene, c, axes, x, y, (Point){ 0, 0 });
    }
  }
}

Picture *
rotate_reference (const RotateSettings *settings, const Picture *input, const GstVideoInfo *output,
    const Picture *actual)
{
  GstVideoRectangle all = { 0, 0, input->info.width, input->info.height };
  Scene scene = frame_scene (settings, &input->info, settings->crop.w ? settings->crop : all);
  Picture *result = picture_new (output);

  scene.input = input;
  scene.output = output;
  scene.viewport = find_viewport (&scene);

  Point origin = to_input (&scene, 0, 0), right = to_input (&scene, 1, 0);
  Point below = to_input (&scene, 0, 1);

  scene.per_x = (Point){ right.x - origin.x, right.y - origin.y };
  scene.per_y = (Point){ below.x - origin.x, below.y - origin.y };
  for (int c = 0; c < result->n_components; c++)
    render_component (&scene, c, result, actual);
  return result;
}
