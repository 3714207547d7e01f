#include "cameras/logins.h"

#include "cameras/network.h"

#define MOST_TRIES 2
/* A channel that hangs must not hold up the others. */
#define LONGEST_WAIT (3 * G_TIME_SPAN_SECOND)
#define REFUSAL_MEMORY G_TIME_SPAN_MINUTE

typedef struct {
  gboolean is_accepted;
  int trying, refusals;
  gint64 last_refusal;
} Login;

static GMutex lock;
static GCond ended;
static GHashTable *logins;

static Login *
find_login (const char *key)
{
  if (!logins)
    logins = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  if (!g_hash_table_contains (logins, key))
    g_hash_table_insert (logins, g_strdup (key), g_new0 (Login, 1));
  return g_hash_table_lookup (logins, key);
}

gboolean
login_begin (const Address *address, GError **error)
{
  if (!address->login)
    return TRUE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  Login *login = find_login (address->login);
  gint64 now = g_get_monotonic_time ();

  if (now - login->last_refusal > REFUSAL_MEMORY)
    login->refusals = 0;
  while (!login->is_accepted && login->refusals < MOST_TRIES &&
      login->trying + login->refusals >= MOST_TRIES &&
      g_cond_wait_until (&ended, &lock, now + LONGEST_WAIT))
    continue;
  if (!login->is_accepted && login->refusals >= MOST_TRIES) {
    g_set_error (error, LOGIN_ERROR, 0, "The login was refused for other cameras of its host");
    return FALSE;
  }
  login->trying++;
  return TRUE;
}

void
login_end (const Address *address, const GError *error)
{
  if (!address->login)
    return;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  Login *login = find_login (address->login);

  login->trying--;
  login->is_accepted |= !error;
  if (error && error->domain == LOGIN_ERROR) {
    login->refusals++;
    login->last_refusal = g_get_monotonic_time ();
  }
  g_cond_broadcast (&ended);
}
