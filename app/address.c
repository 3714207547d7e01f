#include "address.h"

/* In bytes, of which a file's name has 255. */
#define LONGEST_NAME 100
#define LONGEST_GIVEN_NAME 240

/* Many scripts need marks and joiners to spell a word. */
static gboolean
continues_name (gunichar letter)
{
  return letter == '.' || g_unichar_ismark (letter) || letter == 0x200c || letter == 0x200d;
}

/* Letters, digits, '.' and '_', with one '-' for each run of anything else. */
static char *
make_name (const char *text, gsize longest)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  GString *name = g_string_new (NULL);
  gboolean gap = FALSE;

  for (const char *c = valid; *c && name->len < longest; c = g_utf8_next_char (c)) {
    gunichar letter = g_utf8_get_char (c);

    if (g_unichar_isalnum (letter) || letter == '_' || (continues_name (letter) && name->len > 0)) {
      if (gap)
        g_string_append_c (name, '-');
      g_string_append_unichar (name, letter);
      gap = FALSE;
    } else {
      gap = name->len > 0;
    }
  }
  if (name->len == 0)
    g_string_assign (name, "camera");
  return g_string_free (name, FALSE);
}

/* The '@' that ends the user and password, or NULL. People paste passwords as they are, so one
 * may hold '/', '?' or '#': what tells it from a port is that it is not all digits. */
static const char *
find_credentials_end (const char *authority)
{
  gsize length = strcspn (authority, "/?#");
  const char *at = g_strrstr_len (authority, length, "@");
  const char *colon = memchr (authority, ':', length);
  const char *last_at = strrchr (authority, '@');

  if (!colon || authority[0] == '[')
    return at;

  gsize digits = strspn (colon + 1, "0123456789");
  gboolean is_port = digits > 0 && colon + 1 + digits == authority + length;

  if (is_port && authority[length] != '#')
    return at;
  /* An '@' in a query, after "user:password@host/", is not the end. */
  const char *equals = at ? strchr (authority + length, '=') : NULL;
  return equals && equals < last_at ? at : last_at;
}

/* The host and the path. Cameras also take passwords as NAME=VALUE, in the query or the path. */
static char *
public_part (const char *authority)
{
  const char *at = find_credentials_end (authority);
  const char *host = at ? at + 1 : authority;
  char *part = g_strndup (host, strcspn (host, "?#"));
  char *parameter = strpbrk (part, "=;&");

  if (parameter) {
    *parameter = '\0';
    parameter = strrchr (part, '/');
    *(parameter ? parameter : part) = '\0';
  }
  /* A password that starts with digits and a '/' looks like a port and a path. */
  if ((at = strrchr (part, '@')) && memchr (part, ':', at - part))
    memmove (part, at + 1, strlen (at));
  return part;
}

static void
set_url (Address *address, const char *url)
{
  const char *authority = strstr (url, "://") + strlen ("://");
  const char *at = find_credentials_end (authority);
  g_autofree char *scheme = g_ascii_strdown (url, authority - url);
  g_autofree char *credentials = g_strndup (authority, at ? at - authority : 0);
  g_autofree char *escaped = g_uri_escape_string (credentials, ":%", FALSE);
  g_autofree char *part = public_part (authority);

  address->type = ADDRESS_NETWORK;
  address->location = g_strconcat (scheme, escaped, at ? at : authority, NULL);
  if (at)
    address->login = g_strdup_printf ("%s%s%.*s", scheme, escaped, (int) strcspn (at, "/?#"), at);
  address->label = g_strconcat (scheme, part, NULL);
  address->name = make_name (part, LONGEST_NAME);
}

static void
set_path (Address *address, const char *path)
{
  g_autofree char *base = g_path_get_basename (path);
  gboolean is_device =
      g_str_has_prefix (path, "/dev/video") || g_str_has_prefix (path, "/dev/v4l/");
  /* It may be a URL whose scheme was forgotten or mistyped. */
  gboolean may_be_url = !is_device && strpbrk (path, ":?") && strpbrk (path, "@=") &&
      !g_file_test (path, G_FILE_TEST_EXISTS);

  address->type = is_device ? ADDRESS_V4L2 : ADDRESS_PATH;
  address->location = g_strdup (path);
  address->label = may_be_url ? public_part (path) : g_strdup (path);
  address->name = make_name (may_be_url ? address->label : base, LONGEST_NAME);
}

Address *
address_new (const char *text)
{
  Address *address = g_new0 (Address, 1);
  /* A file comes first, since "fog:1.png" is a valid URI too. */
  const char *scheme = g_file_test (text, G_FILE_TEST_EXISTS) ? NULL : g_uri_peek_scheme (text);
  gboolean is_url = scheme && g_str_has_prefix (text + strlen (scheme), "://");

  if (!is_url) {
    set_path (address, text);
  } else if (g_str_equal (scheme, "file") || g_str_equal (scheme, "v4l2")) {
    g_autofree char *path = g_uri_unescape_string (strstr (text, "://") + strlen ("://"), NULL);

    set_path (address, path ? path : text);
  } else {
    set_url (address, text);
  }
  return address;
}

void
address_free (Address *address)
{
  g_free (address->location);
  g_free (address->login);
  g_free (address->label);
  g_free (address->name);
  g_free (address);
}

gboolean
address_is_name (const char *text)
{
  g_autofree char *name = make_name (text, LONGEST_GIVEN_NAME);

  return g_str_equal (name, text);
}

char *
address_basename (const Address *address)
{
  if (address->type != ADDRESS_NETWORK)
    return g_path_get_basename (address->location);

  const char *path = strchr (strstr (address->label, "://") + strlen ("://"), '/');
  if (!path || path[strspn (path, "/")] == '\0')
    return NULL;

  g_autofree char *base = g_path_get_basename (path);
  return g_uri_unescape_string (base, "/");
}
