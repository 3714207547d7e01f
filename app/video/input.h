/* A clip, read as packets. Leaps of its clock are closed up, and its damage is noticed. */
#pragma once

#include "video/container.h"
#include "video/header.h"

/* As av_read_frame(). An error that it sets is the one to report. */
typedef int (*ReadFunc) (gpointer user_data, AVPacket *packet, GError **error);

typedef struct {
  AVFormatContext *container;
  AVStream *video;
  const Container *format; /* NULL if it cannot be written */
  AVRational time_base, frame_rate;
  Header header;
  struct InputState *state;
} Input;

Input *input_open (const char *path, GError **error);

/* Reads from a container that is open, and stays the caller's. The name gives only an extension. */
Input *input_wrap (AVFormatContext *container, const char *name, ReadFunc read, gpointer user_data,
    GError **error);

void input_close (Input *input);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Input, input_close)

/* A packet of any track. NULL with no error at the end of a whole clip. */
AVPacket *input_read (Input *input, GError **error);

/* Gives a decoded frame the container's crop and pixel aspect, a duration, and a time that rises.
 */
void input_finish_frame (Input *input, AVFrame *frame);

/* The share that has been read, or -1. */
double input_position (const Input *input);

/* Of all its frames, as far as the header tells. */
double input_megapixels (const Input *input);

typedef struct {
  gint64 lost_frames;    /* to damage in the container */
  gint64 retimed_frames; /* whose times did not rise */
  int leaps;
  gboolean ends_abruptly;
} InputFaults;

InputFaults input_faults (const Input *input);
