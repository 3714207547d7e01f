/* The effects on decoded frames of any format. With a GPU, results in 4:2:0 stay on it. */
#pragma once

#include "effects/effects.h"
#include "video/context.h"

typedef struct {
  AVRational time_base;
  Direction direction;
  gboolean keep_orientation; /* otherwise results are upright */
  gboolean keep_size;        /* all results have the size, format and colour of the first */
  gboolean allow_10_bits;    /* deeper YUV need not become RGB to keep all its bits */
  gboolean wraps;            /* from filter_wraps() */
} FilterSettings;

/* From the display matrix of the stream, which may be NULL, or else of the frame. */
Direction filter_direction (const AVStream *stream, const AVFrame *frame);

/* Whether the stream's tags say that it goes all the way round. */
gboolean filter_wraps (const AVStream *stream);

typedef struct Filter Filter;

Filter *filter_new (VideoContext *context, const EffectSettings *effects,
    const FilterSettings *settings, GError **error);
void filter_free (Filter *filter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Filter, filter_free)

/* Frames may change their size and format. NULL releases what deinterlacing holds back. */
gboolean filter_send (Filter *filter, const AVFrame *frame, GError **error);

/* NULL with no error if more frames are needed. */
AVFrame *filter_receive (Filter *filter, GError **error);

/* In place of the two above: takes the frame's reading, and recovers and downloads nothing. */
gboolean filter_measure (Filter *filter, const AVFrame *frame, GError **error);

CfFilter *filter_dehazer (Filter *filter);

/* Whether it has had to: fields cannot be turned, scaled or drawn on. */
gboolean filter_has_deinterlaced (const Filter *filter);
