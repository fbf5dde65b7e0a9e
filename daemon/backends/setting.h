/* One key of the config file, as a row. The daemon has a table of these, and so has each back end.
 * daemon/config.c parses them all. */
#pragma once

#include <stddef.h>

typedef enum {
    AKIN_SETTING_PATH,
    AKIN_SETTING_NAME,
    AKIN_SETTING_CHOICE,  /* One of `choices`, stored as an enum. */
    AKIN_SETTING_CHOICES, /* Any of `choices`, stored as a bit for each. */
    AKIN_SETTING_SWITCH,
    AKIN_SETTING_COUNT,
    AKIN_SETTING_BYTES,
    AKIN_SETTING_ACCOUNTS, /* A list of users and groups. */
} akin_setting_kind;

#define AKIN_ANY_SIZE ((size_t)1 << 50)

typedef struct {
    const char *key, *preset; /* A NULL key ends a table. */
    akin_setting_kind kind;
    size_t offset; /* Of the value, in the struct that the table describes. */
    /* The range of a number. A preset of "auto" is stored as 0, or as SIZE_MAX if 0 is in range. */
    size_t least, most;
    const char *choices; /* Separated by commas, in the order of their enum. */
} akin_setting;
