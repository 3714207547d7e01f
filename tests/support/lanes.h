/* Forced into a build, this has the code for any width of vectors run on any machine.
 * CF_TEST_LANES is 4, 8 or 16. */
#pragma once

#define CF_BASELINE_ONLY

static int cf_test_lanes = 4;

__attribute__ ((constructor)) static void
cf_test_read_lanes (void)
{
  /* A header of the C library would fix its features before a file has chosen them. */
  extern char *getenv (const char *name);
  const char *text = getenv ("CF_TEST_LANES");

  if (text)
    cf_test_lanes = __builtin_strcmp (text, "16") == 0 ? 16 : text[0] == '8' ? 8 : 4;
}

#define CF_LANES cf_test_lanes
