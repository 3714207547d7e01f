/* The channels of one recorder share a login, and must not all get it wrong at once, since that
 * locks the address out. Until it has been accepted, only two at a time try it. */
#pragma once

#include "address.h"

/* Fails as a refused login if two have just been refused. Otherwise login_end() must follow. */
gboolean login_begin (const Address *address, GError **error);

/* With the error of connecting, if any. */
void login_end (const Address *address, const GError *error);
