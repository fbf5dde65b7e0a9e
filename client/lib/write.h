/* What the rest of the library needs of writes. */
#pragma once

#include "akin.h"

/* Frees the writes still open on a client whose connection has ended. */
void akin__free_writes(akin_client *client);
