/* Long work that belongs to the loop's thread, such as filtering or applying a large write. Chores
 * take turns in small steps, and the loop looks at its sockets in between. */
#pragma once

#include <stdbool.h>

#define AKIN_TURN_SECONDS 0.00025

typedef struct akin_chore {
    bool (*step)(struct akin_chore *chore);
    struct akin_chore *next;
} akin_chore;

typedef struct {
    akin_chore *first, *last;
    void (*wake)(void *context); /* Asks for a call of akin_chores_run. */
    void *context;
} akin_chores;

/* `step` returns whether there is more to do. One that returns false may have freed its chore, or
 * added it anew. */
void akin_chores_add(akin_chores *chores, akin_chore *chore, bool (*step)(akin_chore *chore));
void akin_chores_run(akin_chores *chores);
