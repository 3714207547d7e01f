#include "image/copy.h"

#include <string.h>

#define BYTES_PER_TASK (256 * 1024)

typedef struct {
  CfPlane to, from;
  int pieces; /* of each row, since joined rows and data that is not video are one long row */
} HostCopy;

typedef struct {
  HostCopy plane[CF_MAX_PLANES];
  int end[CF_MAX_PLANES]; /* pieces are numbered through all planes */
} HostCopies;

CfPlane
cf_frame_get_rows (const CfFrame *frame, int plane, CfRegion region)
{
  CfPlane rows = frame->plane[plane];
  /* Luma comes in the rows that share their chroma, as in a strip or a tile. */
  int shift = frame->format.y_shift, scale = plane == 0 ? 1 << shift : 1;
  int top = (MAX (region.top, 0) >> shift) * scale;
  int bottom = region.bottom >= frame->height
      ? rows.rows
      : MIN (cf_shift_up (MAX (region.bottom, 0), shift) * scale, rows.rows);

  rows.rows = region.planes >> plane & 1 && rows.row_bytes > 0 ? MAX (bottom - top, 0) : 0;
  if (rows.rows > 0)
    rows.data += top * rows.stride;
  return rows;
}

static void
copy_pieces (const void *data, int begin, int end, int worker)
{
  const HostCopies *copies = data;

  for (int i = begin, p = 0; i < end; i++) {
    while (i >= copies->end[p])
      p++;

    const HostCopy *copy = &copies->plane[p];
    int piece = i - (p ? copies->end[p - 1] : 0), row = piece / copy->pieces;
    int left = piece % copy->pieces * BYTES_PER_TASK;
    memcpy (copy->to.data + row * copy->to.stride + left,
        copy->from.data + row * copy->from.stride + left,
        MIN (copy->to.row_bytes - left, BYTES_PER_TASK));
  }
}

/* One run is up to twice as quick as many rows. */
static void
join_rows (CfPlane *to, const CfPlane *from, bool owns_padding)
{
  int rows = MIN (to->rows, from->rows);
  gint64 bytes = (gint64) (rows - 1) * to->stride + to->row_bytes;

  if (rows > 0 && to->stride == from->stride && (owns_padding || to->stride == to->row_bytes) &&
      bytes <= G_MAXINT) {
    to->row_bytes = (int) bytes;
    to->rows = 1;
  }
}

/* For the row of chroma that @to has and @from lacks, the one before it in its field. */
static CfCopy
find_field_row (CfPlane to, CfPlane from)
{
  if (to.rows <= from.rows || from.rows == 0)
    return (CfCopy){ 0 };
  return (CfCopy){ to.data + from.rows * to.stride, from.data + (from.rows - 2) * from.stride,
    .row_bytes = to.row_bytes, .rows = 1 };
}

void
cf_frame_copy_on_host (const CfFrameCopy *frames, CfWorkers *workers)
{
  const CfFrame *to = &frames->to, *from = &frames->from;
  HostCopies copies = { 0 };
  int total = 0, longest = 1;

  for (int p = 0; p < to->format.n_planes; p++) {
    HostCopy *copy = &copies.plane[p];

    copy->to = cf_frame_get_rows (to, p, frames->region);
    copy->from = cf_frame_get_rows (from, p, frames->region);

    CfCopy last = find_field_row (copy->to, copy->from);
    if (last.rows > 0)
      memcpy (last.to, last.from, last.row_bytes);
    join_rows (&copy->to, &copy->from, false);
    copy->pieces = (copy->to.row_bytes - 1) / BYTES_PER_TASK + 1;
    copies.end[p] = total += MIN (copy->to.rows, copy->from.rows) * copy->pieces;
    longest = MAX (longest, copy->to.row_bytes);
  }
  cf_workers_run (workers, total, MAX (BYTES_PER_TASK / longest, 1), copy_pieces, &copies);
}

gboolean
cf_frame_copy_queue (
    const CfFrameCopy *frames, CfDevice *device, CfStream *stream, gsize *moved, GError **error)
{
  const CfFrame *to = &frames->to, *from = &frames->from;

  for (int p = 0; p < to->format.n_planes; p++) {
    CfPlane target = cf_frame_get_rows (to, p, frames->region);
    CfPlane source = cf_frame_get_rows (from, p, frames->region);
    CfCopy last = find_field_row (target, source);

    join_rows (&target, &source, frames->owns_padding);

    CfCopy copy = { target.data, source.data, target.stride, source.stride, target.row_bytes,
      MIN (target.rows, source.rows) };

    if (copy.rows == 0)
      continue;
    if (moved)
      *moved += copy.row_bytes * copy.rows;
    if (!device->ops->copy (device, stream, &copy, error) ||
        (last.rows > 0 && !device->ops->copy (device, stream, &last, error)))
      return FALSE;
  }
  return TRUE;
}
