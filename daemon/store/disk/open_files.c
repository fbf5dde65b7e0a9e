#include "daemon/store/disk/open_files.h"

#include "daemon/util/host.h"

#include <stdio.h>

/* Emptying a log takes two syncs, so it is delayed by this long for deletions to share them. */
#define ERASE_AFTER_SECONDS 0.5

/* With one file for so many descriptors, files take at most half of those that connections
 * leave. */
enum { DESCRIPTOR_LIMIT_PER_FILE = 32 };

/* The memory of a file that is being written: SQLite's buffers and a batch of rows. */
#define BYTES_PER_FILE (3 * AKIN_MIB / 2)
enum { MIN_OPEN_FILES = 4 }; /* So that no disk thread is idle, however little memory there is. */

static void dispatch(akin_open_files *all);

static size_t usable_slots(const akin_open_files *all) {
    return akin_max(1, akin_min(all->limit, akin_descriptor_limit() / DESCRIPTOR_LIMIT_PER_FILE));
}

static akin_file_slot *slot_of(akin_open_files *all, const void *owner) {
    for (akin_file_slot *slot = all->slots; slot < all->slots + AKIN_MAX_OPEN_FILES; slot++)
        if (slot->owner == owner)
            return slot;
    return NULL;
}

/* Returns a free slot, or else the one that has been idle longest, or NULL if all are busy. */
static akin_file_slot *choose_slot(akin_open_files *all) {
    akin_file_slot *best = NULL, *end = all->slots + usable_slots(all);
    for (akin_file_slot *slot = all->slots; slot < end; slot++)
        if (!slot->claim && !slot->has_task && (!best || slot->last_used < best->last_used))
            best = slot;
    return best;
}

static void vacate(akin_file_slot *slot) {
    slot->owner = NULL;
    slot->last_used = slot->erase_at = 0;
}

static void submit(akin_file_slot *slot, akin_status (*run)(akin_task *task, akin_error *err),
                   void (*done)(akin_task *task)) {
    slot->has_task = true;
    slot->task_file = slot->file;
    slot->erase_at = 0;
    akin_workers_submit(slot->all->disk, slot->name, &slot->task, run, done);
}

static void grant(akin_file_slot *slot) {
    snprintf(slot->name, sizeof slot->name, "%s", slot->claim->name);
    slot->claim->waits = false;
    slot->claim->granted(slot->claim);
}

static akin_status suspend_file(akin_task *task, akin_error *err) {
    (void)err;
    akin_file_suspend(AKIN_CONTAINER(task, akin_file_slot, task)->task_file);
    return AKIN_OK;
}

static void file_suspended(akin_task *task) {
    akin_file_slot *slot = AKIN_CONTAINER(task, akin_file_slot, task);
    slot->has_task = false;
    if (slot->claim)
        grant(slot);
    else
        dispatch(slot->all);
}

static void erase_soon(akin_file_slot *slot) {
    if (slot->owner && slot->erase_at == 0)
        slot->erase_at = akin_now() + ERASE_AFTER_SECONDS;
}

static akin_status empty_log(akin_task *task, akin_error *err) {
    return akin_file_empty_log(AKIN_CONTAINER(task, akin_file_slot, task)->task_file, err);
}

static void log_emptied(akin_task *task) {
    akin_file_slot *slot = AKIN_CONTAINER(task, akin_file_slot, task);
    slot->has_task = false;
    if (task->error.status != AKIN_OK)
        erase_soon(slot);
    dispatch(slot->all);
}

static void serve_claims(akin_open_files *all) {
    for (akin_file_slot *slot; !TAILQ_EMPTY(&all->queue) && (slot = choose_slot(all));) {
        bool is_taken = slot->owner != NULL;
        slot->all = all;
        slot->claim = TAILQ_FIRST(&all->queue);
        slot->owner = slot->claim->owner;
        TAILQ_REMOVE(&all->queue, slot->claim, link);
        all->claims++;
        if (is_taken)
            submit(slot, suspend_file, file_suspended);
        else
            grant(slot);
    }
}

/* Empties the logs that are due. A claimed file is in a transaction, so it waits for the claim's
 * end. */
static void start_erasures(akin_open_files *all) {
    double now = akin_now(), next = 0;
    for (akin_file_slot *slot = all->slots; slot < all->slots + AKIN_MAX_OPEN_FILES; slot++) {
        if (slot->erase_at == 0 || slot->claim || slot->has_task)
            continue;
        if (slot->erase_at <= now)
            submit(slot, empty_log, log_emptied);
        else if (next == 0 || slot->erase_at < next)
            next = slot->erase_at;
    }
    if (next != all->next_erasure)
        akin_workers_wake_at(all->disk, next);
    all->next_erasure = next;
}

static void dispatch(akin_open_files *all) {
    serve_claims(all);
    start_erasures(all);
}

void akin_open_files_init(akin_open_files *all, akin_workers *disk, size_t attribute_bytes) {
    size_t affordable = akin_max(MIN_OPEN_FILES, attribute_bytes / 10 / BYTES_PER_FILE);
    *all = (akin_open_files){.disk = disk, .limit = akin_min(affordable, AKIN_MAX_OPEN_FILES)};
    TAILQ_INIT(&all->queue);
}

void akin_open_files_claim(akin_open_files *all, akin_file_claim *claim) {
    akin_file_slot *own = slot_of(all, claim->owner);
    if (own) {
        own->claim = claim;
        all->claims++;
        claim->granted(claim);
        return;
    }
    claim->waits = true;
    TAILQ_INSERT_TAIL(&all->queue, claim, link);
    serve_claims(all);
}

void akin_open_files_withdraw(akin_open_files *all, akin_file_claim *claim) {
    claim->waits = false;
    if (slot_of(all, claim->owner)) /* It waits for the slot's last file to be closed. */
        akin_open_files_release(all, claim->owner, NULL, false);
    else
        TAILQ_REMOVE(&all->queue, claim, link);
}

void akin_open_files_release(akin_open_files *all, const void *owner, akin_file *file,
                             bool has_deleted_rows) {
    akin_file_slot *slot = slot_of(all, owner);
    all->claims--;
    slot->claim = NULL;
    slot->file = file;
    slot->last_used = akin_now();
    if (!file)
        vacate(slot);
    if (has_deleted_rows)
        erase_soon(slot);
    dispatch(all);
}

void akin_open_files_forget(akin_open_files *all, const void *owner) {
    akin_file_slot *slot = slot_of(all, owner);
    if (slot && !slot->claim)
        vacate(slot);
}

void akin_open_files_serve(akin_open_files *all) {
    if (all->next_erasure != 0 && all->next_erasure <= akin_now())
        start_erasures(all);
}
