#include "cameras/broadcast.h"

#include <math.h>

#include "cameras/audio.h"
#include "cameras/bit-rate.h"
#include "console.h"
#include "video/encoder.h"

#define KEYFRAME_SECONDS 2
#define MOST_THREADS 8
/* Between the keyframes that a new client asks for, and those that a new ceiling costs NVENC. */
#define SHORTEST_GROUP (G_TIME_SPAN_SECOND / 4)

struct Broadcast {
  VideoContext *context;
  const Options *options;
  Status *status;
  const Container *container;
  Output **outputs; /* up to a NULL */
  gint64 keyframe_period;

  Audio *audio;
  BitRates rates;

  Encoder *encoder;
  int width, height;
  AVRational frame_rate;
  gint64 last_keyframe, next_keyframe, ceiling;
};

Broadcast *
broadcast_new (VideoContext *context, const Options *options, Status *status,
    const Container *container, Output **outputs)
{
  Broadcast *broadcast = g_new (Broadcast, 1);
  /* A segment is a whole number of groups. */
  gint64 groups = (options->segment_seconds - 1) / KEYFRAME_SECONDS + 1;

  *broadcast = (Broadcast){ context, options, status, container, outputs,
    options->segment_seconds * G_TIME_SPAN_SECOND / groups };
  return broadcast;
}

void
broadcast_free (Broadcast *broadcast)
{
  for (Output **output = broadcast->outputs; *output; output++)
    (*output)->free (*output);
  g_free (broadcast->outputs);
  g_free (broadcast);
}

void
broadcast_begin (Broadcast *broadcast, const AVCodecParameters *audio)
{
  g_autoptr (GError) error = NULL;
  gboolean needs_aac = FALSE;

  for (Output **output = broadcast->outputs; *output; output++)
    needs_aac |= (*output)->needs_aac;
  if (audio && !(broadcast->audio = audio_new (audio, needs_aac, &error)))
    console_warn ("%s: its audio is left out: %s", broadcast->status->name, error->message);
  broadcast->rates = (BitRates){ 0 };
}

static void
send_to_all (Broadcast *broadcast, const AVPacket *packet)
{
  for (Output **output = broadcast->outputs; *output; output++)
    (*output)->send (*output, packet);
}

static void
pass_on_packets (Broadcast *broadcast)
{
  AVPacket *packet;

  while (broadcast->audio && (packet = audio_receive (broadcast->audio))) {
    send_to_all (broadcast, packet);
    packet_free (packet);
  }
  while ((packet = encoder_receive (broadcast->encoder))) {
    packet->stream_index = TRACK_VIDEO;
    bit_rates_add_output (&broadcast->rates, packet->size, packet->pts);
    send_to_all (broadcast, packet);
    packet_free (packet);
  }
}

static void
stop_stream (Broadcast *broadcast)
{
  if (!broadcast->encoder)
    return;
  encoder_send (broadcast->encoder, NULL, NULL);
  pass_on_packets (broadcast);
  for (Output **output = broadcast->outputs; *output; output++)
    (*output)->stop (*output);
  g_clear_pointer (&broadcast->encoder, encoder_free);
}

void
broadcast_end (Broadcast *broadcast)
{
  stop_stream (broadcast);
  g_clear_pointer (&broadcast->audio, audio_free);
  STATUS_UPDATE (broadcast->status, figures->output_bit_rate = 0);
}

static Demand
greatest_demand (Broadcast *broadcast)
{
  Demand greatest = DEMAND_NONE;

  for (Output **output = broadcast->outputs; *output; output++) {
    Demand demand = (*output)->demand ? (*output)->demand (*output) : DEMAND_FRAMES;

    greatest = MAX (greatest, demand);
  }
  return greatest;
}

gboolean
broadcast_is_wanted (Broadcast *broadcast)
{
  return !broadcast->encoder || greatest_demand (broadcast) != DEMAND_NONE;
}

void
broadcast_add_packet (Broadcast *broadcast, const AVPacket *packet)
{
  if (packet->stream_index == TRACK_VIDEO) {
    bit_rates_add_input (&broadcast->rates, packet->size, packet->dts);
    STATUS_UPDATE (
        broadcast->status, figures->output_bit_rate = rate_meter_get (&broadcast->rates.output));
  } else if (broadcast->audio && broadcast->encoder && broadcast_is_wanted (broadcast)) {
    audio_send (broadcast->audio, packet);
    pass_on_packets (broadcast);
  }
}

/* The encoder counts frames at the rate that it was opened for, which the camera may have left. */
static gint64
choose_ceiling (const Broadcast *broadcast, const AVFrame *frame)
{
  gint64 wanted = broadcast->options->bit_rate ? broadcast->options->bit_rate
                                               : bit_rates_ceiling (&broadcast->rates);
  double frames = FRAME_DURATION (frame) / 1e6 * av_q2d (broadcast->frame_rate);

  return MIN (wanted * CLAMP (frames, 0.01, 8), 1e9);
}

/* Each thread takes a slice of the frame, which costs bits. Cameras share out the cores. */
static int
count_threads (void)
{
  g_autoptr (GPtrArray) cameras = status_get_all ();
  int cores = g_get_num_processors ();

  return CLAMP (2 * cores / MAX ((int) cameras->len, 1), 1, MIN (cores, MOST_THREADS));
}

static gboolean
start_stream (Broadcast *broadcast, const AVFrame *frame, GError **error)
{
  g_autoptr (Tracks) tracks = tracks_new ();

  broadcast->frame_rate = av_make_q (CLAMP (lround (1e6 / FRAME_DURATION (frame)), 1, 240), 1);
  broadcast->ceiling = choose_ceiling (broadcast, frame);
  broadcast->width = frame->width;
  broadcast->height = frame->height;
  broadcast->next_keyframe = frame->pts;

  EncoderSettings settings = { broadcast->container->codec, AV_TIME_BASE_Q, broadcast->frame_rate,
    broadcast->options->quality,
    .wants_global_header = container_has_global_header (broadcast->container), .is_live = TRUE,
    .max_bit_rate = broadcast->ceiling, .threads = count_threads () };

  if (!(broadcast->encoder = encoder_new (broadcast->context, &settings, frame, error)))
    return FALSE;
  tracks->frame_rate = broadcast->frame_rate;
  encoder_get_parameters (
      broadcast->encoder, tracks->codecs[TRACK_VIDEO] = avcodec_parameters_alloc ());
  if (broadcast->audio)
    audio_describe (broadcast->audio, tracks);
  for (Output **output = broadcast->outputs; *output; output++)
    (*output)->start (*output, tracks);
  return TRUE;
}

/* By the clock, since a camera's rate may vary. */
static gboolean
takes_keyframe (Broadcast *broadcast, const AVFrame *frame)
{
  gint64 late =
      frame->pts + MIN (FRAME_DURATION (frame) / 2, SHORTEST_GROUP / 2) - broadcast->next_keyframe;

  if (late >= 0)
    broadcast->next_keyframe +=
        (late / broadcast->keyframe_period + 1) * broadcast->keyframe_period;
  return late >= 0 ||
      (frame->pts - broadcast->last_keyframe >= SHORTEST_GROUP &&
          greatest_demand (broadcast) == DEMAND_KEYFRAME);
}

gboolean
broadcast_add_frame (Broadcast *broadcast, const AVFrame *original, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_clone (original);

  if (frame->width != broadcast->width || frame->height != broadcast->height)
    stop_stream (broadcast);
  if (!broadcast->encoder && !start_stream (broadcast, frame, error))
    return FALSE;

  gboolean is_key = takes_keyframe (broadcast, frame);
  gint64 ceiling = choose_ceiling (broadcast, frame);

  if (is_key ? ABS (ceiling - broadcast->ceiling) > broadcast->ceiling / 20
             : ceiling > 2 * broadcast->ceiling &&
              frame->pts - broadcast->last_keyframe >= SHORTEST_GROUP)
    encoder_set_max_bit_rate (broadcast->encoder, broadcast->ceiling = ceiling);
  if (is_key)
    broadcast->last_keyframe = frame->pts;
  frame->pict_type = is_key ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
  if (!encoder_send (broadcast->encoder, frame, error))
    return FALSE;
  if (broadcast->audio)
    audio_keep_up (broadcast->audio, frame->pts);
  pass_on_packets (broadcast);
  return TRUE;
}

char *
broadcast_describe (const Broadcast *broadcast)
{
  return broadcast->encoder ? encoder_describe (broadcast->encoder) : NULL;
}
