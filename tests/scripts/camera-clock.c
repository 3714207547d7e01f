/* Runs gst-dehaze's camera clock in simulated time. All times are in microseconds.
 *
 * It reads lines of "TRACK STAMP ARRIVAL DURATION", where a stamp of -1 is none, and prints
 * "NUMBER TIME RELEASE" for each line that is not left out. */
#include <stdio.h>

#include "cameras/clock.h"

void
packet_free (AVPacket *packet)
{
  av_packet_free (&packet);
}

static void
print_placed (CameraClock *clock, gint64 now)
{
  for (AVPacket *packet; (packet = camera_clock_pop (clock)); packet_free (packet)) {
    g_print ("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", packet->pos,
        packet->pts, now);
  }
}

int
main (void)
{
  g_autoptr (CameraClock) clock = camera_clock_new (0, FALSE);
  gint64 arrival = 0;
  char line[100];

  for (int number = 0; fgets (line, sizeof line, stdin); number++) {
    AVPacket *packet = av_packet_alloc ();
    char *rest = line;

    packet->pos = number;
    packet->stream_index = g_ascii_strtoll (rest, &rest, 10);
    if ((packet->pts = g_ascii_strtoll (rest, &rest, 10)) < 0)
      packet->pts = AV_NOPTS_VALUE;
    arrival = g_ascii_strtoll (rest, &rest, 10);
    packet->duration = g_ascii_strtoll (rest, &rest, 10);
    camera_clock_push (clock, packet, arrival);
    print_placed (clock, arrival);
  }
  camera_clock_push (clock, NULL, 0);
  print_placed (clock, arrival);
  return 0;
}
