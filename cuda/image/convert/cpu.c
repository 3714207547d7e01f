#include "image/convert/pixel.h"

static void
convert_rows (const void *data, int begin, int end, int worker)
{
  const CfConvertPass *pass = data;

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < pass->dst.width; x++)
      cf_convert_at (pass, x, y);
  }
}

void
cf_convert_run_cpu (const void *data, CfWorkers *workers)
{
  CfConvertPass passes[2];
  int count = cf_convert_plan (data, passes);

  for (int i = 0; i < count; i++)
    cf_workers_run (workers, passes[i].dst.height, 16, convert_rows, &passes[i]);
}
