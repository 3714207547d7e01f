/* The device interface: memory, streams, events, copies and operations. */
#pragma once

#include "runtime/operation.h"

#include <stdint.h>

G_BEGIN_DECLS

#define CF_ERROR (cf_error_quark ())
GQuark cf_error_quark (void);

typedef enum {
  CF_ERROR_UNAVAILABLE, /* there is no device to use */
  CF_ERROR_MEMORY,
  CF_ERROR_FAULT, /* the device failed at its work */
  CF_ERROR_INPUT,
} CfError;

typedef struct CfDevice CfDevice;
typedef struct CfEvent CfEvent;

typedef enum {
  CF_MEMORY_PINNED, /* on the host; kernels can address it too */
  CF_MEMORY_DEVICE,
  CF_MEMORY_KINDS,
} CfMemoryKind;

typedef enum {
  CF_EVENT_QUICK,
  CF_EVENT_TIMED,
  CF_EVENT_KINDS,
} CfEventKind;

typedef enum {
  CF_WAIT_SPINNING, /* ends the sooner, and takes a core */
  CF_WAIT_NAPPING,
} CfWaitKind;

typedef struct {
  uint8_t *to;
  const uint8_t *from;
  gsize to_stride, from_stride;
  gsize row_bytes, rows;
} CfCopy;

/* Any thread may call these. Work on a stream runs in order, at some later time. */
typedef struct {
  void (*destroy) (CfDevice *device);

  /* The memory is zeroed. */
  gpointer (*alloc) (CfDevice *device, CfMemoryKind kind, gsize size, GError **error);
  void (*free) (CfDevice *device, CfMemoryKind kind, gpointer data);
  /* Device memory for later work on @stream, zeroed. @old is freed after the earlier work, and also
   * if this fails. Neither waits. */
  gpointer (*replace) (
      CfDevice *device, CfStream *stream, gpointer old, gsize size, GError **error);
  gboolean (*pin) (CfDevice *device, gpointer data, gsize size, GError **error);
  void (*unpin) (CfDevice *device, gpointer data);
  /* Whether operations can address @data. The CPU has none. */
  gboolean (*reaches) (CfDevice *device, gconstpointer data);

  CfStream *(*new_stream) (CfDevice *device, GError **error);
  /* Waits for the stream's work. */
  void (*free_stream) (CfDevice *device, CfStream *stream);
  gboolean (*finish) (CfDevice *device, CfStream *stream, GError **error);
  gboolean (*copy) (CfDevice *device, CfStream *stream, const CfCopy *copy, GError **error);
  gboolean (*run) (CfDevice *device, CfStream *stream, const CfOperation *operation,
      const void *job, CfWorkers *workers, GError **error);

  CfEvent *(*new_event) (CfDevice *device, CfEventKind kind, GError **error);
  void (*free_event) (CfDevice *device, CfEvent *event);
  gboolean (*record) (CfDevice *device, CfEvent *event, CfStream *stream, GError **error);
  /* Makes later work on @stream wait for @event. */
  gboolean (*order) (CfDevice *device, CfEvent *event, CfStream *stream, GError **error);
  gboolean (*wait) (CfDevice *device, CfEvent *event, CfWaitKind kind, GError **error);
  gboolean (*elapsed) (CfDevice *device, CfEvent *from, CfEvent *to, guint64 *ns, GError **error);
} CfDeviceOps;

typedef struct {
  guint64 bytes[CF_MEMORY_KINDS];
  guint64 allocations;
} CfDeviceUsage;

struct CfDevice {
  const CfDeviceOps *ops;
  gchar *name;
  int id;             /* the CUDA device number; -1 for the CPU */
  gboolean is_remote; /* it has memory of its own, across a bus */
  gpointer owner;     /* what keeps an adopted context alive, or NULL */
  CfStream *service;  /* for work that a thread waits for at once */

  /*< private >*/
  int references;
  gpointer key;
  GMutex lock;
  CfDeviceUsage usage;
  GPtrArray *spare_events[CF_EVENT_KINDS];
  GQueue spare_blocks;
  int blocks_in_use, block_users;
};

CfDevice *cf_cpu_device_new (void);

/* One device stands for each CUDA context, shared by all who open it. The first function uses
 * the GPU's primary context. The second takes @owner, unless that is NULL, and releases it when
 * done with @context. */
CfDevice *cf_cuda_device_open (int id, GError **error);
CfDevice *cf_cuda_device_adopt (
    gpointer context, gpointer owner, GDestroyNotify release_owner, GError **error);

CfDevice *cf_device_ref (CfDevice *device);
void cf_device_unref (CfDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfDevice, cf_device_unref)

gpointer cf_device_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error);
void cf_device_free (CfDevice *device, CfMemoryKind kind, gpointer data, gsize size);
gpointer cf_device_replace (
    CfDevice *device, CfStream *stream, gpointer old, gsize old_size, gsize size, GError **error);
CfDeviceUsage cf_device_usage (CfDevice *device);

/* Frame memory is pinned only within a limit for the whole process. */
gboolean cf_pinned_budget_take (gsize size);
void cf_pinned_budget_return (gsize size);

/* For implementations. cf_device_share() returns the device that lives under @key, or else the
 * one that @create makes. */
void cf_device_init (CfDevice *device, const CfDeviceOps *ops, const gchar *name, int id);
CfDevice *cf_device_share (gpointer key, CfDevice *(*create) (gpointer data, GError **error),
    gpointer data, GError **error);

G_END_DECLS
