/* Built as libcuda.so.1: as much of a driver for CUDA 11.4 as the runtime sees before it gives up.
 */

int
cuInit (unsigned flags)
{
  return 0;
}

int
cuDriverGetVersion (int *version)
{
  *version = 11040;
  return 0;
}
