#include "files/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console.h"
#include "stop.h"

/* A terminal sends SIGINT to both processes, and a second one would end the worker at once. */
#define STOP_SIGNAL SIGUSR1
#define POLL_MILLISECONDS 100

gpointer
worker_share (gsize size)
{
  gpointer memory = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

  if (memory == MAP_FAILED)
    g_error ("Cannot allocate %zu bytes: %s", size, g_strerror (errno));
  return memory;
}

static void
on_stop_signal (int number)
{
  stop_request ();
}

int
worker_run (int (*work) (gpointer data), gpointer data)
{
  pid_t parent = getpid ();
  int ends[2], status = 0;

  sigaction (STOP_SIGNAL,
      &(struct sigaction){ .sa_handler = on_stop_signal, .sa_flags = SA_RESTART }, NULL);
  /* Whoever started the program may have left it ignored, which hides a child's status. */
  signal (SIGCHLD, SIG_DFL);

  pid_t worker = pipe2 (ends, O_CLOEXEC) == 0 ? fork () : -1;

  if (worker < 0) {
    console_warn ("Cannot start a process: %s", g_strerror (errno));
    return W_EXITCODE (EXIT_FAILURE, 0);
  }
  if (worker == 0) {
    prctl (PR_SET_PDEATHSIG, SIGKILL);
    exit (getppid () == parent ? work (data) : EXIT_FAILURE);
  }

  /* The pipe closes when the worker ends. */
  close (ends[1]);
  while (poll (&(struct pollfd){ ends[0], POLLIN }, 1, POLL_MILLISECONDS) <= 0) {
    if (stop_is_requested ())
      kill (worker, STOP_SIGNAL);
  }
  close (ends[0]);
  waitpid (worker, &status, 0);
  return status;
}
