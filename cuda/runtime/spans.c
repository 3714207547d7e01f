#include "runtime/spans.h"

CfSpans *
cf_spans_new (void)
{
  return g_array_new (FALSE, FALSE, sizeof (CfSpan));
}

void
cf_spans_add (CfSpans *spans, CfSpan span)
{
  guint i = 0;

  if (span.begin >= span.end)
    return;
  while (i < spans->len && cf_spans_index (spans, i).end < span.begin)
    i++;
  while (i < spans->len && cf_spans_index (spans, i).begin <= span.end) {
    span.begin = MIN (span.begin, cf_spans_index (spans, i).begin);
    span.end = MAX (span.end, cf_spans_index (spans, i).end);
    g_array_remove_index (spans, i);
  }
  g_array_insert_val (spans, i, span);
}

void
cf_spans_remove (CfSpans *spans, CfSpan span)
{
  for (guint i = spans->len; i-- > 0;) {
    CfSpan old = cf_spans_index (spans, i);

    if (old.end <= span.begin || old.begin >= span.end)
      continue;
    g_array_remove_index (spans, i);
    cf_spans_add (spans, (CfSpan){ span.end, old.end });
    cf_spans_add (spans, (CfSpan){ old.begin, span.begin });
  }
}
