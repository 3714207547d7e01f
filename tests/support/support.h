/* Everything that a test program needs. A suite looks like this:
 *
 *   static Suite *
 *   color_suite (void)
 *   {
 *     Suite *suite = suite_create ("color");
 *     TCase *cases = cf_test_case (suite, "general");
 *
 *     tcase_add_loop_test (cases, matches_the_reference, 0, CF_TEST_N_FORMATS);
 *     return suite;
 *   }
 *
 *   CF_TEST_MAIN (color)
 */
#pragma once

#include "support/buffers.h"
#include "support/faults.h"
#include "support/late-device.h"
#include "support/launch.h"
#include "support/picture.h"
#include "support/suite.h"
