/* Watches the cameras of the command line and of --cameras until it is stopped, or all have ended.
 * SIGHUP reloads the list and reopens the log. */
#pragma once

/* Returns the exit status. */
int cameras_watch (void);
