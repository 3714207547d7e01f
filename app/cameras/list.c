#include "cameras/list.h"

#include "cameras/publisher.h"
#include "failure.h"
#include "photos/photo.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\ufeff"

static void
clear_entry (gpointer data)
{
  CameraEntry *entry = data;

  address_free (entry->address);
  g_strfreev (entry->words);
  g_clear_pointer (&entry->options, options_free);
  g_free (entry->logo.data[0]);
}

CameraEntry *
camera_entry_ref (CameraEntry *entry)
{
  return g_atomic_rc_box_acquire (entry);
}

void
camera_entry_unref (CameraEntry *entry)
{
  g_atomic_rc_box_release_full (entry, clear_entry);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CameraEntry, camera_entry_unref)

gboolean
camera_entries_match (const CameraEntry *a, const CameraEntry *b)
{
  return g_str_equal (a->address->location, b->address->location) &&
      g_strv_equal ((const char *const *) a->words, (const char *const *) b->words);
}

CameraEntry *
camera_list_find (const GPtrArray *list, const char *name)
{
  for (guint i = 0; i < list->len; i++) {
    if (g_str_equal (((CameraEntry *) list->pdata[i])->address->name, name))
      return list->pdata[i];
  }
  return NULL;
}

static gboolean
check_publishing (const GPtrArray *list, const CameraEntry *entry, GError **error)
{
  if (!entry->options->publish)
    return TRUE;

  g_autoptr (Address) own = publisher_address (entry->options, entry->address->name);

  for (guint i = 0; i < list->len; i++) {
    const CameraEntry *other = list->pdata[i];
    g_autoptr (Address) theirs =
        other->options->publish ? publisher_address (other->options, other->address->name) : NULL;

    if (theirs && g_str_equal (own->location, theirs->location))
      return fail (error, "%s is published there already: put {camera} in the URL of --publish",
          other->address->name);
  }
  return TRUE;
}

/* Takes over the address and the words, which may be NULL. */
static gboolean
add_entry (GPtrArray *list, Address *address, char **words, GError **error)
{
  g_autoptr (CameraEntry) entry = g_atomic_rc_box_new0 (CameraEntry);

  entry->address = address;
  entry->words = words ? words : g_new0 (char *, 1);

  Options *own = entry->options = options_for_camera (words, error);

  if (!own || !check_publishing (list, entry, error) ||
      (own->logo && !photo_load_logo (own->logo, &entry->logo, error)))
    return FALSE;
  own->effects.logo = own->logo ? &entry->logo : NULL;
  if (own->state) {
    g_autofree char *path = g_strdup_printf ("%s/%s.history", own->state, address->name);

    settings_append (&own->effects.dehaze, "history-location", path);
  }
  g_ptr_array_add (list, g_steal_pointer (&entry));
  return TRUE;
}

static const char *
skip_blanks (const char *text)
{
  return text + strspn (text, BLANKS);
}

static const char *
skip_word (const char *text)
{
  return text + strcspn (text, BLANKS);
}

/* Whether a URL, up to a blank, may have reached its host. Otherwise the blank is in its login. */
static gboolean
reaches_host (const char *authority, const char *end)
{
  const char *at = g_strrstr_len (authority, end - authority, "@"), *host = at ? at + 1 : authority;
  const char *path = host + strcspn (host, "/?" BLANKS);
  const char *colon = *host == '[' ? NULL : memchr (host, ':', path - host);

  if (path == host || (colon && colon + 1 + strspn (colon + 1, "0123456789") != path))
    return FALSE;
  return path < end || strchr ("-#", *skip_blanks (end));
}

static const char *
find_url_end (const char *authority)
{
  const char *end = skip_word (authority), *at;

  while ((at = strchr (end, '@')) && !reaches_host (authority, end))
    end = skip_word (at);
  return end;
}

static const char *
find_location_end (const char *text)
{
  const char *scheme = g_uri_peek_scheme (text), *end = skip_word (text);

  if (scheme && g_str_has_prefix (text + strlen (scheme), "://") && !g_str_equal (scheme, "file"))
    return find_url_end (text + strlen (scheme) + strlen ("://"));
  for (const char *longer = end; *longer;) {
    longer = skip_word (skip_blanks (longer));

    g_autofree char *path = g_strndup (text, longer - text);
    g_autoptr (Address) address = address_new (path);

    if (g_file_test (address->location, G_FILE_TEST_EXISTS))
      end = longer;
  }
  return end;
}

/* The first word is the location. */
static char **
split_words (const char *text, GError **error)
{
  const char *end = strchr ("\"'", *text) ? text : find_location_end (text);
  g_autofree char *location = g_strndup (text, end - text);
  g_autofree char *quoted = end > text ? g_shell_quote (location) : g_strdup ("");
  /* GLib sees a comment only after a space. */
  g_autofree char *rest = g_strdelimit (g_strdup (end), "\t", ' ');
  g_autofree char *line = g_strconcat (quoted, rest, NULL);
  char **words = NULL;

  /* Its own error would quote the line, password and all. */
  if (!g_shell_parse_argv (line, NULL, &words, NULL))
    fail (error, "A quotation is not closed");
  return words;
}

/* The same letters may be composed in more than one way. */
static gboolean
name_is_taken (const GPtrArray *list, const char *name)
{
  g_autofree char *normal = g_utf8_normalize (name, -1, G_NORMALIZE_NFC);

  for (guint i = 0; i < list->len; i++) {
    g_autofree char *other =
        g_utf8_normalize (((CameraEntry *) list->pdata[i])->address->name, -1, G_NORMALIZE_NFC);

    if (g_str_equal (normal, other))
      return TRUE;
  }
  return FALSE;
}

static gboolean
add_line (GPtrArray *list, const char *line, GError **error)
{
  const char *rest = skip_blanks (skip_word (line));
  g_autofree char *name = g_strndup (line, skip_word (line) - line);

  if (!g_utf8_validate (name, -1, NULL))
    return fail (error, "The name is not in UTF-8");
  if (!address_is_name (name) || !*rest || *rest == '#' || g_str_has_prefix (rest, "--")) {
    return fail (
        error, "A camera is NAME URL [OPTION...], with letters, digits, '.', '_' and '-' in NAME");
  }
  if (name_is_taken (list, name))
    return fail (error, "The name %s is listed twice", name);

  g_auto (GStrv) words = split_words (rest, error);

  if (!words)
    return FALSE;

  Address *address = address_new (words[0]);

  g_free (address->name);
  address->name = g_steal_pointer (&name);
  return add_entry (list, address, g_strdupv (words + 1), error);
}

static gboolean
add_file (GPtrArray *list, const char *path, GError **error)
{
  g_autofree char *text = NULL;
  gsize size;

  if (!g_file_get_contents (path, &text, &size, error))
    return FALSE;
  if (strlen (text) < size)
    return fail (error, "%s is not text in UTF-8. It may have been saved as UTF-16", path);

  g_auto (GStrv) lines = g_regex_split_simple ("\\r*\\n|\\r",
      text + (g_str_has_prefix (text, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0), G_REGEX_RAW,
      0);

  for (int i = 0; lines[i]; i++) {
    const char *line = g_strstrip (lines[i]);

    if (*line && *line != '#' && !add_line (list, line, error)) {
      g_prefix_error (error, "%s, line %d: ", path, i + 1);
      return FALSE;
    }
  }
  return TRUE;
}

/* Two channels of one recorder may differ only in what a name leaves out. */
static gboolean
add_input (GPtrArray *list, const char *input, GError **error)
{
  Address *address = address_new (input);
  g_autofree char *base = g_strdup (address->name);

  for (int number = 2; name_is_taken (list, address->name); number++) {
    g_free (address->name);
    address->name = g_strdup_printf ("%s-%d", base, number);
  }
  return add_entry (list, address, NULL, error);
}

GPtrArray *
camera_list_read (GError **error)
{
  g_autoptr (GPtrArray) list = g_ptr_array_new_with_free_func ((GDestroyNotify) camera_entry_unref);

  if (options.camera_list && !add_file (list, options.camera_list, error))
    return NULL;
  for (char **input = options.inputs; input && *input; input++) {
    if (!add_input (list, *input, error))
      return NULL;
  }
  if (list->len == 0) {
    fail (error, "%s names no camera", options.camera_list);
    return NULL;
  }
  return g_steal_pointer (&list);
}
