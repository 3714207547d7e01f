/* A set of bytes, as sorted ranges that do not touch. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  gsize begin, end;
} CfSpan;

/* A GArray of CfSpan. */
typedef GArray CfSpans;

#define cf_spans_index(spans, i) g_array_index (spans, CfSpan, i)

CfSpans *cf_spans_new (void);
void cf_spans_add (CfSpans *spans, CfSpan span);
void cf_spans_remove (CfSpans *spans, CfSpan span);

G_END_DECLS
