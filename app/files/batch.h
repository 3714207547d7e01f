/* Dehazes the files, folders and URLs of the command line. */
#pragma once

/* Returns the exit status. It sets up the device and the logo itself, since it forks, and so the
 * process must have neither threads nor a GPU yet. */
int batch_run (void);
