/* The manual's tables of properties, against the elements. */
#include "support/support.h"

static const gchar *const factories[] = { "cudablend", "cudacolor", "cudadehaze", "cudadenoise",
  "cudahistogram", "cudarangeimage", "cudarotate", "cudawarp" };

/* The words of a cell such as "`xpos`, `ypos`". */
static gchar **
split_cell (const gchar *cell)
{
  g_autofree gchar *text = g_strdelimit (g_strdup (cell), "`", ' ');
  gchar **words = g_strsplit (g_strstrip (text), ",", -1);

  for (gchar **word = words; *word; word++)
    g_strstrip (*word);
  return words;
}

static void
assert_default (GstElement *element, const GParamSpec *pspec, const gchar *text)
{
  g_auto (GValue) stated = G_VALUE_INIT;
  g_auto (GValue) actual = G_VALUE_INIT;

  g_value_init (&stated, pspec->value_type);
  g_object_get_property (G_OBJECT (element), pspec->name, &actual);
  if (GST_VALUE_HOLDS_ARRAY (&actual))
    return;
  fail_unless (gst_value_deserialize (&stated, text) &&
          gst_value_compare (&stated, &actual) == GST_VALUE_EQUAL,
      "the default of %s is %s, not %s", pspec->name, gst_value_serialize (&actual), text);
}

/* Adds to @documented. A page for all elements also has rows that only some have. */
static void
check_page (GstElement *element, const gchar *page, gboolean is_common, GHashTable *documented)
{
  g_autofree gchar *path = g_strdup_printf ("%s/%s.md", g_getenv ("CF_TEST_DOCS"), page);
  g_autofree gchar *text = NULL;
  guint default_column = 0;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL), "%s is missing", path);

  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (gchar **line = lines; *line; line++) {
    g_auto (GStrv) cells = g_strsplit (*line, "|", -1);

    if (**line != '|')
      default_column = 0;
    for (guint i = 0; g_str_has_prefix (*line, "| Property |") && cells[i]; i++)
      default_column = g_str_equal (cells[i], " Default ") ? i : default_column;
    if (default_column == 0 || !g_str_has_prefix (*line, "| `"))
      continue;

    g_auto (GStrv) names = split_cell (cells[1]);
    g_auto (GStrv) defaults = split_cell (cells[default_column]);
    for (guint i = 0; names[i]; i++) {
      const GParamSpec *pspec =
          g_object_class_find_property (G_OBJECT_GET_CLASS (element), names[i]);
      const gchar *stated = g_strv_length (defaults) > 1 ? defaults[i] : defaults[0];

      fail_unless (pspec || is_common, "%s has no property %s", page, names[i]);
      g_hash_table_add (documented, g_strdup (names[i]));
      /* A default that differs between elements is given in words. */
      if (pspec && stated && !strchr (stated, ' '))
        assert_default (element, pspec, stated);
    }
  }
}

GST_START_TEST (every_property_is_listed_with_its_default)
{
  CF_TEST_SKIP_UNLESS (g_getenv ("CF_TEST_DOCS"), "CF_TEST_DOCS does not name the manual's folder");
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_element_factory_make (factories[__i__], NULL));
  g_autoptr (GHashTable) documented = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint count;
  g_autofree GParamSpec **pspecs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  check_page (element, factories[__i__], FALSE, documented);
  check_page (element, "common-properties", TRUE, documented);
  for (guint i = 0; i < count; i++)
    fail_unless (pspecs[i]->owner_type == GST_TYPE_OBJECT ||
            g_hash_table_contains (documented, pspecs[i]->name),
        "the manual does not list %s of %s", pspecs[i]->name, factories[__i__]);
}
GST_END_TEST

static Suite *
manual_suite (void)
{
  Suite *suite = suite_create ("common-manual");

  tcase_add_loop_test (cf_test_case (suite, "general"), every_property_is_listed_with_its_default,
      0, G_N_ELEMENTS (factories));
  return suite;
}

CF_TEST_MAIN (manual)
