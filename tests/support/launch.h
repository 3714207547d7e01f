/* Elements, harnesses and pipelines from launch lines, with `backend` set on each of our elements
 * that the line leaves at `auto`. Whatever goes wrong fails the test. */
#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

/* One element, such as "cudacolor saturation=0", or a pipeline of several. Not floating. */
GstElement *cf_test_parse (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
/* The child called @name, without a new reference. */
GstElement *cf_test_child (GstElement *bin, const gchar *name);

/* Around one element, or a bin of several. Either is `harness->element`, and has a bus. */
GstHarness *cf_test_harness (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
/* Sets the input caps; call it again to change them. */
void cf_test_harness_set_info (GstHarness *harness, const GstVideoInfo *info);
GstVideoInfo cf_test_harness_output_info (GstHarness *harness);
/* Pushes @buffer, which it takes, and returns the frame that must come out at once. */
GstBuffer *cf_test_harness_process (GstHarness *harness, GstBuffer *buffer);
void cf_test_harness_free (GstHarness *harness);

/* Plays until EOS, and stays in PLAYING, with all other messages still on the bus. */
void cf_test_run_to_eos (GstElement *pipeline);
/* Plays until the error that cf_test_expect_error() describes. */
void cf_test_run_to_error (GstElement *pipeline, const gchar *text);
/* Sets the state to NULL and drops the reference. */
void cf_test_stop (GstElement *pipeline);

/* These read the bus of a pipeline, or of a harness's element, and drop what they pass over. */

/* Waits for an error with @text in its message or details. Ours must post no second one. */
void cf_test_expect_error (GstElement *element, const gchar *text);
void cf_test_expect_no_error (GstElement *element);
/* The next message of @types that has already been posted, or NULL. */
GstMessage *cf_test_pop_message (GstElement *element, GstMessageType types);

/* Fields of `stats`. */
guint64 cf_test_stat (GstElement *element, const gchar *field);
gchar *cf_test_stat_string (GstElement *element, const gchar *field);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, cf_test_harness_free)
