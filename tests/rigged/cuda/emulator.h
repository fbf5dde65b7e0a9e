/* The fake driver, made to give real answers: each launch runs the CPU's kernel, and a graph
 * replays what was captured. */
#pragma once

#include "tests/cuda/fake_driver.h"

akin_driver emulated_driver(void);
