/* Generated foggy scenes, and ways to send them through cudadehaze and measure what comes out. */
#pragma once

#include "support/support.h"

#include <math.h>

/* In shares of a picture's width and height. */
typedef struct {
  double left, top, right, bottom;
} FogArea;

#define FOG_EVERYWHERE ((FogArea){ 0, 0, 1, 1 })

/* A town under an open sky, the same at every size: a street, near houses and distant towers. */
#define FOG_SKY ((FogArea){ 0.02, 0.02, 0.98, 0.2 })
#define FOG_TOWERS ((FogArea){ 0.02, 0.4, 0.98, 0.52 })
#define FOG_TOWERS_TOP 0.3

typedef struct {
  double density; /* 0 is clear, and 1 hides five sixths of the towers */
  double airlight[3];
  double light; /* a factor on everything */
  double noise; /* its standard deviation */
  guint32 seed; /* of the noise */
  gboolean upside_down;
  FogArea box; /* painted over the scene, unless it is empty */
  double box_level;
} FogScene;

#define FOG_SCENE ((FogScene){ .density = 1, .airlight = { 0.76, 0.78, 0.81 }, .light = 1 })

Picture *fog_picture (const GstVideoInfo *info, FogScene scene);
/* Fills an area of an 8-bit RGB picture with gray. */
void fog_paint (Picture *picture, FogArea area, double level);

typedef struct {
  guint32 airlight;
  double rgb[3]; /* the same in 8-bit levels */
  double haze, confidence;
} FogReport;

/* The fields of the next "cudadehaze" message, for which it waits. */
FogReport fog_next_report (GstHarness *harness);
/* Sends one picture through a new element with @properties. @report may be NULL. */
Picture *fog_dehaze (const Picture *picture, const gchar *properties, FogReport *report);

/* These are in 8-bit levels. Luma has BT.709's weights. */
double fog_luma (const Picture *picture, int x, int y);
double fog_mean (const Picture *picture, FogArea area);
double fog_deviation (const Picture *picture, FogArea area);
/* The mean difference of red, green and blue, between pictures of one size. */
double fog_distance (const Picture *a, const Picture *b, FogArea area);

#define FOG_FOR_PIXELS(picture, area) \
  for (int y = (int) ((area).top * (picture)->height[0]); \
       y < (int) ((area).bottom * (picture)->height[0]); y++) \
    for (int x = (int) ((area).left * (picture)->width[0]); \
         x < (int) ((area).right * (picture)->width[0]); x++)

#define fog_assert_between(value, low, high) \
  G_STMT_START \
  { \
    double value_ = (value); \
    GST_INFO ("%s is %g", #value, value_); \
    fail_unless (value_ >= (low) && value_ <= (high), "%s is %g, outside %g to %g", #value, \
        value_, (double) (low), (double) (high)); \
  } \
  G_STMT_END
