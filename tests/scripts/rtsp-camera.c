/* Serves the launch line in its argument over RTSP, on a free loopback port, and prints the URL. */
#include <gst/rtsp-server/rtsp-server.h>
#include <stdlib.h>

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  g_assert_cmpint (argc, ==, 2);

  GstRTSPServer *server =
      g_object_new (GST_TYPE_RTSP_SERVER, "address", "127.0.0.1", "service", "0", NULL);
  GstRTSPMediaFactory *factory = g_object_new (
      GST_TYPE_RTSP_MEDIA_FACTORY, "launch", argv[1], "protocols", GST_RTSP_LOWER_TRANS_TCP, NULL);
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);

  gst_rtsp_mount_points_add_factory (mounts, "/camera", factory);
  if (!gst_rtsp_server_attach (server, NULL))
    return EXIT_FAILURE;
  g_print ("rtsp://127.0.0.1:%d/camera\n", gst_rtsp_server_get_bound_port (server));
  for (;;)
    g_main_context_iteration (NULL, TRUE);
}
