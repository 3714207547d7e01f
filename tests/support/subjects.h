/* Every element, set up in each of the ways that it can treat a frame, for the tests that all
 * must pass. A new element adds its rows to subjects.c. */
#pragma once

#include "support/buffers.h"

typedef enum {
  CF_SUBJECT_TAKES_CLOUDS = 1 << 0, /* its input is not video */
  CF_SUBJECT_ONLY_MEASURES = 1 << 1,
  CF_SUBJECT_COUNTS_LEVELS = 1 << 2, /* its picture depends on how many levels the range has */
} CfSubjectTraits;

typedef struct {
  const gchar *factory, *properties;
  CfSubjectTraits traits;
  const gchar *side_branch; /* feeds the second input, if there is one */
} CfSubject;

/* Those that take video come first. */
extern const CfSubject cf_subjects[];
extern const int cf_n_subjects, cf_n_video_subjects;

/* Not live, and without caps. @more are further properties. */
GstHarness *cf_subject_harness (const CfSubject *subject, const gchar *more);
/* A source of @frames small frames, then @before, the subject and a sink called `out`. */
GstElement *cf_subject_pipeline (
    const CfSubject *subject, int frames, const gchar *before, const gchar *more);
/* The subject within a harness's element or a pipeline, without a new reference. */
GstElement *cf_subject_find (GstElement *container);

/* The properties that may change while it plays, as GParamSpecs. */
GPtrArray *cf_subject_list_settings (GstElement *element);
/* Initialises @value to one that such a property allows and that is no error: often an extreme. */
void cf_subject_pick_setting (GParamSpec *pspec, GRand *rand, GValue *value);

/* A hazy picture that every subject has work to do on. Near seeds give similar ones. */
Picture *cf_subject_scene (const GstVideoInfo *info, guint seed);
/* Small input of the subject's kind: that scene, or a cloud. */
GstCaps *cf_subject_caps (const CfSubject *subject);
GstBuffer *cf_subject_input (const CfSubject *subject, guint seed);
/* A harness that is ready for such input. */
GstHarness *cf_subject_start (const CfSubject *subject, const gchar *more);

/* As a seek to the start would. A thread that pushes meanwhile holds the pad's stream lock. */
void cf_subject_flush (GstHarness *harness);
/* Pushes @input, which it takes, and returns what comes out. */
Picture *cf_subject_process (GstHarness *harness, GstBuffer *input);
/* What an element that has seen nothing else makes of cf_subject_input(). */
Picture *cf_subject_first_result (const CfSubject *subject, guint seed);
