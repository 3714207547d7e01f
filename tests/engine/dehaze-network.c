/* The adaptive method's network, against the outputs that PyTorch gave for the same pictures. */
#include "base/gstcfformat.h"
#include "ops/dehaze/adaptive/scene.h"
#include "support/support.h"

/* Of the head's outputs, every so many are stored. */
#define STRIDE 7
#define STORED (CF_FIGURES + (CF_POINTS * CF_POINTS * 4 + STRIDE - 1) / STRIDE)
/* The plugin's weights are rounded to four decimals. */
#define TOLERANCE 0.01

static const float outputs[] = {
#include "ops/dehaze/adaptive/outputs.inc"
};

G_STATIC_ASSERT (G_N_ELEMENTS (outputs) == (gsize) 2 * STORED);

/* As test_picture() in training/export.py. */
static int
test_sample (int number, int x, int y, int c)
{
  int scene = (x / 5 * 37 + y / 3 * 91 + x / 9 * (y / 7) * 53) % 131 +
      (x / 11 + y / 13) * (c + 2) * 17 % 47;
  int through = 20 + y + x / 4 + 70 * number;

  if (c == 3)
    return number == 1 && x + 2 * y > 270 ? 0 : 255 - number * (x % 3) * 40;
  return (scene * through + (190 + 14 * c - 90 * number) * (256 - through)) / 256;
}

/* In pinned memory, which both sides can read. */
typedef struct {
  CfScratch scratch;
  CfDehazeState state;
  uint8_t pixels[CF_CELLS * CF_CELLS * 4 * 9];
} Memory;

/* Also at three times the size, which shrinks to the same thumbnail. */
GST_START_TEST (gives_the_stored_outputs)
{
  int number = __i__ % 2, zoom = __i__ < 2 ? 1 : 3, size = zoom * CF_CELLS;
  const float *expected = outputs + (gsize) number * STORED;
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBA, size, size);
  CfDevice *device = cf_test_device_open ();
  CfWorkers *workers = cf_workers_new (2);
  gsize bytes = sizeof (Memory) + 256;
  gpointer block = cf_device_alloc (device, CF_MEMORY_PINNED, bytes, NULL);
  Memory *memory = (Memory *) ((uint8_t *) block + -(guintptr) block % 256);
  g_autoptr (GError) error = NULL;
  CfDehazeJob job = {
    .src = gst_cf_frame_describe (&info),
    .visible = { 0, 0, size, size },
    .settings = { .strength = 1, .min_transmission = 0.1f, .roi = { 0, 0, size, size } },
    .restart = true,
    .state = &memory->state,
    .scratch = (uint8_t *) &memory->scratch,
  };

  memset (memory, 0xff, sizeof *memory);
  job.src.plane[0].data = memory->pixels;
  for (int i = 0; i < size * size * 4; i++)
    memory->pixels[i] =
        (uint8_t) test_sample (number, i / 4 % size / zoom, i / 4 / size / zoom, i % 4);
  if (!device->ops->run (device, device->service, &cf_adaptive_operation, &job, workers, &error) ||
      !device->ops->finish (device, device->service, &error))
    ck_abort_msg ("%s", error->message);

  for (int i = 0; i < STORED; i++) {
    int at = (i - CF_FIGURES) * STRIDE;
    float wanted = i == CF_FIGURE_FOG ? cf_clamp (expected[i], -CF_SUREST, CF_SUREST) : expected[i];
    float actual = i < CF_FIGURES ? memory->state.adaptive.figures[i]
                                  : memory->scratch.features.head[at / 4][at % 4];

    ck_assert_msg (
        fabsf (actual - wanted) <= TOLERANCE, "output %d is %g, not %g", i, actual, wanted);
  }
  cf_device_free (device, CF_MEMORY_PINNED, block, bytes);
  cf_workers_free (workers);
  cf_device_unref (device);
}
GST_END_TEST

static Suite *
network_suite (void)
{
  Suite *suite = suite_create ("dehaze-network");

  tcase_add_loop_test (cf_test_case (suite, "general"), gives_the_stored_outputs, 0, 4);
  return suite;
}

CF_TEST_MAIN (network)
