/* Dehazes the files, folders and URLs of the command line. */
#pragma once

/* Returns the exit status. */
int batch_run (void);
