#include "cameras/reports.h"

#include <json-glib/json-glib.h>
#include <math.h>

#include "cameras/status.h"

typedef enum {
  FLAG,
  COUNT,
  AMOUNT
} Kind;

typedef struct {
  const char *key, *metric, *help;
  Kind kind;
  double value; /* NAN if it is unknown */
} Field;

#define N_FIELDS 12

typedef struct {
  Field at[N_FIELDS];
} Fields;

static Fields
list_fields (const Figures *figures)
{
  /* An old reading must not pass for the present one. */
  double if_up = figures->is_up ? 1 : NAN;

  return (Fields){ {
      { "up", "up", "Whether the camera sends video", FLAG, figures->is_up },
      { "frames", "frames_total", "Frames that were dehazed", COUNT, figures->frames },
      { "frames_left_out", "frames_left_out_total", "Frames for which there was no time", COUNT,
          figures->frames_left_out },
      { "connections", "connections_total", "Connections that gave video", COUNT,
          figures->connections },
      { "lag", "lag_seconds", "Age of the latest frame", AMOUNT, figures_lag (figures) },
      { "bit_rate", "bit_rate", "Bits a second of the camera's video", AMOUNT,
          round (figures->bit_rate) },
      { "output_bit_rate", "output_bit_rate", "Bits a second of the dehazed video", AMOUNT,
          round (figures->output_bit_rate) },
      { "haze", "haze", "Share of the light that is haze, from 0 to 1", AMOUNT,
          if_up * figures->haze },
      { "confidence", "confidence", "Confidence in the haze, from 0 to 1", AMOUNT,
          if_up * figures->confidence },
      { "alarm", "alarm", "Whether the fog alarm is raised", FLAG, figures->alarm },
      { "recording", "recording", "Whether a segment is being written", FLAG,
          figures->is_recording },
      { "publishing", "publishing", "Whether the server of --publish takes the video", FLAG,
          figures->is_publishing },
  } };
}

static double
to_thousandths (double value)
{
  return round (value * 1000) / 1000;
}

/* No name holds a letter that a label would have to escape. */
char *
reports_write_metrics (const GPtrArray *statuses)
{
  GString *text = g_string_new (NULL);
  g_autofree Fields *cameras = g_new (Fields, statuses->len);

  for (guint i = 0; i < statuses->len; i++) {
    Figures figures = status_get (statuses->pdata[i]);

    cameras[i] = list_fields (&figures);
  }
  for (int f = 0; f < N_FIELDS && statuses->len > 0; f++) {
    const Field *field = &cameras[0].at[f];

    g_string_append_printf (text, "# HELP gst_dehaze_%s %s.\n# TYPE gst_dehaze_%s %s\n",
        field->metric, field->help, field->metric, field->kind == COUNT ? "counter" : "gauge");
    for (guint i = 0; i < statuses->len; i++) {
      if (!isnan (cameras[i].at[f].value)) {
        g_string_append_printf (text, "gst_dehaze_%s{camera=\"%s\"} %.15g\n", field->metric,
            ((Status *) statuses->pdata[i])->name, to_thousandths (cameras[i].at[f].value));
      }
    }
  }
  return g_string_free (text, FALSE);
}

static void
set_text (JsonObject *object, const char *key, const char *text)
{
  json_object_set_string_member (object, key, *text ? text : NULL);
}

static JsonObject *
describe (const Figures *figures)
{
  JsonObject *camera = json_object_new ();
  Fields fields = list_fields (figures);

  for (const Field *field = fields.at; field < fields.at + N_FIELDS; field++) {
    if (isnan (field->value))
      json_object_set_null_member (camera, field->key);
    else if (field->kind == FLAG)
      json_object_set_boolean_member (camera, field->key, field->value != 0);
    else if (field->kind == COUNT)
      json_object_set_int_member (camera, field->key, field->value);
    else
      json_object_set_double_member (camera, field->key, to_thousandths (field->value));
  }
  json_object_set_int_member (camera, "width", figures->width);
  json_object_set_int_member (camera, "height", figures->height);
  set_text (camera, "problem", figures->problem);
  set_text (camera, "recording_problem", figures->recording_problem);
  set_text (camera, "publishing_problem", figures->publishing_problem);
  return camera;
}

char *
reports_write_json (const GPtrArray *statuses)
{
  g_autoptr (JsonObject) root = json_object_new ();
  JsonObject *cameras = json_object_new ();

  json_object_set_object_member (root, "cameras", cameras);
  for (guint i = 0; i < statuses->len; i++) {
    Status *status = statuses->pdata[i];
    Figures figures = status_get (status);

    json_object_set_object_member (cameras, status->name, describe (&figures));
  }

  g_autoptr (JsonNode) node = json_node_init_object (json_node_alloc (), root);

  return json_to_string (node, TRUE);
}
