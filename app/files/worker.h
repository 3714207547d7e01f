/* Runs work in a child process, so that its crash is not the program's. */
#pragma once

#include <glib.h>

/* Zeroed memory that workers share with this process, for as long as the program runs. */
gpointer worker_share (gsize size);

/* @work returns the worker's exit status, and this returns its status as waitpid() gives it. A
 * request to stop is passed on. This process must have neither threads nor a GPU. */
int worker_run (int (*work) (gpointer data), gpointer data);
