/* FFmpeg's libraries with GLib's conventions, and the same from version 4.4 to 8. */
#pragma once

#include <glib.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>

#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(58, 7, 100)
#define FRAME_DURATION(frame) ((frame)->duration)
#define FRAME_IS_INTERLACED(frame) (((frame)->flags & AV_FRAME_FLAG_INTERLACED) != 0)
#define FRAME_IS_TOP_FIRST(frame) (((frame)->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0)
#else
#define FRAME_DURATION(frame) ((frame)->pkt_duration)
#define FRAME_IS_INTERLACED(frame) ((frame)->interlaced_frame != 0)
#define FRAME_IS_TOP_FIRST(frame) ((frame)->top_field_first != 0)
#endif

#if LIBAVUTIL_VERSION_MAJOR >= 57
typedef size_t BufferSize;
#else
typedef int BufferSize;
#endif

void libav_init (void);

/* For a negative result, sets the error "WHAT: CAUSE". */
gboolean libav_check (int result, const char *what, GError **error);

/* How often a demuxer has complained of its data on this thread. */
guint libav_count_complaints (void);

void frame_free (AVFrame *frame);
void packet_free (AVPacket *packet);
void dictionary_free (AVDictionary *dictionary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (AVFrame, frame_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AVPacket, packet_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AVDictionary, dictionary_free)

/* The pixel formats that an encoder takes, or NULL for any. */
const enum AVPixelFormat *encoder_pixel_formats (const AVCodec *codec);

/* Data that holds for a whole stream, such as its rotation. NULL if there is none. */
const void *stream_get_side_data (
    const AVStream *stream, enum AVPacketSideDataType type, gsize *size);
void stream_set_side_data (
    AVStream *stream, enum AVPacketSideDataType type, const void *data, gsize size);

int stream_count_index_entries (const AVStream *stream);
