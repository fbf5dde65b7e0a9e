/* A table is a collection's vectors in the back end's memory. Which slots hold rows is the store's
 * business, and reaches a search as a mask.
 *
 * A small table has one segment, with room for fewer slots than usual, which grows by moving. Below
 * a tile it has no codes, since they would take more room than the rows. Searches then score every
 * row, until one has so many queries that codes are worth their room.
 *
 * Codes only speed a search up, so they need no snapshot: a table moves to a new basis a few tiles
 * at a time, in place, and each search takes the tiles as it finds them. */
#pragma once

#include "daemon/engine/memory/input.h"
#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/thinned_masks.h"
#include "daemon/engine/schedule/job.h"
#include "protocol/fields.h"

/* What a role's kernels need to find rows, in device memory: the layouts, the segments' addresses
 * and one mask. */
typedef struct {
    char *memory;
    size_t bytes;
    uint64_t serial;  /* The serial number of the mask that it holds, or 0. */
    uint64_t planned; /* What `serial` will be once the role's plan has started. */
} akin_segment_table;

/* A field's principal axes. It has none unless the widths are set. */
typedef struct {
    float *matrix; /* As akin_basis has it. */
    size_t bytes;
    uint32_t widths[AKIN_PREFIXES];
    float tails[AKIN_PREFIXES]; /* The share of the variance that each prefix leaves out. */
} akin_axes;

/* Where the parts of a segment lie. "Device" stands for the back end's memory, on the CPU too. */
typedef enum {
    AKIN_ALL_ON_DEVICE,
    AKIN_ROWS_ON_HOST,
    AKIN_ONLY_CORE_ON_DEVICE, /* Its rows and its far codes are on the host. */
} akin_placement;

/* A prefix that leaves out at most this share of the variance serves most searches. */
#define AKIN_MOST_NEAR_TAIL 0.125

/* What recent passes have shown, for daemon/engine/search/prefix.c. */
typedef struct {
    double sensitivity, hits;
    double queries;                  /* How many those two are means of. */
    double giving_up[AKIN_PREFIXES]; /* The share of the queries that had to go again. */
} akin_pruning;

typedef struct akin_table {
    /* These are fixed, except the layouts' offsets, which only the engine's thread may use. */
    union {
        akin_layout layouts[AKIN_MAX_FIELDS];
        akin_layout layout; /* The first layout, which also has the values that all fields share. */
    };
    uint32_t field_count;
    bool weighted;  /* Its rows may lack fields, and its scores are weighted sums. */
    bool host_rows; /* Its rows go to host memory even while the back end has room. */

    atomic_size_t capacity;                          /* The slots that one segment has room for. */
    atomic_size_t core_bytes, far_bytes, rows_bytes; /* The sizes of one segment's parts. */
    /* How many segments have their rows in host memory, and how many their far codes. */
    atomic_size_t host_row_segments, host_far_segments;
    atomic_bool has_poor_axes; /* Searches have lost much by them since they were fitted. */
    /* A search with a deferred filter has re-scored many copies of one row. Only a mask can be
     * thinned of those, so the store should evaluate the next filter into a mask. */
    atomic_bool wants_mask;

    /* All else belongs to the engine's thread. */
    char **segments;            /* As kernels/common/layout.h lists them. */
    akin_placement *placements; /* [segment_count] */
    size_t segment_count, segment_capacity;
    struct akin_table *next, **link; /* In the memory's list of tables. */
    bool shrinking;                  /* Between the jobs of a trim. */
    size_t used;                     /* No slot from here on has been written. */

    /* There are two bases, each with a centre and axes for every field. */
    float *centres; /* NULL until there is a segment. */
    akin_axes axes[2][AKIN_MAX_FIELDS];
    bool centred;    /* Whether the newer basis has its centre. Until then no row has codes. */
    bool has_next;   /* Whether the next basis has its centre. */
    unsigned newer;  /* Which of the two is the newer. Between moves, the other is the next. */
    size_t moved;    /* Tiles below this use the newer basis; SIZE_MAX between moves. */
    bool just_moved; /* The next search must wait for the general role. */
    bool seldom_reads_far_codes; /* If so, they follow the rows to the host. */

    akin_pruning pruning[2]; /* Of searches for all hits past a threshold, and for the best k. */
    double lost_by_axes;     /* In products of the screen. */
    akin_thinning thinning;
    akin_segment_table segment_tables[AKIN_ROLE_COUNT];
} akin_table;

void akin_table_init(akin_table *table, const akin_field *fields, size_t count, bool weighted);

static inline size_t akin_segment_slots(const akin_layout *layout) {
    return (size_t)1 << layout->segment_shift;
}

/* Returns the capacity that segments should have in a table of so many slots. */
size_t akin_table_capacity_for(const akin_table *table, size_t slots);
/* Sets the capacity, the sizes of the parts and the offsets in the layouts. */
void akin_table_lay_out(akin_table *table, size_t capacity);

/* Returns what one segment takes now. Any thread. */
static inline size_t akin_table_segment_bytes(const akin_table *table) {
    return table->core_bytes + table->far_bytes + table->rows_bytes;
}

static inline bool akin_table_has_room_for_codes(const akin_table *table) {
    return table->capacity >= AKIN_TILE_ROWS;
}

/* Returns the size of a fetched row. A weighted table's rows are laid out as akin_field_offset
 * describes, and others are just their values. */
size_t akin_stored_bytes(const akin_table *table);

/* The code pitches of so many fields from `first` on, added up. */
static inline uint32_t akin_pitch_of(const akin_table *table, size_t first, size_t count) {
    const akin_layout *last = &table->layouts[first + count - 1];
    return last->column_at + last->code_pitch - table->layouts[first].column_at;
}

static inline uint32_t akin_table_pitch(const akin_table *table) {
    return akin_pitch_of(table, 0, table->field_count);
}

/* Whether the slot's codes are in the newer basis. */
static inline bool akin_table_has_moved(const akin_table *table, uint32_t slot) {
    return slot / AKIN_TILE_ROWS < table->moved;
}

float *akin_table_centre(const akin_table *table, size_t field, bool newer);
akin_basis akin_table_basis(const akin_table *table, size_t field, bool newer);
/* Whether any field of the newer basis has axes. */
bool akin_table_has_axes(const akin_table *table);
/* Returns the widest prefix of the newer basis that reads no far codes, or else the narrowest. */
uint32_t akin_table_near_prefix(const akin_table *table);
/* Whether that prefix serves most searches. */
bool akin_table_has_good_near_prefix(const akin_table *table);
void akin_table_drop_axes(akin_table *table, akin_memory *memory, bool newer);
/* Resets all that belongs to the engine's thread, which must hold no memory. */
void akin_table_reset(akin_table *table);

/* Returns the host memory that the table takes, counting at most `segments`. Any thread. */
size_t akin_table_host_bytes(const akin_table *table, size_t segments);
/* Returns how many times longer re-scoring takes, given the rows that lie in host memory. */
size_t akin_table_row_slowness(const akin_table *table, const akin_mask *live,
                               const akin_backend *backend);
/* Returns the extra time to read a byte of far codes, in units of the time for a near byte. */
double akin_table_far_code_penalty(const akin_table *table, const akin_mask *live,
                                   const akin_backend *backend);
