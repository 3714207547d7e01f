/* Reading and building the bytes of a file. */
#pragma once

#include <glib.h>
#include <string.h>

/* Part of a file, which must outlive it. */
typedef struct {
  const guint8 *data;
  gsize size;
} Span;

/* A string literal, without its final zero. */
#define SPAN(literal) ((Span){ (const guint8 *) (literal), sizeof (literal) - 1 })

static inline Span
span_of (GBytes *bytes)
{
  return bytes ? (Span){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) } : (Span){ 0 };
}

/* As much of that part as there is. */
static inline Span
span_part (Span span, guint64 start, guint64 size)
{
  return start < span.size ? (Span){ span.data + start, MIN (size, span.size - start) }
                           : (Span){ 0 };
}

static inline Span
span_from (Span span, guint64 start)
{
  return span_part (span, start, span.size);
}

static inline gboolean
span_starts_with (Span span, Span start)
{
  return span.size >= start.size && memcmp (span.data, start.data, start.size) == 0;
}

/* Takes @start off the span, if it begins so. */
static inline gboolean
span_skip (Span *span, Span start)
{
  if (!span_starts_with (*span, start))
    return FALSE;
  *span = span_from (*span, start.size);
  return TRUE;
}

static inline gboolean
span_contains (Span span, Span part)
{
  return span.size > 0 && memmem (span.data, span.size, part.data, part.size);
}

/* Bytes past the end count as 0. */
static inline guint64
span_number (Span span, guint64 start, int size, gboolean is_big_endian)
{
  Span part = span_part (span, start, size);
  guint64 number = 0;

  for (gsize i = 0; i < part.size; i++)
    number |= (guint64) part.data[i] << 8 * (is_big_endian ? size - 1 - i : i);
  return number;
}

static inline guint64
span_be (Span span, guint64 start, int size)
{
  return span_number (span, start, size, TRUE);
}

static inline GBytes *
span_copy (Span span)
{
  return g_bytes_new (span.data, span.size);
}

static inline void
store_number (guint8 *place, guint64 number, int size, gboolean is_big_endian)
{
  for (int i = 0; i < size; i++)
    place[is_big_endian ? size - 1 - i : i] = number >> 8 * i;
}

static inline void
append_span (GByteArray *array, Span span)
{
  if (span.size > 0)
    g_byte_array_append (array, span.data, span.size);
}

static inline void
append_number (GByteArray *array, guint64 number, int size, gboolean is_big_endian)
{
  guint8 bytes[sizeof number];

  store_number (bytes, number, size, is_big_endian);
  g_byte_array_append (array, bytes, size);
}

static inline void
pad_to_even (GByteArray *array)
{
  append_number (array, 0, array->len & 1, FALSE);
}

static inline Span
span_of_array (const GByteArray *array)
{
  return (Span){ array->data, array->len };
}
