#include "daemon/store/chores.h"

#include "protocol/common.h"

static void enqueue(akin_chores *chores, akin_chore *chore) {
    chore->next = NULL;
    *(chores->first ? &chores->last->next : &chores->first) = chore;
    chores->last = chore;
}

void akin_chores_add(akin_chores *chores, akin_chore *chore, bool (*step)(akin_chore *chore)) {
    chore->step = step;
    enqueue(chores, chore);
    chores->wake(chores->context);
}

void akin_chores_run(akin_chores *chores) {
    for (double end = akin_now() + AKIN_TURN_SECONDS; chores->first && akin_now() < end;) {
        akin_chore *chore = chores->first;
        chores->first = chore->next;
        if (chore->step(chore))
            enqueue(chores, chore);
    }
    if (chores->first)
        chores->wake(chores->context);
}
