/* Converts a frame to any other format and colour space of the same size. */
#pragma once

#include "image/frame.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

/* The frames share no memory. @src says whether both are interlaced. */
typedef struct {
  CfFrame src, dst;
  bool
      is_precise; /* for a result that is rounded again: no 8-bit sample is over half a level off */
} CfConvertJob;

extern const CfOperation cf_convert_operation;

CfConvertJob cf_convert_job (const CfFrame *src, const CfFrame *dst);

/* False if a frame's planes mean the same in both. Formats that differ only in the order of their
 * planes, such as I420 and YV12, have one description. */
bool cf_format_needs_converting (const CfFormat *from, const CfFormat *to);

G_END_DECLS
