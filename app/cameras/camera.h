/* Watches the cameras of the command line, each on a thread of its own, until it is stopped. */
#pragma once

/* Returns the exit status. */
int cameras_watch (void);
