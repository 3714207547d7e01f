#include "cameras/http.h"

#include <gio/gio.h>
#include <microhttpd.h>
#include <unistd.h>

#include "cameras/feed.h"
#include "cameras/page.h"
#include "cameras/reports.h"
#include "console.h"
#include "failure.h"

#define MOST_CONNECTIONS 64
#define IDLE_SECONDS 15
#define SMALLEST_WIDTH 16
#define TEXT "text/plain; charset=utf-8"

const gboolean http_is_built = TRUE;

static struct MHD_Daemon *server;

static enum MHD_Result
respond (struct MHD_Connection *request, guint code, const char *type, const void *body, gsize size)
{
  struct MHD_Response *response =
      MHD_create_response_from_buffer (size, (void *) body, MHD_RESPMEM_MUST_COPY);

  MHD_add_response_header (response, "Content-Type", type);
  MHD_add_response_header (response, "Cache-Control", "no-store");
  MHD_add_response_header (response, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header (response, "Content-Security-Policy",
      "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'");
  if (code == MHD_HTTP_METHOD_NOT_ALLOWED)
    MHD_add_response_header (response, "Allow", "GET, HEAD");

  enum MHD_Result result = MHD_queue_response (request, code, response);

  MHD_destroy_response (response);
  return result;
}

static enum MHD_Result
refuse (struct MHD_Connection *request, guint code, const char *reason)
{
  g_autofree char *line = g_strconcat (reason, "\n", NULL);

  return respond (request, code, TEXT, line, strlen (line));
}

static enum MHD_Result
send_report (struct MHD_Connection *request, const char *type, char *(*write) (const GPtrArray *) )
{
  g_autoptr (GPtrArray) all = status_get_all ();
  g_autofree char *text = write (all);

  return respond (request, MHD_HTTP_OK, type, text, strlen (text));
}

static enum MHD_Result
send_picture (struct MHD_Connection *request, Status *status)
{
  const char *asked = MHD_lookup_connection_value (request, MHD_GET_ARGUMENT_KIND, "width");
  gboolean is_before = MHD_lookup_connection_value_n (
      request, MHD_GET_ARGUMENT_KIND, "before", strlen ("before"), NULL, NULL);
  g_autoptr (GError) error = NULL;
  guint64 width = G_MAXINT;

  if (asked && !g_ascii_string_to_unsigned (asked, 10, SMALLEST_WIDTH, G_MAXINT, &width, &error))
    return refuse (request, MHD_HTTP_BAD_REQUEST, error->message);

  g_mutex_lock (&status->feed_lock);
  g_autoptr (AVPacket) jpeg =
      status->feed ? feed_snapshot (status->feed, is_before, width, &error) : NULL;
  g_mutex_unlock (&status->feed_lock);

  if (!jpeg)
    return refuse (
        request, MHD_HTTP_SERVICE_UNAVAILABLE, error ? error->message : "No picture yet");
  return respond (request, MHD_HTTP_OK, "image/jpeg", jpeg->data, jpeg->size);
}

/* Any web page could point a name of its own at loopback, and so read the pictures. */
static gboolean
is_for_us (struct MHD_Connection *request)
{
  const char *header = MHD_lookup_connection_value (request, MHD_HEADER_KIND, "Host");

  if (!header || options.listen)
    return TRUE;

  g_autoptr (GSocketConnectable) address = g_network_address_parse (header, 0, NULL);
  const char *host = address ? g_network_address_get_hostname (G_NETWORK_ADDRESS (address)) : "";

  return g_hostname_is_ip_address (host) || g_ascii_strcasecmp (host, "localhost") == 0;
}

static enum MHD_Result
answer (void *unused, struct MHD_Connection *request, const char *path, const char *method,
    const char *version, const char *upload, size_t *upload_size, void **is_continued)
{
  if (!g_str_equal (method, "GET") && !g_str_equal (method, "HEAD"))
    return refuse (request, MHD_HTTP_METHOD_NOT_ALLOWED, "This server is read-only");
  if (!is_for_us (request))
    return refuse (request, MHD_HTTP_FORBIDDEN, "Other names than localhost need --listen");
  if (g_str_equal (path, "/"))
    return send_report (request, "text/html; charset=utf-8", page_write);
  if (g_str_equal (path, "/metrics"))
    return send_report (request, TEXT "; version=0.0.4", reports_write_metrics);
  if (g_str_equal (path, "/status.json"))
    return send_report (request, "application/json", reports_write_json);

  g_autofree char *name = *path == '/' && g_str_has_suffix (path, ".jpg")
      ? g_strndup (path + 1, strlen (path) - strlen ("/.jpg"))
      : NULL;
  g_autoptr (Status) status = name ? status_find (name) : NULL;

  return status ? send_picture (request, status)
                : refuse (request, MHD_HTTP_NOT_FOUND, "There is no such page or camera");
}

static GSocket *
listen_on (const char *host, int port, GError **error)
{
  g_autoptr (GSocketConnectable) named = g_network_address_new (host, port);
  g_autoptr (GSocketAddressEnumerator) addresses = g_socket_connectable_enumerate (named);
  g_autoptr (GSocketAddress) address = g_socket_address_enumerator_next (addresses, NULL, error);
  g_autoptr (GSocket) socket = address
      ? g_socket_new (g_socket_address_get_family (address), G_SOCKET_TYPE_STREAM, 0, error)
      : NULL;

  if (!socket)
    return NULL;
  g_socket_set_listen_backlog (socket, MOST_CONNECTIONS);
  return g_socket_bind (socket, address, TRUE, error) && g_socket_listen (socket, error)
      ? g_steal_pointer (&socket)
      : NULL;
}

gboolean
http_start (const char *address, int port, GError **error)
{
  g_autoptr (GSocket) socket = listen_on (address, port, error);
  g_autoptr (GSocketAddress) bound = socket ? g_socket_get_local_address (socket, error) : NULL;

  if (!bound) {
    g_prefix_error (error, "Cannot serve HTTP: ");
    return FALSE;
  }
  /* Making a picture takes a while, and must not hold up a request for the metrics. */
  server = MHD_start_daemon (MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL,
      NULL, answer, NULL, MHD_OPTION_LISTEN_SOCKET, dup (g_socket_get_fd (socket)),
      MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
      MHD_OPTION_END);
  if (!server)
    return fail_with_errno (error, "Cannot serve HTTP");

  g_autofree char *authority = g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (bound));

  console_say ("The cameras are shown at http://%s/", authority);
  return TRUE;
}

void
http_stop (void)
{
  g_clear_pointer (&server, MHD_stop_daemon);
}
