/* The format that a filter works in, and the conversions to and from it. */
#pragma once

#include "filter/work.h"

G_BEGIN_DECLS

/* Whether @to has colour or alpha that @from lacks, for a filter that @adds it. */
gboolean cf_format_holds_more (const CfFormat *to, const CfFormat *from, CfAdds adds);

/* Before plan(): describes the work's frames, for an input and an output that have no pixels yet.
 * `converts` has been set. */
void cf_work_describe (CfWork *work, const CfFrame *input, const CfFrame *output, CfAdds adds);

/* After plan(): whether the frame is converted to the working format, and then to the output's. */
gboolean cf_work_converts_first (const CfWork *work);
gboolean cf_work_converts_last (const CfWork *work);

/* process() stands between these two. The first gives the work's frames their pixels. Operations
 * can reach @input and @output, which is NULL if the result stays in @input. */
gboolean cf_work_begin (CfWork *work, const CfFrame *input, const CfFrame *output);
gboolean cf_work_end (CfWork *work, const CfFrame *output);

G_END_DECLS
