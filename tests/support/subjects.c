#include "support/subjects.h"

#include "support/launch.h"

#define WIDTH 64
#define HEIGHT 48
#define POINTS 256
#define CLOUD_CAPS "application/x-pointcloud,format=XYZI,framerate=30/1"

#define STILL(pattern, caps, pad) \
  "videotestsrc name=side num-buffers=1 pattern=" pattern " ! video/x-raw," caps " ! subject." pad

const CfSubject cf_subjects[] = {
  { "cudacolor", "saturation=0.5 red-gain=1.2" },
  { "cudadehaze", "post-messages=true" },
  { "cudadehaze", "method=dcp" },
  { "cudadehaze", "airlight=0xffe0e0e0", 0,
      STILL ("solid-color foreground-color=0xffa0a0a0", "format=GRAY8,width=20,height=12",
          "transmission") },
  { "cudadenoise", "noise=6 temporal=false post-messages=true" },
  { "cudarotate", "angle=30" },
  { "cudarotate", "video-direction=90r" },
  { "cudawarp", "lens=fisheye pan=25 fov=100" },
  { "cudahistogram", "channels=rgb", CF_SUBJECT_ONLY_MEASURES },
  { "cudahistogram", "equalize=clahe attach-meta=true", CF_SUBJECT_COUNTS_LEVELS },
  { "cudahistogram", "draw=overlay", CF_SUBJECT_COUNTS_LEVELS },
  { "cudablend", "alpha=0.6", 0, STILL ("smpte75", "format=NV12,width=64,height=48", "overlay") },
  { "cudablend", "mode=screen xpos=5 ypos=3", 0,
      STILL ("gradient foreground-color=0xccff8040", "format=RGBA,width=21,height=9", "overlay") },
  { "cudarangeimage", "fov-up=40", CF_SUBJECT_TAKES_CLOUDS },
};

const int cf_n_subjects = G_N_ELEMENTS (cf_subjects);
const int cf_n_video_subjects = G_N_ELEMENTS (cf_subjects) - 1;

static gboolean
takes_clouds (const CfSubject *subject)
{
  return (subject->traits & CF_SUBJECT_TAKES_CLOUDS) != 0;
}

static const gchar *
side_branch (const CfSubject *subject)
{
  return subject->side_branch ? subject->side_branch : "";
}

/* A range image would be far larger by default. */
static const gchar *
output_caps (const CfSubject *subject)
{
  return takes_clouds (subject) ? "video/x-raw,width=32,height=16" : "video/x-raw";
}

GstHarness *
cf_subject_harness (const CfSubject *subject, const gchar *more)
{
  GstHarness *harness = cf_test_harness ("%s name=subject %s %s %s", subject->factory,
      subject->properties, more, side_branch (subject));

  gst_harness_set_live (harness, FALSE);
  gst_harness_set_sink_caps_str (harness, output_caps (subject));
  return harness;
}

static void
fill_cloud (GstBuffer *buffer, guint seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  float values[4 * POINTS];

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    values[i] = (float) g_rand_double_range (rand, -20, 20);
  gst_buffer_fill (buffer, 0, values, sizeof values);
}

static void
on_new_cloud (GstElement *source, GstBuffer *buffer, GstPad *pad, gpointer data)
{
  fill_cloud (buffer, GST_BUFFER_OFFSET (buffer));
}

GstElement *
cf_subject_pipeline (const CfSubject *subject, int frames, const gchar *before, const gchar *more)
{
  g_autoptr (GstCaps) caps = cf_subject_caps (subject);
  g_autofree gchar *caps_text = gst_caps_to_string (caps);
  GstElement *pipeline = cf_test_parse (
      "%s name=in num-buffers=%d ! %s ! %s ! %s name=subject %s %s ! %s ! fakesink name=out %s",
      takes_clouds (subject) ? "fakesrc sizetype=fixed signal-handoffs=true"
                             : "videotestsrc pattern=smpte75 horizontal-speed=1",
      frames, caps_text, before, subject->factory, subject->properties, more, output_caps (subject),
      side_branch (subject));

  if (takes_clouds (subject)) {
    GstElement *source = cf_test_child (pipeline, "in");

    g_object_set (source, "sizemax", (int) (POINTS * sizeof (float[4])), NULL);
    g_signal_connect (source, "handoff", G_CALLBACK (on_new_cloud), NULL);
  }
  return pipeline;
}

GstElement *
cf_subject_find (GstElement *container)
{
  return GST_IS_BIN (container) ? cf_test_child (container, "subject") : container;
}

GPtrArray *
cf_subject_list_settings (GstElement *element)
{
  guint count;
  g_autofree GParamSpec **all =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);
  GPtrArray *settings = g_ptr_array_new ();

  for (guint i = 0; i < count; i++) {
    if (all[i]->flags & (GST_PARAM_MUTABLE_PLAYING | GST_PARAM_CONTROLLABLE) &&
        all[i]->value_type != GST_TYPE_ARRAY)
      g_ptr_array_add (settings, all[i]);
  }
  return settings;
}

static double
pick_number (GParamSpec *pspec, GRand *rand)
{
  static const double numbers[] = { -G_MAXDOUBLE, -7, 0, 0.3, 1, 5, 33, 1000, G_MAXDOUBLE };
  double number = numbers[g_rand_int_range (rand, 0, G_N_ELEMENTS (numbers))];

  if (g_str_equal (pspec->name, "fov-up"))
    return MAX (number, 1);
  if (g_str_equal (pspec->name, "fov-down"))
    return MIN (number, 0);
  if (g_str_equal (pspec->name, "fov") || g_str_equal (pspec->name, "lens-fov"))
    return MIN (number, 179.9);
  if (g_str_has_prefix (pspec->name, "crop-"))
    return CLAMP (number, 0, 7);
  if (G_IS_PARAM_SPEC_DOUBLE (pspec))
    return number;
  return G_IS_PARAM_SPEC_INT (pspec) ? CLAMP (number, G_MININT, G_MAXINT)
                                     : CLAMP (number, 0, G_MAXUINT);
}

static int
pick_enum (GEnumClass *values, GRand *rand)
{
  const GEnumValue *picked = &values->values[g_rand_int_range (rand, 0, (gint32) values->n_values)];

  return g_str_equal (picked->value_nick, "custom") ? values->minimum : picked->value;
}

void
cf_subject_pick_setting (GParamSpec *pspec, GRand *rand, GValue *value)
{
  g_value_init (value, pspec->value_type);
  if (G_VALUE_HOLDS_BOOLEAN (value)) {
    g_value_set_boolean (value, g_rand_boolean (rand));
  } else if (G_VALUE_HOLDS_ENUM (value)) {
    g_value_set_enum (value, pick_enum (G_PARAM_SPEC_ENUM (pspec)->enum_class, rand));
  } else {
    g_auto (GValue) number = G_VALUE_INIT;

    g_value_set_double (g_value_init (&number, G_TYPE_DOUBLE), pick_number (pspec, rand));
    if (!g_value_transform (&number, value))
      g_error ("%s is not a number", pspec->name);
    g_param_value_validate (pspec, value);
  }
}

/* Made of samples, not of RGB, so that large frames are quick. */
Picture *
cf_subject_scene (const GstVideoInfo *info, guint seed)
{
  Picture *picture = picture_new (info);

  for (int c = 0; c < picture->n_components; c++) {
    gboolean is_chroma = c > 0 && GST_VIDEO_INFO_IS_YUV (info);
    double low, high;

    picture_nominal_range (info, c, &low, &high);
    for (int y = 0; y < picture->height[c]; y++) {
      double nearness = (y + 0.5) / picture->height[c];
      double mean = is_chroma ? 0.5 : 0.8 - 0.3 * nearness - 0.01 * seed;
      double contrast = (is_chroma ? 0.08 : 0.25) * nearness;

      for (int x = 0; x < picture->width[c]; x++) {
        guint texture = (x / 3 * 7919u + y / 3 * 104729u + c) * 2654435761u;
        double value = mean + contrast * ((texture * (texture >> 15) >> 24) / 255.0 - 0.5);

        PICTURE_AT (picture, c, x, y) = (int) (low + value * (high - low) + 0.5);
      }
    }
  }
  return picture;
}

GstCaps *
cf_subject_caps (const CfSubject *subject)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);

  return takes_clouds (subject) ? gst_caps_from_string (CLOUD_CAPS)
                                : gst_video_info_to_caps (&info);
}

GstBuffer *
cf_subject_input (const CfSubject *subject, guint seed)
{
  if (takes_clouds (subject)) {
    GstBuffer *cloud = gst_buffer_new_allocate (NULL, POINTS * sizeof (float[4]), NULL);

    fill_cloud (cloud, seed);
    return cf_test_stamp (cloud, 0);
  }

  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  g_autoptr (Picture) scene = cf_subject_scene (&info, seed);
  return cf_test_buffer (scene, CF_TEST_LAYOUT_DEFAULT);
}

GstHarness *
cf_subject_start (const CfSubject *subject, const gchar *more)
{
  GstHarness *harness = cf_subject_harness (subject, more);

  /* A zoom could make it a hundred times as wide. */
  if (!takes_clouds (subject))
    gst_harness_set_sink_caps_str (harness, "video/x-raw,width=[1,256],height=[1,256]");
  gst_harness_set_src_caps (harness, cf_subject_caps (subject));
  return harness;
}

void
cf_subject_flush (GstHarness *harness)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_flush_start ());
  GST_PAD_STREAM_LOCK (harness->srcpad);
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (harness, gst_event_new_segment (&segment));
  GST_PAD_STREAM_UNLOCK (harness->srcpad);
}

Picture *
cf_subject_process (GstHarness *harness, GstBuffer *input)
{
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstVideoInfo info = cf_test_harness_output_info (harness);

  return picture_new_from_buffer (&info, output);
}

Picture *
cf_subject_first_result (const CfSubject *subject, guint seed)
{
  g_autoptr (GstHarness) harness = cf_subject_start (subject, "");

  return cf_subject_process (harness, cf_subject_input (subject, seed));
}
