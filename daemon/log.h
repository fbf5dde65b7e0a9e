/* The log: a line for each event, on standard error. Any thread may write to it. */
#pragma once

typedef enum { AKIN_LOG_ERROR, AKIN_LOG_WARNING, AKIN_LOG_INFO } akin_log_level;

/* Before any thread starts. */
void akin_log_set_level(akin_log_level level);

__attribute__((format(printf, 2, 3))) void akin_log(akin_log_level level, const char *format, ...);
