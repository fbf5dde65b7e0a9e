#include "daemon/backends/backend.h"

#include "protocol/common.h"

#include <stdarg.h>
#include <stdio.h>

void akin_facts_add(akin_facts *facts, const char *name, const char *format, ...) {
    if (facts->count == AKIN_COUNT(facts->items))
        return;
    akin_fact *fact = &facts->items[facts->count++];
    fact->name = name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fact->text, sizeof fact->text, format, arguments);
    va_end(arguments);
}
