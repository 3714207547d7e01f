/* Everything that a benchmark needs. Times are medians, in microseconds a frame, and take about
 * 0.15 s each to measure. Whatever goes wrong aborts the program. */
#pragma once

#include "image/frame.h"
#include "runtime/device.h"
#include "support/picture.h"

/* Starts GStreamer with our elements, `benchsrc` and `benchsink`. */
void bench_init (int argc, char **argv);
/* Without a GPU, says once that rows are skipped, or aborts if CF_REQUIRE_GPU is set. */
gboolean bench_has_gpu (void);
/* Arguments choose the rows that they are part of, and those after a "-" leave them out. */
gboolean bench_wants (const gchar *name);

/* Prints `| name | time | peer | its time | ratio | target | ok or MISS |`. @target is the highest
 * ratio of @time to @peer_time that is good enough, or 0 for none. @peer may be NULL. */
void bench_report (
    const gchar *name, double time, const gchar *peer, double peer_time, double target);
/* The same for a target that is a time. */
void bench_report_budget (const gchar *name, double time, double budget);

void bench_sort (double *values, guint count);

/* Operations of the engine. */

/* More than a GPU's cache holds. */
#define BENCH_FRAMES 16

typedef struct {
  CfDevice *device;
  CfStream *stream;
  CfWorkers *workers;
  /*< private >*/
  GArray *allocations;
} Bench;

/* Queues the work for frame @index, which is below BENCH_FRAMES. */
typedef void (*BenchFunc) (Bench *bench, int index, gpointer data);

Bench *bench_new_gpu (void);
Bench *bench_new_cpu (guint threads);
void bench_free (Bench *bench);

/* Zeroed memory, which lives as long as @bench. */
gpointer bench_alloc (Bench *bench, CfMemoryKind kind, gsize size);
/* Device memory that holds a copy of @data. */
gpointer bench_upload (Bench *bench, gconstpointer data, gsize size);
/* Frames on the device. @content has the default layout of @info; NULL gives noise. */
void bench_frames (
    Bench *bench, const GstVideoInfo *info, GstBuffer *content, CfFrame frames[BENCH_FRAMES]);

void bench_run (Bench *bench, const CfOperation *operation, const void *job);
/* Measured with events on the stream. */
double bench_time (Bench *bench, BenchFunc func, gpointer data);
/* @jobs is an array of BENCH_FRAMES. */
double bench_time_jobs (Bench *bench, const CfOperation *operation, const void *jobs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Bench, bench_free)

/* What the hardware allows for a frame of @size bytes. Each is measured once. */

typedef enum {
  BENCH_LIMIT_ONE_WAY,    /* up the bus, from pinned memory */
  BENCH_LIMIT_OVERLAPPED, /* up, a trivial kernel and down, on four streams */
  BENCH_LIMIT_SERIAL,     /* the same, one frame at a time */
  BENCH_LIMIT_PAGEABLE,   /* the same, from pageable memory */
  BENCH_LIMIT_IN_PLACE,   /* a kernel that reads and writes each byte */
  BENCH_LIMIT_DEVICE_COPY,
  BENCH_N_LIMITS,
} BenchLimit;

double bench_limit (BenchLimit limit, gsize size);
/* The same as BENCH_LIMIT_OVERLAPPED, for a result of another size. */
double bench_overlapped_copies (gsize up, gsize down);
/* The overlapped round trip, of four frames of each camera in turn: more than the CPU caches. */
double bench_overlapped_cameras (gsize size, int cameras);
const gchar *bench_limit_name (BenchLimit limit);
void bench_report_limit (
    const gchar *name, double time, BenchLimit limit, gsize size, double target);

/* Pipelines, such as "benchsrc ! video/x-raw,format=NV12,width=1920,height=1080 ! cudacolor
 * backend=cuda saturation=0 ! queue ! benchsink".
 *
 * `benchsrc` pushes buffers that it filled once, with noise or with its `content`, a GstBuffer in
 * the default layout; caps that are not video need one. An element that works in place sees its
 * own earlier output. Under CUDAMemory caps it pushes that.
 * Otherwise its `memory` is one of:
 *   pool      from downstream's pool, and mapped for writing as any source would (the default)
 *   recycled  from a pool of its own, in system memory
 *   once      system memory in a new GstMemory each time
 *
 * `benchsink` maps each frame in system memory, and waits for CUDAMemory before it reads the
 * clock. With several sinks, the frames of all count together. */

GstElement *bench_parse (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
void bench_set_content (GstElement *pipeline, const gchar *source_name, GstBuffer *content);
/* Takes @pipeline. */
double bench_time_pipeline (GstElement *pipeline);
#define bench_pipeline(...) bench_time_pipeline (bench_parse (__VA_ARGS__))
/* "video/x-raw,format=...", for a launch line. The string is never freed. */
const gchar *bench_caps (const GstVideoInfo *info, gboolean cuda_memory);
/* Whether this build and this GStreamer can run pipelines on CUDAMemory. */
gboolean bench_has_cuda_memory (void);

/* FFmpeg's scaler, as a peer. It is opened at run time, so that the build does not need it. */

enum {
  BENCH_SWS_BICUBIC = 0x4,
  BENCH_SWS_POINT = 0x10,
  BENCH_SWS_LANCZOS = 0x200
};

/* On as few frames as a pipeline uses, so that the cache serves both alike. @from and @to are
 * FFmpeg's names of the formats. It gives BT.709's matrix, and converts no primaries. Returns
 * G_MAXDOUBLE if it is not installed. */
double bench_time_swscale (const GstVideoInfo *input, const gchar *from, const GstVideoInfo *output,
    const gchar *to, int flags);

/* NVIDIA's NPP, as a peer. It is opened at run time, so that the build does not need it. */

typedef struct {
  int width, height;
} NppiSize;

typedef struct {
  int x, y, width, height;
} NppiRect;

typedef struct {
  CfStream *stream;
  int device, multiprocessors, threads_per_multiprocessor, threads_per_block;
  size_t shared_memory_per_block;
  int capability_major, capability_minor;
  unsigned stream_flags;
  int reserved;
} NppStreamContext;

/* Such as ("nppig", "nppiRotate_8u_C4R_Ctx"). Says so and returns NULL if it is not installed. */
gpointer bench_npp_function (const gchar *library, const gchar *name);
/* For calls from a BenchFunc. */
NppStreamContext bench_npp_context (Bench *bench);
