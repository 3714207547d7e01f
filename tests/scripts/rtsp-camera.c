/* Serves a launch line over RTSP on loopback, and prints the URL. Port 0 is any free one.
 *
 *   rtsp-camera LAUNCH-LINE PORT [USER PASSWORD]
 */
#include <gst/rtsp-server/rtsp-server.h>
#include <stdlib.h>

static void
require_password (
    GstRTSPServer *server, GstRTSPMediaFactory *factory, const char *user, const char *password)
{
  GstRTSPAuth *auth = gst_rtsp_auth_new ();
  GstRTSPToken *token =
      gst_rtsp_token_new (GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "viewer", NULL);

  gst_rtsp_auth_set_supported_methods (auth, GST_RTSP_AUTH_DIGEST);
  gst_rtsp_auth_add_digest (auth, user, password, token);
  gst_rtsp_media_factory_add_role (factory, "viewer", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS,
      G_TYPE_BOOLEAN, TRUE, GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, G_TYPE_BOOLEAN, TRUE, NULL);
  gst_rtsp_server_set_auth (server, auth);
}

int
main (int argc, char **argv)
{
  gst_init (NULL, NULL);
  g_assert_true (argc == 3 || argc == 5);

  GstRTSPServer *server =
      g_object_new (GST_TYPE_RTSP_SERVER, "address", "127.0.0.1", "service", argv[2], NULL);
  GstRTSPMediaFactory *factory = g_object_new (
      GST_TYPE_RTSP_MEDIA_FACTORY, "launch", argv[1], "protocols", GST_RTSP_LOWER_TRANS_TCP, NULL);
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);

  if (argc == 5)
    require_password (server, factory, argv[3], argv[4]);
  gst_rtsp_mount_points_add_factory (mounts, "/camera", factory);
  if (!gst_rtsp_server_attach (server, NULL))
    return EXIT_FAILURE;
  g_print ("rtsp://127.0.0.1:%d/camera\n", gst_rtsp_server_get_bound_port (server));
  for (;;)
    g_main_context_iteration (NULL, TRUE);
}
