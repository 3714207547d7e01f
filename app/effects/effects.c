#include "effects/effects.h"

#include <math.h>

#include "failure.h"

#define LOGO_SHARE 0.15
#define LOGO_MARGIN 0.02

static const char *const direction_names[] = { "identity", "90r", "180", "90l", "horiz", "vert",
  "ul-lr", "ur-ll" };

typedef enum {
  STEP_WARP,
  STEP_UPRIGHT,
  STEP_DEHAZE,
  STEP_FRAME, /* rotates and scales */
  STEP_LOGO,
  N_STEPS
} StepIndex;

typedef struct {
  CfFilter *filter; /* NULL if the step is never taken */
  void *memory;     /* on the device, for its result when another step follows */
  size_t size;
} Step;

struct Effects {
  Device *device;
  Step steps[N_STEPS];
  void *stream; /* for the results between two pictures on the host */
  int box_width, box_height;
  gboolean turns, transposes; /* in STEP_FRAME */
  gboolean compare;
};

gboolean
direction_transposes (Direction direction)
{
  return direction == DIRECTION_90R || direction == DIRECTION_90L || direction == DIRECTION_UL_LR ||
      direction == DIRECTION_UR_LL;
}

gboolean
effect_settings_change_layout (const EffectSettings *settings)
{
  return settings->warp || settings->angle != 0 || settings->box_width > 0 || settings->logo ||
      settings->compare;
}

static gboolean
set_text (Effects *effects, StepIndex step, const char *name, const char *value, GError **error)
{
  return library_check (cf_filter_set (effects->steps[step].filter, name, value), error);
}

static gboolean
set_number (Effects *effects, StepIndex step, const char *name, double value, GError **error)
{
  return library_check (
      cf_filter_set_numbers (effects->steps[step].filter, name, &value, 1), error);
}

static gboolean
open_step (Effects *effects, StepIndex step, const char *kind, char **settings, GError **error)
{
  if (!(effects->steps[step].filter = cf_filter_open (effects->device->library, kind)))
    return library_check (CF_STATUS_INPUT, error);
  for (; settings && *settings; settings++) {
    g_auto (GStrv) parts = g_strsplit (*settings, "=", 2);

    if (!set_text (effects, step, parts[0], parts[1], error))
      return FALSE;
  }
  return TRUE;
}

static Direction
opposite (Direction direction)
{
  if (direction == DIRECTION_90R)
    return DIRECTION_90L;
  return direction == DIRECTION_90L ? DIRECTION_90R : direction;
}

/* Quarter turns are a direction, which changes the frame's shape. At most 45 degrees remain. */
static gboolean
open_framing (Effects *effects, double degrees, Direction back, GError **error)
{
  int quarters;
  double angle = remquo (degrees, 90, &quarters);
  Direction direction = back ? back : (Direction) (quarters & 3);

  effects->turns = direction || angle != 0;
  effects->transposes = direction_transposes (direction);
  return open_step (effects, STEP_FRAME, "rotate",
             (char *[]){ "fit=cover", "interpolation=bicubic", NULL }, error) &&
      set_text (effects, STEP_FRAME, "video-direction", direction_names[direction], error) &&
      set_number (effects, STEP_FRAME, "angle", angle, error);
}

static gboolean
open_logo (Effects *effects, const CfPicture *logo, GError **error)
{
  return open_step (
             effects, STEP_LOGO, "blend", (char *[]){ "anchor=bottom-right", NULL }, error) &&
      set_number (effects, STEP_LOGO, "relative-width", LOGO_SHARE, error) &&
      library_check (cf_filter_set_second (effects->steps[STEP_LOGO].filter, logo), error);
}

Effects *
effects_new (Device *device, const EffectSettings *settings, Direction upright, gboolean turn_back,
    GError **error)
{
  g_autoptr (Effects) effects = g_new (Effects, 1);

  *effects = (Effects){ device, .box_width = settings->box_width,
    .box_height = settings->box_height, .compare = settings->compare };
  if (settings->warp && !open_step (effects, STEP_WARP, "warp", settings->warp, error))
    return NULL;
  /* The estimate of the haze expects the sky at the top. */
  if (upright &&
      !(open_step (effects, STEP_UPRIGHT, "rotate", NULL, error) &&
          set_text (effects, STEP_UPRIGHT, "video-direction", direction_names[upright], error)))
    return NULL;

  /* The user's own setting comes later, and so wins. */
  g_autoptr (GPtrArray) dehaze = g_ptr_array_new ();
  if (settings->wraps && !settings->warp && !direction_transposes (upright))
    g_ptr_array_add (dehaze, "wrap=true");
  for (char **setting = settings->dehaze; setting && *setting; setting++)
    g_ptr_array_add (dehaze, *setting);
  g_ptr_array_add (dehaze, NULL);
  if (!open_step (effects, STEP_DEHAZE, "dehaze", (char **) dehaze->pdata, error) ||
      !open_framing (
          effects, settings->angle, turn_back ? opposite (upright) : DIRECTION_IDENTITY, error) ||
      (settings->logo && !open_logo (effects, settings->logo, error)))
    return NULL;
  return g_steal_pointer (&effects);
}

void
effects_free (Effects *effects)
{
  CfContext *library = effects->device->library;

  for (int i = 0; i < N_STEPS; i++)
    cf_filter_close (effects->steps[i].filter);
  if (effects->stream)
    cf_stream_close (library, effects->stream);
  for (int i = 0; i < N_STEPS; i++) {
    if (effects->steps[i].memory)
      cf_memory_free (library, effects->steps[i].memory);
  }
  g_free (effects);
}

CfFilter *
effects_dehazer (Effects *effects)
{
  return effects->steps[STEP_DEHAZE].filter;
}

static double
pixel_aspect (const CfPicture *picture)
{
  return picture->aspect_n > 0 && picture->aspect_d > 0
      ? (double) picture->aspect_n / picture->aspect_d
      : 1;
}

static gboolean
shapes_match (const CfPicture *a, const CfPicture *b)
{
  return a->width == b->width && a->height == b->height && pixel_aspect (a) == pixel_aspect (b);
}

/* What STEP_FRAME makes of an upright picture. */
static CfPicture
describe_framed (const Effects *effects, const CfPicture *upright)
{
  CfPicture framed = { upright->format, upright->width, upright->height, .color = upright->color,
    upright->aspect_n, upright->aspect_d, upright->is_interlaced };

  if (effects->transposes) {
    framed.width = upright->height;
    framed.height = upright->width;
    framed.aspect_n = upright->aspect_d;
    framed.aspect_d = upright->aspect_n;
  }
  if (effects->box_width > 0) {
    double width = framed.width * pixel_aspect (&framed);
    double scale = MIN (effects->box_width / width, (double) effects->box_height / framed.height);

    /* Most codecs need even sizes. */
    framed.width = CLAMP (2 * lround (width * scale / 2), 2, effects->box_width & ~1);
    framed.height = CLAMP (2 * lround (framed.height * scale / 2), 2, effects->box_height & ~1);
    framed.aspect_n = framed.aspect_d = 1;
  }
  return framed;
}

/* Of the formats that photos and clips are filtered in: the pixels that share their chroma along a
 * row, and their bytes in the first plane and in each other. */
typedef struct {
  int pixels, bytes, chroma_bytes;
} PixelGroup;

static PixelGroup
pixel_group (CfPixelFormat format)
{
  switch (format) {
    case CF_FORMAT_NV12:
      return (PixelGroup){ 2, 2, 2 };
    case CF_FORMAT_I420:
    case CF_FORMAT_Y42B:
      return (PixelGroup){ 2, 2, 1 };
    case CF_FORMAT_YUY2:
    case CF_FORMAT_UYVY:
    case CF_FORMAT_P010_10LE:
      return (PixelGroup){ 2, 4, 4 };
    case CF_FORMAT_I420_10LE:
    case CF_FORMAT_I422_10LE:
      return (PixelGroup){ 2, 4, 2 };
    case CF_FORMAT_GRAY8:
    case CF_FORMAT_Y444:
    case CF_FORMAT_GBR:
      return (PixelGroup){ 1, 1, 1 };
    case CF_FORMAT_GRAY16_LE:
    case CF_FORMAT_Y444_10LE:
      return (PixelGroup){ 1, 2, 2 };
    case CF_FORMAT_RGB:
    case CF_FORMAT_BGR:
      return (PixelGroup){ 1, 3 };
    case CF_FORMAT_RGBA64_LE:
      return (PixelGroup){ 1, 8 };
    default:
      return (PixelGroup){ 1, 4 };
  }
}

/* The right half starts on a chroma sample, and covers what is left of the other. */
static CfPicture
half_of (const CfPicture *comparison, gboolean is_right)
{
  PixelGroup group = pixel_group (comparison->format);
  int groups = comparison->width / 2 / group.pixels;
  CfPicture half = *comparison;

  half.width -= groups * group.pixels;
  for (int i = 0; is_right && i < 3 && half.data[i]; i++)
    half.data[i] = (guint8 *) half.data[i] + groups * (i == 0 ? group.bytes : group.chroma_bytes);
  return half;
}

static gboolean
describe_step (Effects *effects, StepIndex step, CfPicture *picture, GError **error)
{
  CfFilter *filter = effects->steps[step].filter;
  CfPicture input = *picture;

  return !filter || library_check (cf_filter_describe_output (filter, &input, picture), error);
}

gboolean
effects_describe_result (Effects *effects, const CfPicture *in, CfPicture *result, GError **error)
{
  CfPicture upright = *in;

  if (MAX (in->width, in->height) > LARGEST_SIDE) {
    return fail (error, "It is %dx%d, and the limit is %d pixels a side", in->width, in->height,
        LARGEST_SIDE);
  }
  if (!describe_step (effects, STEP_WARP, &upright, error) ||
      !describe_step (effects, STEP_UPRIGHT, &upright, error))
    return FALSE;
  *result = describe_framed (effects, &upright);
  if (effects->compare)
    result->width += result->width - result->width % pixel_group (in->format).pixels;
  return TRUE;
}

/* One picture on its way through the steps. */
typedef struct {
  CfPicture picture;
  gboolean is_scratch; /* and so may be overwritten */
  void *stream;
  gint64 time;
} Pass;

static gboolean
lay_out_scratch (Effects *effects, Step *step, CfPicture *picture, void *stream, GError **error)
{
  CfContext *library = effects->device->library;
  size_t size = cf_picture_lay_out (picture, NULL);

  if (size > step->size) {
    if (step->memory)
      cf_memory_free (library, step->memory);
    step->memory = cf_memory_alloc (library, size, TRUE);
    step->size = step->memory ? size : 0;
  }
  if (size == 0 || !step->memory)
    return library_check (CF_STATUS_MEMORY, error);
  cf_picture_lay_out (picture, step->memory);
  picture->is_on_device = effects->device->is_gpu;
  picture->stream = stream;
  return TRUE;
}

/* Filters into scratch memory, as a picture of that description. */
static gboolean
step_to_scratch (Effects *effects, StepIndex index, Pass *pass, CfPicture result, GError **error)
{
  Step *step = &effects->steps[index];

  if (!pass->stream && effects->device->is_gpu) {
    if (!effects->stream && !(effects->stream = cf_stream_open (effects->device->library)))
      return library_check (CF_STATUS_FAULT, error);
    pass->stream = effects->stream;
  }
  if (!(index == STEP_DEHAZE && pass->is_scratch) &&
      !lay_out_scratch (effects, step, &result, pass->stream, error))
    return FALSE;
  if (!library_check (cf_filter_process (step->filter, &pass->picture, &result, pass->time), error))
    return FALSE;
  pass->picture = result;
  pass->is_scratch = TRUE;
  return TRUE;
}

static gboolean
step_to_output (
    Effects *effects, StepIndex index, const Pass *pass, const CfPicture *out, GError **error)
{
  return library_check (
      cf_filter_process (effects->steps[index].filter, &pass->picture, out, pass->time), error);
}

static gboolean
add_logo (Effects *effects, const Pass *pass, const CfPicture *out, GError **error)
{
  double margin = round (LOGO_MARGIN * out->width);

  return set_number (effects, STEP_LOGO, "xpos", margin, error) &&
      set_number (effects, STEP_LOGO, "ypos", margin, error) &&
      step_to_output (effects, STEP_LOGO, pass, out, error);
}

static gboolean
process_upright (Effects *effects, Pass *pass, const CfPicture *whole, GError **error)
{
  CfPicture out = effects->compare ? half_of (whole, TRUE) : *whole;
  CfPicture natural = describe_framed (effects, &pass->picture);
  gboolean is_framed = effects->turns || !shapes_match (&pass->picture, &out);
  gboolean has_logo = effects->steps[STEP_LOGO].filter != NULL;

  /* The natural size is rounded, which is no reason for a border. */
  if (!set_number (effects, STEP_FRAME, "add-borders", !shapes_match (&natural, &out), error))
    return FALSE;
  if (effects->compare) {
    CfPicture left = half_of (whole, FALSE);

    if (!step_to_output (effects, STEP_FRAME, pass, &left, error))
      return FALSE;
  }
  if (!is_framed && !has_logo)
    return step_to_output (effects, STEP_DEHAZE, pass, &out, error);
  if (!step_to_scratch (effects, STEP_DEHAZE, pass, pass->picture, error))
    return FALSE;
  if (!has_logo)
    return step_to_output (effects, STEP_FRAME, pass, &out, error);
  return (!is_framed || step_to_scratch (effects, STEP_FRAME, pass, out, error)) &&
      add_logo (effects, pass, &out, error);
}

gboolean
effects_process (
    Effects *effects, const CfPicture *in, const CfPicture *out, gint64 time, GError **error)
{
  Pass pass = { *in, FALSE, in->is_on_device || !out ? in->stream : out->stream, time };

  for (StepIndex step = STEP_WARP; step < STEP_DEHAZE; step++) {
    CfPicture result = pass.picture;

    if (effects->steps[step].filter &&
        !(describe_step (effects, step, &result, error) &&
            step_to_scratch (effects, step, &pass, result, error)))
      return FALSE;
  }
  return out ? process_upright (effects, &pass, out, error)
             : step_to_output (effects, STEP_DEHAZE, &pass, NULL, error);
}
