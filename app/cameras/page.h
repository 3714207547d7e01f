/* The page of --http. It has no script, and fetches only our own pictures. */
#pragma once

#include <glib.h>

char *page_write (const GPtrArray *statuses);
