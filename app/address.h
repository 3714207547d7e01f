/* What the user named as an input. */
#pragma once

#include <glib.h>

typedef enum {
  ADDRESS_PATH,
  ADDRESS_V4L2,
  ADDRESS_NETWORK
} AddressType;

typedef struct {
  AddressType type;
  char *location; /* may hold a password, and so is never printed */
  char *login;    /* the location up to its path, if it has a user; otherwise NULL */
  char *label;    /* for messages */
  char *name;     /* for a folder, a URL's path and a CSV field */
} Address;

Address *address_new (const char *text);
void address_free (Address *address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Address, address_free)

/* Whether it is fit to be a camera's name. */
gboolean address_is_name (const char *text);

/* The last part of the path, or NULL if a URL has none. */
char *address_basename (const Address *address);
