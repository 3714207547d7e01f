#include "cameras/output.h"

#include "console.h"

#define MOST_WAITING_BYTES (32 << 20)

typedef struct {
  enum {
    START,
    SEND,
    STOP,
    QUIT
  } action;
  Tracks *tracks;
  AVPacket *packet;
  gint64 time;
} Order;

typedef struct {
  Output output, *slow;
  const char *what;
  Status *status;
  gint64 longest_wait;
  GThread *thread;
  GAsyncQueue *orders;
  gint waiting_bytes, has_warned;
  gboolean is_full;
} Threaded;

/* Once a packet is left out, so are all up to the next keyframe. */
static gboolean
leaves_out (Threaded *self, gboolean *is_skipping, gboolean is_behind, const AVPacket *packet)
{
  *is_skipping = is_behind || (*is_skipping && !packet_is_keyframe (packet));
  if (*is_skipping && packet->stream_index == TRACK_VIDEO) {
    STATUS_UPDATE (self->status, figures->frames_left_out++);
    if (g_atomic_int_compare_and_exchange (&self->has_warned, FALSE, TRUE))
      console_warn ("%s: %s cannot keep up, and leaves frames out", self->status->name, self->what);
  }
  return *is_skipping;
}

static gpointer
run (gpointer data)
{
  Threaded *self = data;
  Output *slow = self->slow;
  gboolean is_late = FALSE;

  for (;;) {
    g_autofree Order *order = g_async_queue_pop (self->orders);
    g_autoptr (Tracks) tracks = order->tracks;
    g_autoptr (AVPacket) packet = order->packet;

    if (order->action == QUIT)
      return NULL;
    if (order->action == START) {
      slow->start (slow, tracks);
    } else if (order->action == STOP) {
      slow->stop (slow);
    } else {
      g_atomic_int_add (&self->waiting_bytes, -packet->size);
      if (!leaves_out (
              self, &is_late, g_get_monotonic_time () - order->time > self->longest_wait, packet))
        slow->send (slow, packet);
    }
  }
}

static void
give (Output *output, Order order)
{
  g_async_queue_push (((Threaded *) output)->orders, g_memdup2 (&order, sizeof order));
}

static void
threaded_start (Output *output, Tracks *tracks)
{
  give (output, (Order){ START, tracks_ref (tracks) });
}

static void
threaded_send (Output *output, const AVPacket *packet)
{
  Threaded *self = (Threaded *) output;

  if (leaves_out (self, &self->is_full,
          g_atomic_int_get (&self->waiting_bytes) > MOST_WAITING_BYTES, packet))
    return;
  g_atomic_int_add (&self->waiting_bytes, packet->size);
  give (output, (Order){ SEND, NULL, av_packet_clone (packet), g_get_monotonic_time () });
}

static void
threaded_stop (Output *output)
{
  give (output, (Order){ STOP });
}

static void
threaded_free (Output *output)
{
  Threaded *self = (Threaded *) output;

  give (output, (Order){ QUIT });
  g_thread_join (self->thread);
  g_async_queue_unref (self->orders);
  self->slow->free (self->slow);
  g_free (self);
}

Output *
output_on_thread (Output *slow, const char *what, Status *status, gint64 longest_wait)
{
  Threaded *self = g_new (Threaded, 1);

  *self = (Threaded){ { threaded_start, threaded_send, threaded_stop, threaded_free,
                          .needs_aac = slow->needs_aac },
    slow, what, status, longest_wait, .orders = g_async_queue_new () };
  self->thread = g_thread_new ("output", run, self);
  return &self->output;
}
