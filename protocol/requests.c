#include "protocol/requests.h"

/* A row begins with its name and one of these, which give its type and its member of
 * akin_arguments. A member of the wrong C type does not compile. */
#define MEMBER(member) (((akin_arguments *)0)->member)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be put in parentheses. */
#define OFFSET(member, c_type) _Generic(MEMBER(member), c_type : offsetof(akin_arguments, member))
#define SCALAR(kind, member) .type = AKIN_KEY_##kind, .offset = OFFSET(member, AKIN_STORED_##kind)
#define OBJECT(kind, member) \
    .type = AKIN_KEY_##kind, .offset = OFFSET(member, const msgpack_object *)
#define TEXT(member) \
    .type = AKIN_KEY_TEXT, .offset = OFFSET(member, char *), .most = sizeof MEMBER(member) - 1

#define KEYS(...) ((const akin_key[]){__VA_ARGS__, {0}})

/* clang-format off */

/* Rows that several requests have. */

#define NAME {"name", TEXT(name), .required = true, .help = "The collection"}
#define MODEL {"model", TEXT(model), .required = true, .help = "The model"}
#define WRITE {"write", SCALAR(INTEGER, write), .required = true, .help = "An open write"}
#define BUFFER {"buffer", SCALAR(INTEGER, buffer), .required = true, .help = "An attached buffer"}
#define OFFSET_IN_BUFFER {"offset", SCALAR(INTEGER, offset), .help = "The first byte; default 0"}
#define FILE_SIZE(key, text) {#key, SCALAR(INTEGER, key), .most = 1000000000000000, .help = (text)}
#define NAME_OR_WRITE \
    {"name", TEXT(name), .one_of = 'w', .help = "The collection, for a write of its own"}, \
    {"write", SCALAR(INTEGER, write), .one_of = 'w', .help = "The open write that this joins"}
#define FILTER_WITH(ID_TYPE) \
    {"where", OBJECT(FILTER, where), .help = "Only rows whose attributes pass"}, \
    {"only", OBJECT(ID_TYPE, only), .help = "Only these rows"}, \
    {"exclude", OBJECT(ID_TYPE, exclude), .help = "Not these rows"}
#define FILTER FILTER_WITH(IDS)
#define ATTRIBUTES(by_default) \
    {"attributes", SCALAR(NAMES, wanted_attributes), .most = AKIN_MAX_CHOSEN_ATTRIBUTES, \
     .preset = (by_default), .help = "The attributes to return, by their keys or paths"}
#define ROW_CONTENTS \
    {"vectors", SCALAR(BOOL, wants_vectors), .preset = true, .help = "Whether to return vectors"}, \
    {"fields", SCALAR(NAMES, wanted_fields), .most = AKIN_MAX_FIELDS, .preset = true, \
     .help = "The fields to return, if the collection has any"}, \
    ATTRIBUTES(true)
#define WEIGHTS \
    {"weights", OBJECT(WEIGHTS, weights), .help = "Each field's weight, from 0 to 1e15; default 1"}
#define FIELD {"field", OBJECT(FIELD, field), .help = "The field, if there are several"}
#define QUERIES {"queries", OBJECT(TENSOR, vectors), .required = true, .help = "The queries"}
#define OTHER_METRIC {"metric", SCALAR(METRIC, metric), .help = "In place of the collection's own"}
#define REPLY_BUFFER \
    {"reply_buffer", OBJECT(MAP, reply_buffer), .keys = reply_buffer_keys, \
     .help = "A range of a shared buffer for the reply's tensors"}
#define CHAIN(...) \
    {"chain", OBJECT(MAPS, chain), .least = 1, .most = AKIN_MAX_CHAIN_STEPS, .unit = "steps", \
     .keys = akin_step_keys, __VA_ARGS__}
#define DIM(...) {"dim", SCALAR(INTEGER, dim), .least = 1, .most = AKIN_MAX_DIM, __VA_ARGS__}
#define SPEC(default_metric, default_type) \
    DIM(.help = "The number of values in a vector"), \
    {"fields", OBJECT(MAPS, field_specs), .least = 1, .most = AKIN_MAX_FIELDS, .unit = "fields", \
     .keys = akin_field_keys, .help = "In place of `dim`, for rows with several vectors"}, \
    {"metric", SCALAR(METRIC, metric), .preset = (default_metric), .help = "How rows are scored"}, \
    {"type", SCALAR(TYPE, type), .preset = (default_type), .help = "How values are stored"}, \
    {"ephemeral", SCALAR(BOOL, ephemeral), .help = "Never stores the collection on disk"}, \
    {"host_rows", SCALAR(BOOL, host_rows), .help = "Keeps the full rows in host memory"}
#define OPENING \
    {"create", OBJECT(MAP, create), .keys = creation_keys, \
     .help = "Makes the collection if it is missing"}, \
    {"replace_where", OBJECT(FILTER, where), .help = "First deletes the rows that pass. The write must add some"}
#define NEW_ROWS \
    {"vectors", OBJECT(TENSOR, vectors), .one_of = 'v', .help = "A vector in each row"}, \
    {"fields", OBJECT(FIELD_TENSORS, fields), .one_of = 'v', .help = "The vectors of each field"}, \
    {"model", TEXT(model), .one_of = 'v', .help = "A model that fuses `inputs` into the vectors"}, \
    CHAIN(.one_of = 'v', .help = "Kernels that make the vectors"), \
    {"inputs", OBJECT(TENSORS, inputs), .goes_with = {"model", "chain"}, \
     .help = "As for `fuse` or `run`"}, \
    {"field", OBJECT(FIELD, field), .goes_with = {"model", "chain"}, \
     .help = "The field that gets the result, if there are several"}, \
    {"ids", OBJECT(IDS, ids), .help = "Their ids. Rows with the same ids are replaced"}, \
    {"insert_only", SCALAR(BOOL, insert_only), \
     .help = "Fails the write with `exists`, rather than replace a row"}, \
    {"attributes", OBJECT(ATTRIBUTES, attributes), .help = "A map or nil for each row"}
#define QUERY_OPTION(key, kind, flag, ...) {#key, SCALAR(kind, query.key), __VA_ARGS__},
#define HITS(ID_TYPE) \
    AKIN_QUERY_OPTIONS(QUERY_OPTION) FILTER_WITH(ID_TYPE), WEIGHTS, ATTRIBUTES(false), REPLY_BUFFER

/* The maps inside requests. */

const akin_key akin_common_keys[] = {
    {"id", SCALAR(INTEGER, id), .required = true, .help = "A number that the reply repeats"},
    {"op", TEXT(op), .required = true, .help = "The name of the request"},
    {"timeout_ms", SCALAR(INTEGER, timeout_ms), .least = 1, .most = UINT32_MAX,
     .help = "Fails the request so long after the daemon takes it up"},
    {0}};

const akin_key akin_filter_keys[] = {FILTER_WITH(ID_RUN), {0}};

const akin_key akin_field_keys[] = {
    {"name", TEXT(name), .required = true, .help = "The field's name"},
    DIM(.required = true, .help = "The number of values in its vectors"),
    {"metric", SCALAR(METRIC, metric), .help = "By default that of the request"},
    {"type", SCALAR(TYPE, type), .help = "By default that of the request"},
    {0}};

const akin_key akin_step_keys[] = {
    {"kernel", TEXT(kernel), .required = true, .help = "The kernel's name"},
    {"inputs", OBJECT(INTEGERS, inputs),
     .help = "From 0 up they count the request's `inputs`; -1 is the result of the step before, -2 "
             "that of the one before that. Default: all of the request's for the first step, else "
             "`[-1]`"},
    {"params", OBJECT(PARAMS, params), .help = "The kernel's parameters"},
    {0}};

static const akin_key reply_buffer_keys[] = {
    BUFFER, OFFSET_IN_BUFFER,
    {"size", SCALAR(INTEGER, size), .required = true, .help = "The length of the range in bytes"},
    {0}};

/* These have no defaults, because a collection that exists must agree only with what is given. */
static const akin_key creation_keys[] = {SPEC(0, 0), {0}};

static const akin_key no_keys[] = {{0}};

const akin_op akin_ops[AKIN_OPS] = {
    [AKIN_OP_HELLO] = {"hello", .help = "Tells the daemon's version, requests and limits",
        .keys = KEYS(
            {"protocol", SCALAR(INTEGER, protocol), .preset = AKIN_PROTOCOL_VERSION,
             .help = "The newest version that the client speaks"})},
    [AKIN_OP_STATUS] = {"status", no_keys, .help = "Tells the daemon's figures"},
    [AKIN_OP_METRICS] = {"metrics", no_keys,
        .help = "Tells the daemon's figures in Prometheus's text format"},
    [AKIN_OP_CANCEL] = {"cancel", .help = "Ends another request early",
        .keys = KEYS(
            {"request", SCALAR(INTEGER, request), .required = true,
             .help = "The `id` of a request on this connection"})},

    [AKIN_OP_ATTACH] = {"attach", no_keys, .takes_descriptor = true,
        .help = "Maps the client's memfd as a shared buffer"},
    [AKIN_OP_ALLOCATE] = {"allocate", .help = "Makes a buffer in the daemon",
        .keys = KEYS(
            {"size", SCALAR(INTEGER, size), .required = true, .least = 1, .most = INT64_MAX,
             .help = "Its size in bytes"})},
    [AKIN_OP_FILL] = {"fill", .help = "Copies bytes into a buffer",
        .keys = KEYS(BUFFER, OFFSET_IN_BUFFER,
            {"data", OBJECT(BYTES, data), .required = true, .most = AKIN_MAX_FILL_BYTES,
             .unit = "bytes", .help = "The bytes"})},
    [AKIN_OP_DETACH] = {"detach", KEYS(BUFFER), .help = "Gives up a buffer"},

    [AKIN_OP_CREATE] = {"create", KEYS(NAME, SPEC(AKIN_DEFAULT_METRIC, AKIN_DEFAULT_TYPE)),
        .writes = true, .help = "Makes an empty collection"},
    [AKIN_OP_INFO] = {"info", .help = "Describes a collection",
        .keys = KEYS(NAME, {"attributes", SCALAR(BOOL, lists_attributes),
            .help = "Lists the attributes and their types too, which reads every row"})},
    [AKIN_OP_LIST] = {"list", .help = "Describes every collection",
        .keys = KEYS({"serials", SCALAR(BOOL, serials), .help = "Gives only what a backup needs"})},
    [AKIN_OP_DROP] = {"drop", KEYS(NAME), .writes = true,
        .help = "Removes a collection and its file"},
    [AKIN_OP_RENAME] = {"rename", .writes = true, .help = "Gives a collection another name",
        .keys = KEYS(NAME,
            {"to", TEXT(to), .required = true, .help = "Its new name"},
            {"replace", SCALAR(BOOL, replace), .help = "Drops a collection that has that name"},
            {"swap", SCALAR(BOOL, swap),
             .help = "Exchanges names with the collection `to`. Not with `replace`"})},
    [AKIN_OP_ACCEPT_LOSS] = {"accept_loss", KEYS(NAME), .writes = true,
        .help = "Serves a collection again without the commits that it has lost"},

    [AKIN_OP_ADD] = {"add", KEYS(NAME, NEW_ROWS, OPENING), .writes = true,
        .help = "Adds or replaces rows"},
    [AKIN_OP_UPDATE] = {"update", .writes = true,
        .help = "Changes the attributes or the vectors of rows",
        .keys = KEYS(NAME_OR_WRITE,
            {"ids", OBJECT(IDS, ids), .one_of = 'r', .help = "These rows"},
            {"where", OBJECT(FILTER, where), .one_of = 'r', .goes_with = {"set"},
             .help = "The rows that pass"},
            {"attributes", OBJECT(ATTRIBUTES, attributes), .one_of = 'v',
             .help = "A map or nil for each row"},
            {"set", OBJECT(VALUES, set), .one_of = 'v', .goes_with = {"where"},
             .help = "The attributes to set in every row that passes"},
            {"vectors", OBJECT(TENSOR, vectors), .one_of = 'v',
             .help = "A new vector for each row, which keeps its attributes"},
            {"fields", OBJECT(FIELD_TENSORS, fields), .one_of = 'v',
             .help = "New vectors for these fields. The rows keep all else"},
            {"replace", SCALAR(BOOL, replace), .goes_with = {"attributes", "set"},
             .help = "The attributes take the place of all that the row has"})},
    [AKIN_OP_DELETE] = {"delete", .writes = true, .help = "Deletes rows",
        .keys = KEYS(NAME_OR_WRITE,
            {"ids", OBJECT(IDS, ids), .one_of = 'r', .help = "These rows"},
            {"where", OBJECT(FILTER, where), .one_of = 'r', .help = "The rows that pass"})},
    [AKIN_OP_BEGIN] = {"begin", KEYS(NAME, OPENING), .writes = true,
        .help = "Opens a write of several parts"},
    [AKIN_OP_APPEND] = {"append", KEYS(WRITE, NEW_ROWS), .writes = true,
        .help = "Adds or replaces rows as a part of an open write"},
    [AKIN_OP_COMMIT] = {"commit", KEYS(WRITE), .writes = true,
        .help = "Makes an open write take effect"},
    [AKIN_OP_ABORT] = {"abort", KEYS(WRITE), .help = "Discards an open write"},

    [AKIN_OP_COUNT] = {"count", KEYS(NAME, FILTER), .help = "Counts the rows that pass a filter"},
    [AKIN_OP_COUNT_BY] = {"count_by", .help = "Counts the rows with each value of an attribute",
        .keys = KEYS(NAME, {"by", SCALAR(PATH, by), .required = true, .help = "The attribute"},
            FILTER,
            {"limit", SCALAR(INTEGER, limit), .least = 1, .help = "The most values to return"})},
    [AKIN_OP_GET] = {"get", .help = "Returns rows in the order of `ids`",
        .keys = KEYS(NAME, {"ids", OBJECT(IDS, ids), .required = true, .help = "The rows"},
            {"skip_unknown", SCALAR(BOOL, skip_unknown),
             .help = "Leaves out an unknown id, rather than fail"},
            ROW_CONTENTS)},
    [AKIN_OP_EXPORT] = {"export", .help = "Returns the rows that pass a filter",
        .keys = KEYS(NAME, FILTER,
            {"order_by", SCALAR(PATH, by),
             .help = "Orders the rows by this attribute, and not by insertion"},
            {"descending", SCALAR(BOOL, descending), .goes_with = {"order_by"},
             .help = "Puts the greatest value first"},
            {"offset", SCALAR(INTEGER, row_offset), .help = "Leaves out so many rows at the start"},
            {"limit", SCALAR(INTEGER, limit), .least = 1, .help = "The most rows to return"},
            ROW_CONTENTS)},
    [AKIN_OP_BACKUP] = {"backup",
        KEYS(NAME, {"serial", SCALAR(INTEGER, serial), .help = "The serial that it must have"}),
        .help = "Returns a collection as the bytes of a file that a daemon can load"},
    [AKIN_OP_RESTORE] = {"restore", .writes = true,
        .help = "Takes a backup in parts, and then makes a collection of it",
        .keys = KEYS(NAME,
            {"replace", SCALAR(BOOL, replace), .help = "Replaces a collection of that name"},
            FILE_SIZE(size, "The size of the file"),
            FILE_SIZE(log_size, "The size of its log, if it comes from a data folder"),
            FILE_SIZE(count_size, "The size of its count file, if it has one"),
            {"offset", SCALAR(INTEGER, offset), .help = "How many bytes have been sent before"},
            {"data", OBJECT(BYTES, data), .goes_with = {"size"},
             .help = "The next bytes. Without them, the restore is given up"})},

    [AKIN_OP_SEARCH] = {"search", .help = "Finds the best rows for each query",
        .keys = KEYS(NAME,
            {"queries", OBJECT(TENSOR, vectors), .one_of = 'q',
             .help = "A query in each row. `f64` is rounded to `f32`"},
            {"ids", OBJECT(IDS, ids), .one_of = 'q',
             .help = "Stored rows as the queries, each left out of its own hits"},
            {"fields", OBJECT(FIELD_TENSORS, fields), .one_of = 'q',
             .help = "The queries of each field"},
            CHAIN(.one_of = 'q', .help = "Kernels that make the queries"),
            HITS(ID_RUN),
            {"skip_unknown", SCALAR(BOOL, skip_unknown), .goes_with = {"ids"},
             .help = "Gives an unknown id no hits, rather than fail"},
            {"filters", OBJECT(MAPS, filters), .keys = akin_filter_keys,
             .help = "For each query, nil or a further filter"},
            {"filter_ids", OBJECT(TENSOR, filter_ids),
             .help = "The ids of each `only` and `exclude` that is a count"},
            {"inputs", OBJECT(TENSORS, inputs), .goes_with = {"chain"}, .help = "As for `run`"},
            {"field", OBJECT(FIELD, field), .goes_with = {"chain"},
             .help = "The field that the result queries, if there are several"})},
    [AKIN_OP_GRAPH] = {"graph", KEYS(NAME, HITS(IDS)),
        .help = "Searches for each row that passes a filter among the others"},
    [AKIN_OP_DEDUPE] = {"dedupe", .help = "Finds the pairs of rows that reach a threshold",
        .keys = KEYS(NAME,
            {"threshold", SCALAR(NUMBER, query.threshold), .required = true, .lowest = -DBL_MAX,
             .highest = DBL_MAX, .help = "Only pairs with this score or a better one"},
            FILTER, WEIGHTS,
            {"clusters", SCALAR(BOOL, clusters),
             .help = "Returns the groups that the pairs connect"},
            {"drop_list", SCALAR(BOOL, drop_list),
             .help = "Returns the rows to drop. Not with `clusters`"})},
    [AKIN_OP_PAIRS] = {"pairs", .help = "Scores pairs of stored rows",
        .keys = KEYS(NAME,
            {"pairs", OBJECT(PAIRS, pairs), .required = true,
             .help = "A flat list with two ids for each pair, or for integer ids an `i64` tensor "
                     "of `[pairs, 2]`, which is faster"},
            OTHER_METRIC, WEIGHTS,
            {"field_scores", SCALAR(BOOL, query.field_scores),
             .help = "Adds each field's own score to every pair"},
            REPLY_BUFFER)},
    [AKIN_OP_MATRIX] = {"matrix", .help = "Scores each query against each row that passes a filter",
        .keys = KEYS(NAME, QUERIES, FIELD, OTHER_METRIC, FILTER,
            {"column_ids", SCALAR(BOOL, column_ids), .help = "Sends the columns' ids first"},
            REPLY_BUFFER)},
    [AKIN_OP_HOPFIELD] = {"hopfield", .help = "Moves each query towards the rows that it is like",
        .keys = KEYS(NAME, QUERIES,
            {"beta", SCALAR(NUMBER, beta), .required = true, .highest = DBL_MAX,
             .help = "The inverse temperature of the softmax"},
            {"steps", SCALAR(INTEGER, steps), .least = 1, .most = AKIN_MAX_STEPS, .preset = 1,
             .with = {"tolerance", 100}, .help = "The most updates"},
            {"tolerance", SCALAR(NUMBER, tolerance), .lowest = 1e-7, .highest = 1,
             .help = "A run of queries stops once none moves by more than this share of its "
                     "length"},
            {"attention", SCALAR(COUNT, attention), .least = 1, .most = AKIN_MAX_ATTENTION,
             .help = "Returns all weights of the last step, or so many of the greatest"},
            FIELD, FILTER, REPLY_BUFFER)},

    [AKIN_OP_ADD_MODEL] = {"add_model", .writes = true, .help = "Stores a fusion model",
        .keys = KEYS(MODEL,
            {"gate", OBJECT(TENSOR, gate), .required = true, .help = "The gate's weights"},
            {"experts", OBJECT(TENSORS, experts), .required = true, .least = 1,
             .most = AKIN_MAX_FIELDS, .unit = "tensors", .help = "Each expert's weights"})},
    [AKIN_OP_LIST_MODELS] = {"list_models", no_keys, .help = "Describes every model"},
    [AKIN_OP_DROP_MODEL] = {"drop_model", KEYS(MODEL), .writes = true, .help = "Removes a model"},
    [AKIN_OP_FUSE] = {"fuse", .help = "Mixes several embeddings into one",
        .keys = KEYS(MODEL,
            {"inputs", OBJECT(TENSORS, inputs), .required = true,
             .help = "A tensor for each expert, or one with all their columns"},
            REPLY_BUFFER)},

    [AKIN_OP_RUN] = {"run", .help = "Runs a chain of kernels",
        .keys = KEYS(
            CHAIN(.required = true, .help = "The steps. The result is that of the last"),
            {"inputs", OBJECT(TENSORS, inputs), .help = "Up to 16 tensors for the steps"},
            {"dry", SCALAR(BOOL, dry),
             .help = "Runs nothing, and replies with only `type` and `shape`"},
            {"profile", SCALAR(INTEGER, profile), .least = 1, .most = AKIN_MAX_PROFILE_RUNS,
             .help = "Runs each step so many times more. The last part then has `seconds`, a list "
                     "of each step's median time on the device"},
            REPLY_BUFFER)},
    [AKIN_OP_KERNELS] = {"kernels", no_keys, .help = "Describes every kernel"},
    [AKIN_OP_TUNE] = {"tune", .writes = true, .help = "Finds and keeps a kernel's best block size",
        .keys = KEYS(
            {"kernel", TEXT(kernel), .required = true, .help = "A kernel that is `tunable`"})},
};

/* clang-format on */

akin_status akin_find_op(const msgpack_object *body, const akin_op **out, akin_error *err) {
    char name[64] = "";
    AKIN_TRY(akin_get_text(body, "op", name, sizeof name, err));
    for (const akin_op *op = akin_ops; op < akin_ops + AKIN_OPS; op++) {
        if (strcmp(name, op->name) == 0) {
            *out = op;
            return AKIN_OK;
        }
    }
    if (!akin_find(body, "op"))
        return akin_fail(err, AKIN_INVALID, "a request needs the key \"op\"");
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "unknown op \"%s\"; \"hello\" lists those that akind " AKIN_VERSION " has",
                     name);
}
