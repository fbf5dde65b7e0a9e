/* Forwards a socket as `ssh -L` and socat do: bytes pass, and descriptors do not. */
#pragma once

/* Returns the path of a new socket that leads to `target`. It is served until the test ends. */
const char *test_forward(const char *target);
