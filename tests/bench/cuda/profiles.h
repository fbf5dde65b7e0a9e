#pragma once

#include "akin.h"

/* Prints where the time of pairs, hopfield, fuse and dedupe goes, kernel by kernel. */
akin_status print_profiles(akin_client *own, akin_error *err);
