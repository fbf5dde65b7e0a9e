/* protocol/ is what the daemon and its clients must agree on, and this is its main header: the
 * table of requests.
 *
 * A frame (frame.h) is a header and one msgpack map. writer.h builds frames, reader.h takes single
 * values from parsed ones, tensor.h knows the map that stands for a tensor, and error.h has the
 * error codes. An akin_op is one row of the table: a request's name, a line of help, and its keys.
 * An akin_key (keys.h) has a type, limits, a default and a line of help, and names the member of
 * akin_arguments that receives its value. The daemon checks every request against its row before a
 * handler sees it. The tables of docs/protocol.md are generated from the rows, and the Python
 * client is tested against them.
 *
 * address.h says where the socket is, and folder.h what a data folder looks like from outside.
 * Nothing here has state or does I/O on a socket, so any thread may call it. It depends only on
 * msgpack-c and include/akin_types.h.
 *
 * All requests share one struct of arguments, since a key means the same wherever it appears, and
 * code such as that for filters can then serve every request. A schema file with a code generator
 * was turned down: it would add a step to the build, and give the compiler less to check. */
#pragma once

#include "protocol/query_options.h"

#define AKIN_DEFAULT_METRIC AKIN_COSINE
#define AKIN_DEFAULT_TYPE AKIN_F32

enum { AKIN_MAX_CHOSEN_ATTRIBUTES = 1024, AKIN_MAX_PROFILE_RUNS = 1000 };

/* The values of a request's keys, or of a map inside it, with defaults for those that are absent.
 * The pointers lead into the parsed frame, and are NULL for absent keys. */
typedef struct {
    uint64_t id, timeout_ms;
    char op[32], name[129], to[129], model[129], kernel[49];

    /* What a collection is made with. */
    const msgpack_object *create, *field_specs;
    uint64_t dim;
    akin_metric metric;
    akin_type type;
    bool ephemeral, host_rows;

    /* Which rows are meant, and what the reply has of them. */
    const msgpack_object *ids, *where, *only, *exclude, *filters, *filter_ids, *pairs;
    akin_chosen_names wanted_attributes, wanted_fields;
    bool wants_vectors, column_ids, skip_unknown, descending, lists_attributes;
    msgpack_object_str by; /* The path that rows are ordered or counted by. */
    uint64_t row_offset, limit;

    /* Vectors, or what makes them. */
    const msgpack_object *vectors, *fields, *field, *weights, *gate, *experts;
    const msgpack_object *chain, *inputs, *params;

    /* Writes. */
    uint64_t write;
    const msgpack_object *attributes, *set;
    bool replace, swap, insert_only;

    /* Shared buffers, the reply's included. */
    const msgpack_object *reply_buffer, *data;
    uint64_t buffer, offset, size;

    /* The options of single requests. */
    akin_query_options query;
    akin_optional_number beta, tolerance;
    uint64_t log_size, count_size, serial;
    uint64_t steps, attention, profile, protocol, request;
    bool clusters, drop_list, dry, serials;
} akin_arguments;

typedef struct {
    const char *name;
    const akin_key *keys;
    bool writes; /* A client that may only read is refused. */
    bool takes_descriptor;
    const char *help;
} akin_op;

/* X(GET, get) declares AKIN_OP_GET, which the daemon answers with akin_get_handler. `hello` and
 * `status` list the ops in this order. Lookup is linear, so the busiest come first. */
// clang-format off
#define AKIN_REQUESTS(X)                                                                          \
    X(SEARCH, search) X(GET, get) X(COUNT, count) X(EXPORT, export) X(ADD, add) X(UPDATE, update) \
    X(DELETE, delete) X(BEGIN, begin) X(APPEND, add) X(COMMIT, commit) X(ABORT, abort)            \
    X(CREATE, create) X(INFO, info) X(LIST, list) X(DROP, drop) X(ATTACH, attach)                 \
    X(DETACH, detach) X(STATUS, status) X(HELLO, hello) X(CANCEL, cancel) X(METRICS, status)      \
    X(PAIRS, pairs) X(GRAPH, graph) X(DEDUPE, dedupe) X(MATRIX, matrix) X(HOPFIELD, hopfield)     \
    X(FUSE, fuse) X(ADD_MODEL, add_model) X(LIST_MODELS, list) X(DROP_MODEL, drop) X(RUN, run)    \
    X(KERNELS, kernels) X(TUNE, tune) X(ALLOCATE, allocate) X(FILL, fill)                         \
    X(ACCEPT_LOSS, accept_loss) X(BACKUP, backup) X(COUNT_BY, count_by) \
    X(RENAME, rename) X(RESTORE, restore)
// clang-format on

#define AKIN_OP_CONSTANT(OP, handler) AKIN_OP_##OP,
typedef enum { AKIN_REQUESTS(AKIN_OP_CONSTANT) AKIN_OPS } akin_op_code;

extern const akin_op akin_ops[AKIN_OPS];
extern const akin_key akin_common_keys[];
/* The keys of an item of "filters", of the "fields" of a new collection, and of a "chain". */
extern const akin_key akin_filter_keys[], akin_field_keys[], akin_step_keys[];

static inline akin_op_code akin_code_of(const akin_op *op) {
    return (akin_op_code)(op - akin_ops);
}

akin_status akin_find_op(const msgpack_object *body, const akin_op **out, akin_error *err);
