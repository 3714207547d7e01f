/* For tests of where frames travel: a filter whose result is easy to foresee, and the frames that
 * reach a sink. */
#pragma once

#include "support/picture.h"

#define CF_TEST_NEGATE "cudacolor matrix=<<-1,0,0,1>,<0,-1,0,1>,<0,0,-1,1>>"

/* What CF_TEST_NEGATE makes of @picture. */
Picture *picture_new_negated (const Picture *picture);

/* Fills with a Picture of each frame that reaches the child called @sink_name. */
GPtrArray *cf_test_record (GstElement *pipeline, const gchar *sink_name);
/* Plays @line, whose sink is called `out`, to its end. */
GPtrArray *cf_test_record_line (const gchar *line);

/* @actual has a frame for each of @originals, negated @times. */
void cf_test_assert_negated (const GPtrArray *actual, const GPtrArray *originals, guint times);

/* The sum of a field of `stats` over all our elements in @bin. */
guint64 cf_test_total (GstElement *bin, const gchar *field);
