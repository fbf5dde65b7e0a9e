/* libakin: the C client of akind. It starts no threads, touches no signals and never exits.
 *
 * - A call that can fail returns an akin_status and, unless `err` is NULL, explains it there.
 *   Outputs change only on success. Every _free function accepts NULL.
 * - A client serves one thread at a time; give each thread its own.
 * - After fork, the child's first call opens a connection of its own. Searches and writes that
 *   were open at the fork stay with the parent.
 * - Structs with a `size` member grow at their end. Set size = sizeof the struct and leave what
 *   you do not need at zero; AKIN_INIT does both. NULL options mean the defaults.
 * - Attributes and filters go in as JSON text, in UTF-8, and attributes come back as akin_values.
 */
#ifndef AKIN_H
#define AKIN_H

#include "akin_types.h"

#ifdef __cplusplus
#pragma GCC system_header /* Or C++ would warn of each member that AKIN_INIT leaves at zero. */
extern "C" {
#endif

/* akin_search_options options = AKIN_INIT(akin_search_options, .k = 5); */
#define AKIN_INIT(type, ...) \
    { .size = sizeof(type), __VA_ARGS__ }

/* Returns the version of the library in use, where AKIN_VERSION is the one compiled against. */
AKIN_API const char *akin_version(void);

/* ---- Connections ---- */

typedef struct akin_client akin_client;

typedef struct {
    size_t size;
    /* The socket's path. Default: $AKIN_SOCKET, else the user's socket if it exists, else
     * /run/akin/akin.sock. */
    const char *socket;
    uint64_t timeout_ms;   /* As akin_set_timeout sets it. It limits connecting too. */
    uint64_t reconnect_ms; /* How long a read waits for a lost daemon to return. Default: 8000. */
    uint64_t flags;
} akin_connect_options;

/* A blocking read that meets a lost connection or a GPU fault connects again and is repeated once,
 * unless this flag is set. A write is never repeated, nor is a call with a chain. */
#define AKIN_CONNECT_NO_REPEAT 1u

AKIN_API akin_status akin_connect(const akin_connect_options *options, akin_client **out,
                                  akin_error *err);
/* Closes the client, and aborts its open writes. Its buffers and writes must not be used
 * afterwards; hits, records and values stay valid until they are freed. */
AKIN_API void akin_close(akin_client *client);
AKIN_API const char *akin_socket_path(const akin_client *client);
/* Limits the time of each later request; 0 means no limit. A request that takes longer fails with
 * AKIN_TIMEOUT. If it was a write, err->retryable says that it changed nothing. */
AKIN_API void akin_set_timeout(akin_client *client, uint64_t milliseconds);

/* ---- Vectors ---- */

/* `rows` vectors of `dim` values each, one after the other, of a stored type or AKIN_F64. */
typedef struct {
    akin_type type;
    size_t rows;
    size_t dim;
    const void *data;
} akin_matrix;

/* The vectors of one field, for a collection with fields. A field that is left out is missing from
 * all the rows, and adds nothing to their scores. */
typedef struct {
    const char *name;
    akin_matrix vectors;
    /* Optional: 0 for each row that lacks the field, whatever its values. */
    const uint8_t *present;
} akin_field_vectors;

/* A field's share of the score. A field that is given no weight has the weight 1. */
typedef struct {
    const char *name;
    double weight; /* 0 to 1e15. */
} akin_field_weight;

/* The values of a tensor of any type, in C order. Rank 0 is one value. */
typedef struct {
    akin_type type;
    size_t rank;
    size_t shape[AKIN_MAX_RANK];
    const void *data;
} akin_array;

/* One use of a kernel; docs/kernels.md lists them. */
typedef struct {
    const char *kernel;
    /* The step's inputs. Numbers from 0 up count the chain's inputs; -1 is the result of the step
     * before, and -2 that of the one before that. If NULL, the first step takes all of the chain's
     * inputs, and a later step takes -1. */
    const int *inputs;
    size_t input_count;
    const char *params; /* A JSON object, such as {"axis": 0}; or NULL. */
    uint64_t flags;     /* No flags are defined yet. */
} akin_chain_step;

/* Kernels that run in one request. The result is that of the last step: akin_run returns it, and a
 * search or a write takes it as its vectors. An operator's kernel may be what brings a GPU down, so
 * a call with a chain is never repeated, nor retryable if the daemon or the GPU fails during it. */
typedef struct {
    size_t size;
    const akin_array *inputs;
    size_t input_count; /* Up to AKIN_MAX_CHAIN_INPUTS. */
    const akin_chain_step *steps;
    size_t step_count; /* 1 to AKIN_MAX_CHAIN_STEPS. */
} akin_chain;

/* Memory shared with the daemon, which maps it and pins it for the GPU once. A matrix that lies
 * inside one is not copied on its way, so leave it unchanged until its call has finished. Other
 * large matrices pass through a buffer that the client keeps for itself. Over a forwarded socket
 * a buffer is plain memory. */
typedef struct akin_buffer akin_buffer;

AKIN_API akin_status akin_buffer_new(akin_client *client, size_t bytes, akin_buffer **out,
                                     akin_error *err);
AKIN_API void *akin_buffer_data(const akin_buffer *buffer);
AKIN_API size_t akin_buffer_size(const akin_buffer *buffer);
AKIN_API void akin_buffer_free(akin_buffer *buffer);

/* ---- Values ---- */

/* A read-only, JSON-like tree. */
typedef struct akin_value akin_value;

typedef enum {
    AKIN_VALUE_NULL = 0,
    AKIN_VALUE_BOOL = 1,
    AKIN_VALUE_INT = 2,
    AKIN_VALUE_FLOAT = 3,
    AKIN_VALUE_TEXT = 4,
    AKIN_VALUE_LIST = 5,
    AKIN_VALUE_MAP = 6,
} akin_value_kind;

/* These accept NULL and values of another kind, and then give NULL, 0 or "", so they chain. */
AKIN_API akin_value_kind akin_value_kind_of(const akin_value *value);
AKIN_API bool akin_value_bool(const akin_value *value);
AKIN_API int64_t akin_value_int(const akin_value *value);
AKIN_API double akin_value_float(const akin_value *value); /* Converts an integer too. */
AKIN_API const char *akin_value_text(const akin_value *value);
AKIN_API size_t akin_value_text_size(const akin_value *value); /* For text that holds a NUL. */
AKIN_API size_t akin_value_count(const akin_value *list_or_map);
AKIN_API const akin_value *akin_value_at(const akin_value *list_or_map, size_t index);
AKIN_API const char *akin_value_key_at(const akin_value *map, size_t index);
AKIN_API const akin_value *akin_value_get(const akin_value *map, const char *key);
/* Returns the value as JSON on one line, for the caller to free(), or NULL if there is no
 * memory. */
AKIN_API char *akin_value_json(const akin_value *value);

/* ---- Collections ---- */

/* A metric or a type that is left at its default is the collection's. */
typedef struct {
    const char *name;
    size_t dim;
    akin_metric metric;
    akin_type type;
    uint64_t flags; /* No flags are defined yet. */
} akin_field_options;

typedef struct {
    size_t size;
    size_t dim;         /* 1 to AKIN_MAX_DIM. */
    akin_metric metric; /* Default: AKIN_COSINE. */
    akin_type type;     /* Default: AKIN_F32. */
    uint64_t flags;
    /* Fields take the place of `dim`, and give a row up to AKIN_MAX_FIELDS vectors. */
    const akin_field_options *fields;
    size_t field_count;
} akin_create_options;

#define AKIN_CREATE_EPHEMERAL 1u /* Never keep this collection on disk. */
/* Keep the collection on disk. That is the default, but with this flag a write refuses an ephemeral
 * collection. */
#define AKIN_CREATE_DURABLE 2u
/* Keep only codes on the GPU, and the full rows in the daemon's memory.host_limit. */
#define AKIN_CREATE_HOST_ROWS 4u

AKIN_API akin_status akin_create(akin_client *client, const char *name,
                                 const akin_create_options *options, akin_error *err);
AKIN_API akin_status akin_drop(akin_client *client, const char *name, akin_error *err);

/* Gives a collection, or "model@NAME", the name `to`, in one durable step. No request finds `to`
 * missing meanwhile. An open write stays with its collection, and fails if that is replaced. */
AKIN_API akin_status akin_rename(akin_client *client, const char *name, const char *to,
                                 uint64_t flags, akin_error *err);

#define AKIN_RENAME_REPLACE 1u /* Drop the collection that is called `to`, if there is one. */
#define AKIN_RENAME_SWAP 2u    /* Exchange names with `to`, which must exist. */

/* ---- Ids and filters ---- */

/* A collection has integer ids or string ids, as its first row decides. Set one of the arrays. A
 * string has 1 to AKIN_MAX_ID_BYTES bytes of UTF-8. */
typedef struct {
    size_t count;
    const int64_t *integers;
    const char *const *strings;
} akin_ids;

/* A row passes if it passes every member that is not NULL. Unknown ids are ignored. */
typedef struct {
    size_t size;
    const char *where; /* As in docs/filters.md: {"lang": "en", "year": {"$gte": 2020}} */
    const akin_ids *only, *exclude;
} akin_filter;

/* ---- Writing ---- */

/* A write is all or nothing, whatever its size. When it returns it is on disk, unless the
 * collection is ephemeral, and every later request sees it. Every `result` may be NULL. */

typedef struct {
    size_t size;
    /* If set, a missing collection is created as part of the write, so a failed write leaves none.
     * A collection that exists must match whatever this does not leave at its default. */
    const akin_create_options *create;
    /* If set, the write begins by deleting the rows that pass this `where`. It is refused if it
     * then adds no rows. */
    const char *replace_where;
} akin_write_options;

typedef struct {
    size_t size;
    int64_t first_id; /* Rows that came without ids have first_id, first_id + 1, ... */
    uint64_t added;
    uint64_t rows; /* The collection's number of rows after the write. */
    uint64_t replaced, updated, deleted;
} akin_write_result;

typedef struct {
    size_t size;
    akin_matrix vectors;
    const akin_ids *ids;           /* One for each vector; or NULL, for new integers. */
    const char *const *attributes; /* A JSON object or NULL for each vector; or NULL. */

    /* For a collection with fields, these take the place of `vectors`. */
    const akin_field_vectors *fields;
    size_t field_count;

    /* With a model, the vectors are what akin_fuse would give for these inputs. In a collection
     * with fields they go to `field`. */
    const char *model;
    const akin_matrix *inputs;
    size_t input_count;
    const char *field;

    /* With a chain, the vectors are its result, one vector or a matrix, and go to `field` likewise.
     * These rows are never cut into parts, so their ids and attributes must fit one request. */
    const akin_chain *chain;

    /* If bit i is set, a row that lacks fields[i] is refused where it would replace one that has
     * it. That always holds for a field that `fields` leaves out. */
    uint64_t kept_fields;
} akin_rows;

/* Adds rows. A row whose id exists replaces the stored vector and attributes, and keeps its place
 * in the order that breaks ties. */
AKIN_API akin_status akin_upsert(akin_client *client, const char *name, const akin_rows *rows,
                                 const akin_write_options *options, akin_write_result *result,
                                 akin_error *err);
/* Like akin_upsert, for rows without ids or attributes. */
AKIN_API akin_status akin_add(akin_client *client, const char *name, const akin_matrix *vectors,
                              const akin_write_options *options, akin_write_result *result,
                              akin_error *err);

/* Sets the given keys of each row's attributes, and removes those given as null. A key with dots is
 * a path. An unknown id fails the write, as does a vector or an operator such as $set. */
AKIN_API akin_status akin_update(akin_client *client, const char *name, const akin_ids *ids,
                                 const char *const *attributes, uint64_t flags,
                                 akin_write_result *result, akin_error *err);

#define AKIN_UPDATE_REPLACE 1u /* The given attributes take the place of all that a row has. */

/* Like akin_update, with one JSON object for all the rows that pass `where`. */
AKIN_API akin_status akin_update_where(akin_client *client, const char *name, const char *where,
                                       const char *attributes, uint64_t flags,
                                       akin_write_result *result, akin_error *err);
/* Gives the rows that `ids` names new `vectors`, or new values for some `fields`. They keep their
 * attributes and their other fields. A row loses a field that is given but not present. An unknown
 * id fails the write. */
AKIN_API akin_status akin_update_vectors(akin_client *client, const char *name,
                                         const akin_rows *rows, akin_write_result *result,
                                         akin_error *err);

/* Deletes rows. Unknown ids are ignored. */
AKIN_API akin_status akin_delete(akin_client *client, const char *name, const akin_ids *ids,
                                 akin_write_result *result, akin_error *err);
AKIN_API akin_status akin_delete_where(akin_client *client, const char *name, const char *where,
                                       akin_write_result *result, akin_error *err);

/* A write that makes any number of those changes, in order. It also serves for rows that are never
 * in memory together. Nobody sees it before the commit. Once a part has failed, so does the commit.
 * Commit and abort both free the write. */
typedef struct akin_write akin_write;

AKIN_API akin_status akin_write_begin(akin_client *client, const char *name,
                                      const akin_write_options *options, akin_write **out,
                                      akin_error *err);
AKIN_API akin_status akin_write_upsert(akin_write *write, const akin_rows *rows, akin_error *err);
AKIN_API akin_status akin_write_append(akin_write *write, const akin_matrix *vectors,
                                       akin_error *err);
AKIN_API akin_status akin_write_update(akin_write *write, const akin_ids *ids,
                                       const char *const *attributes, uint64_t flags,
                                       akin_error *err);
AKIN_API akin_status akin_write_update_where(akin_write *write, const char *where,
                                             const char *attributes, uint64_t flags,
                                             akin_error *err);
AKIN_API akin_status akin_write_update_vectors(akin_write *write, const akin_rows *rows,
                                               akin_error *err);
AKIN_API akin_status akin_write_delete(akin_write *write, const akin_ids *ids, akin_error *err);
AKIN_API akin_status akin_write_delete_where(akin_write *write, const char *where, akin_error *err);
AKIN_API akin_status akin_write_commit(akin_write *write, akin_write_result *result,
                                       akin_error *err);
AKIN_API void akin_write_abort(akin_write *write);

/* ---- Reading ---- */

#define AKIN_WITH_ATTRIBUTES 1u    /* Hits come with attributes only if this or `keys` is set. */
#define AKIN_WITHOUT_ATTRIBUTES 2u /* Records come with attributes unless this is set. */
#define AKIN_WITHOUT_VECTORS 4u    /* Records come with vectors unless this is set. */
#define AKIN_WITH_FIELDS 8u        /* Has no effect, since records always come with their fields. */
#define AKIN_WITH_FIELD_SCORES 16u /* Hits come with each field's own score. */
#define AKIN_SKIP_UNKNOWN 32u      /* An unknown id in a get, or among `query_ids`, is no error. */
#define AKIN_DESCENDING 64u        /* With `order_by`, the greatest value comes first. */
#define AKIN_WITH_VECTORS 128u     /* Hits come with their stored vectors only if this is set. */

typedef struct {
    size_t size;
    uint64_t flags;
    /* Which attributes come back, up to a NULL: keys, or paths such as "a.b". Default: all. */
    const char *const *keys;

    /* These are for an export. */
    const char *order_by; /* An attribute. Default: the order of insertion. */
    size_t offset;        /* Leaves out so many rows at the start. */
    size_t limit;         /* The most rows. Default: all. */
} akin_read_options;

/* Rows as they are stored. */
typedef struct akin_records akin_records;

/* Returns rows in the order of the ids. An unknown id is AKIN_NOT_FOUND. With AKIN_SKIP_UNKNOWN it
 * is left out instead, and the records' ids tell which were found. */
AKIN_API akin_status akin_get(akin_client *client, const char *name, const akin_ids *ids,
                              const akin_read_options *options, akin_records **out,
                              akin_error *err);
/* Counts the rows that pass. `filter` may be NULL, here and below. */
AKIN_API akin_status akin_count(akin_client *client, const char *name, const akin_filter *filter,
                                uint64_t *out, akin_error *err);

/* The values of an attribute, the most frequent first, each with its number of rows. */
typedef struct akin_counts akin_counts;

/* Counts the rows that pass, for up to `limit` values of the attribute `by`, or with 0 for all. */
AKIN_API akin_status akin_count_by(akin_client *client, const char *name, const char *by,
                                   const akin_filter *filter, size_t limit, akin_counts **out,
                                   akin_error *err);
AKIN_API size_t akin_counts_size(const akin_counts *counts);
AKIN_API const akin_value *akin_counts_value(const akin_counts *counts, size_t index);
AKIN_API uint64_t akin_counts_rows(const akin_counts *counts, size_t index);
AKIN_API void akin_counts_free(akin_counts *counts);

/* An export gives the rows that pass, from one state of the collection. Any other call on the
 * client keeps the parts that it meets in memory, so a large export is best given a client of its
 * own. An export that is freed early is cancelled. */
typedef struct akin_export akin_export;

AKIN_API akin_status akin_export_begin(akin_client *client, const char *name,
                                       const akin_filter *filter, const akin_read_options *options,
                                       akin_export **out, akin_error *err);
/* Returns the next few megabytes of rows, or NULL after the last. The first part always comes, even
 * if it is empty. */
AKIN_API akin_status akin_export_next(akin_export *cursor, akin_records **out, akin_error *err);
AKIN_API void akin_export_free(akin_export *cursor);

/* What was not asked for, or lies past the end, is NULL. So are ids of the other kind. */
AKIN_API size_t akin_records_count(const akin_records *records);
AKIN_API akin_matrix akin_records_vectors(const akin_records *records);
AKIN_API akin_field_vectors akin_records_field(const akin_records *records, size_t index);
AKIN_API const int64_t *akin_records_ids(const akin_records *records);
AKIN_API const char *akin_records_string_id(const akin_records *records, size_t row);
AKIN_API const akin_value *akin_records_attributes(const akin_records *records, size_t row);
/* These return how many rows the whole answer has, and the collection's description as of that
 * state. */
AKIN_API uint64_t akin_records_total(const akin_records *records);
AKIN_API const akin_value *akin_records_collection(const akin_records *records);
AKIN_API void akin_records_free(akin_records *records);

/* Counts rows. It must not use the client. */
typedef void akin_progress(void *context, uint64_t done, uint64_t total);

/* Lists every collection and "model@NAME" at one moment, as maps of "name", "ephemeral" and
 * "serial". A collection keeps its serial through renames, until the daemon stops. */
AKIN_API akin_status akin_list_serials(akin_client *client, akin_value **out, akin_error *err);

/* Replaces the contents of the regular file that `file` has open with one state of a collection,
 * or of "model@NAME", and syncs it. As NAME.akin in a data folder, that file loads. After a failure
 * it is of no use. `progress` may be NULL. Unless `serial` is 0, a collection with another serial
 * is AKIN_NOT_FOUND. */
AKIN_API akin_status akin_backup(akin_client *client, const char *name, uint64_t serial, int file,
                                 akin_progress *progress, void *context, akin_error *err);

/* Makes the collection `name`, or "model@NAME", from such a file, whole or not at all. A file from
 * a stopped daemon's data folder will do too, and its log is then sent with it. Here `progress`
 * counts bytes. It and `rows` may be NULL. */
AKIN_API akin_status akin_restore(akin_client *client, const char *name, const char *path,
                                  uint64_t flags, akin_progress *progress, void *context,
                                  uint64_t *rows, akin_error *err);

#define AKIN_RESTORE_REPLACE 1u /* Take the place of a collection of that name, in one step. */

/* ---- Searching ---- */

typedef struct {
    size_t size;
    size_t k;                          /* 1 to AKIN_MAX_K. Default: 10. */
    const akin_filter *filter;         /* Applies to all queries. */
    const akin_filter *const *filters; /* A further filter, or NULL, for each query. */
    /* The ids of stored rows that are the queries, each left out of its own answer. Pass NULL for
     * the matrix. */
    const akin_ids *query_ids;
    const char *group_by;    /* An attribute: the hits are the best rows of its k best values. */
    uint64_t flags;          /* Those that begin with AKIN_WITH_, and AKIN_SKIP_UNKNOWN. */
    const char *const *keys; /* Which attributes come back, as in akin_read_options. */
    /* Keeps only hits with this score or a better one. Unless `k` is set, all of those come
     * back. */
    const float *threshold;
    /* The queries for a collection with fields. Pass NULL for the matrix. */
    const akin_field_vectors *fields;
    size_t field_count;
    const akin_field_weight *weights;
    size_t weight_count;
    /* The queries are this chain's result, one vector or a matrix. Pass NULL for the matrix. */
    const akin_chain *chain;
    const char *field; /* The field that the chain's queries are for, if there are several. */
    size_t offset;     /* Leaves out so many hits, or groups, before the k. */
    size_t per_group;  /* With `group_by`, the most hits of each group. Default: 1. */
} akin_search_options;

/* The hits of each query, best first: k of them, or every row that passes if there are fewer. */
typedef struct akin_hits akin_hits;

AKIN_API akin_status akin_search(akin_client *client, const char *name, const akin_matrix *queries,
                                 const akin_search_options *options, akin_hits **out,
                                 akin_error *err);

AKIN_API size_t akin_hits_queries(const akin_hits *hits);
/* As with records, what is not there is 0 or NULL. */
AKIN_API size_t akin_hits_count(const akin_hits *hits, size_t query);
AKIN_API const int64_t *akin_hits_ids(const akin_hits *hits, size_t query);
AKIN_API const float *akin_hits_scores(const akin_hits *hits, size_t query);
AKIN_API const char *akin_hits_string_id(const akin_hits *hits, size_t query, size_t hit);
AKIN_API const akin_value *akin_hits_attributes(const akin_hits *hits, size_t query, size_t hit);
AKIN_API const akin_value *akin_hits_group(const akin_hits *hits, size_t query, size_t hit);
/* Returns a score for each field, in the collection's order; NaN where the query or the row lacks
 * the field. */
AKIN_API const float *akin_hits_field_scores(const akin_hits *hits, size_t query, size_t hit);
/* With AKIN_WITH_VECTORS, these have a row for each of the query's hits, as records have. */
AKIN_API akin_matrix akin_hits_vectors(const akin_hits *hits, size_t query);
AKIN_API akin_field_vectors akin_hits_field(const akin_hits *hits, size_t query, size_t index);
/* With AKIN_SKIP_UNKNOWN, an unknown id keeps its place as a query, with no hits. */
AKIN_API bool akin_hits_skipped(const akin_hits *hits, size_t query);
AKIN_API void akin_hits_free(akin_hits *hits);

/* A search in two halves, so that several can be in flight or an event loop can wait for them.
 * Unless they lie in an akin_buffer, the queries may be changed once the send returns. */
typedef uint64_t akin_ticket; /* Never 0. */

AKIN_API akin_status akin_search_send(akin_client *client, const char *name,
                                      const akin_matrix *queries,
                                      const akin_search_options *options, akin_ticket *ticket,
                                      akin_error *err);
/* Waits for that search, if need be, and uses up its ticket whatever the outcome. */
AKIN_API akin_status akin_search_receive(akin_client *client, akin_ticket ticket, akin_hits **out,
                                         akin_error *err);
/* Asks the daemon to give that search up. Receive it all the same: as AKIN_CANCELLED, or as hits if
 * it had finished. */
AKIN_API akin_status akin_search_cancel(akin_client *client, akin_ticket ticket, akin_error *err);
/* Reads what has arrived, without blocking. *ready is a ticket that can be received at once, or 0.
 * Any call may take replies off the socket, so get a 0 from this before waiting on akin_fd. */
AKIN_API akin_status akin_poll(akin_client *client, akin_ticket *ready, akin_error *err);
/* Becomes readable when akin_poll has work. -1 while there is no connection. */
AKIN_API int akin_fd(const akin_client *client);

/* ---- Pairs, Hopfield updates and fusion ---- */

/* These fill an array of the caller's, which is not copied if it lies in an akin_buffer. After a
 * failure, what it holds is undefined. */

typedef struct {
    size_t size;
    akin_metric metric; /* Default: the collection's, or each field's. */
    const akin_field_weight *weights;
    size_t weight_count;
    float *field_scores; /* Optional: takes [pairs][field_count], as akin_hits_field_scores. */
    size_t field_count;  /* The collection's. */
} akin_pairs_options;

/* `ids` has two for each pair, and `scores` takes one. An unknown id is AKIN_NOT_FOUND. */
AKIN_API akin_status akin_pairs(akin_client *client, const char *name, const akin_ids *ids,
                                const akin_pairs_options *options, float *scores, akin_error *err);

typedef struct {
    size_t size;
    double beta;  /* At least 0, at which every result is the mean of the patterns. */
    size_t steps; /* Default: 1, or with a tolerance up to 100. */
    /* If set, it stops once no query moves by more than this share of its length. */
    double tolerance;
    const char *field;
    const akin_filter *filter; /* Which rows are the patterns. */
    /* For akin_hopfield_begin: the last step's weights for so many rows, up to 1024, or for all. */
    size_t attention;
} akin_hopfield_options;

#define AKIN_ALL_ATTENTION SIZE_MAX

typedef struct {
    size_t size;
    uint64_t steps;     /* The most steps that any query took. */
    uint64_t unsettled; /* Not 0 if there is a tolerance, and some query has not met it. */
} akin_hopfield_result;

/* Computes softmax(beta q P') P for each query q, where P is the collection's rows. `out` takes as
 * many values as `queries` has, and may be the same memory if those are f32. `result` may be
 * NULL. */
AKIN_API akin_status akin_hopfield(akin_client *client, const char *name,
                                   const akin_matrix *queries, const akin_hopfield_options *options,
                                   float *out, akin_hopfield_result *result, akin_error *err);

/* Stores a fusion model. `gate` is [count][out], and each of up to AKIN_MAX_FIELDS experts is [its
 * dim][out]. */
AKIN_API akin_status akin_model_add(akin_client *client, const char *model, const akin_matrix *gate,
                                    const akin_matrix *experts, size_t count, akin_error *err);
AKIN_API akin_status akin_model_drop(akin_client *client, const char *model, akin_error *err);
/* Returns a list of maps that describe the models, sorted by name. Free it with akin_value_free. */
AKIN_API akin_status akin_model_list(akin_client *client, akin_value **out, akin_error *err);

/* Mixes embeddings with a model. There is an input for each expert, or one with all their columns
 * side by side. `out` takes [rows][out_dim], where `out_dim` must be the model's. */
AKIN_API akin_status akin_fuse(akin_client *client, const char *model, const akin_matrix *inputs,
                               size_t count, float *out, size_t out_dim, akin_error *err);

/* ---- Kernels ---- */

typedef struct {
    size_t size;
    uint64_t flags;
    size_t profile; /* Up to 1000: each step runs so many times more, and is timed. */
    /* Optional: takes the result, which is not copied if this lies in an akin_buffer, apart from
     * the inputs. Too little room is AKIN_INVALID. After a failure, what it holds is undefined. */
    void *out;
    size_t out_bytes;
} akin_run_options;

#define AKIN_RUN_DRY 1u /* Nothing runs: the result has its type and shape, and NULL for data. */

typedef struct akin_run_result akin_run_result;

AKIN_API akin_status akin_run(akin_client *client, const akin_chain *chain,
                              const akin_run_options *options, akin_run_result **out,
                              akin_error *err);
/* The array's data is the options' `out`, or else lasts until the result is freed. */
AKIN_API akin_array akin_run_result_array(const akin_run_result *result);
/* Returns each step's median time on the device, or NULL without `profile`. */
AKIN_API const double *akin_run_result_seconds(const akin_run_result *result);
AKIN_API void akin_run_result_free(akin_run_result *result);

/* Returns a map of "kernels", "libraries" and "warnings", as docs/protocol.md has it. */
AKIN_API akin_status akin_kernel_list(akin_client *client, akin_value **out, akin_error *err);
/* Times the launch sizes of a tunable kernel, and keeps the best. Gives a map of "trials" and
 * "block". Like a chain, it is never repeated. */
AKIN_API akin_status akin_kernel_tune(akin_client *client, const char *kernel, akin_value **out,
                                      akin_error *err);

/* ---- Answers of any size ---- */

/* An answer in parts, from one state of the collection. What is said of akin_export holds here too.
 * Unless they lie in an akin_buffer, the queries may be changed once it has begun. */
typedef struct akin_stream akin_stream;

/* Each call below says which members its parts have. The others are zero. */
typedef struct {
    /* The library's size of this struct, which tells whether it has a later member. */
    size_t size;
    uint64_t first;       /* The number of the part's first query. */
    uint64_t done, total; /* Rows, for showing progress. */
    /* The hits of the queries from `first` on, which are counted from 0 here. If the part before
     * ended with query `first`, that query's hits continue here. */
    const akin_hits *hits;
    akin_ids ids, others;
    const float *scores;
    const int64_t *clusters;
    /* f32. Whole rows of a matrix with so many `columns`, or a piece of one from `first_column`. */
    akin_matrix values;
    uint64_t first_column, columns;
    akin_matrix vectors; /* f32. */
    uint64_t steps, settled;
} akin_part;

/* Returns the next part, which lasts until the next call, or NULL after the last. */
AKIN_API akin_status akin_stream_next(akin_stream *stream, const akin_part **out, akin_error *err);
AKIN_API void akin_stream_free(akin_stream *stream);

/* Streams a search. Its parts have `first` and `hits`. */
AKIN_API akin_status akin_search_begin(akin_client *client, const char *name,
                                       const akin_matrix *queries,
                                       const akin_search_options *options, akin_stream **out,
                                       akin_error *err);

/* Takes each row that passes the filter, in the order of insertion, as a query among the others
 * that pass. The options must name no queries. The parts have `first`, `hits`, the queries' own
 * `ids`, `done` and `total`. */
AKIN_API akin_status akin_graph_begin(akin_client *client, const char *name,
                                      const akin_search_options *options, akin_stream **out,
                                      akin_error *err);

typedef struct {
    size_t size;
    const akin_filter *filter;
    const akin_field_weight *weights;
    size_t weight_count;
    uint64_t flags;
} akin_dedupe_options;

/* Returns connected groups of two or more rows in place of pairs. The parts have `ids`, and for
 * each id the number of its group in `clusters`. Groups are in the order of their earliest rows,
 * and each begins with that row. */
#define AKIN_DEDUPE_CLUSTERS 1u
/* Returns only the rows to delete, in `others`, in the order of insertion. A row is listed if an
 * earlier row that is not listed is within the threshold; `ids` has the earliest such row. */
#define AKIN_DEDUPE_DROP_LIST 2u

/* Finds every pair with this score or a better one, once, in no set order. The parts have the
 * earlier row in `ids`, the later in `others`, and `scores`, `done` and `total`. */
AKIN_API akin_status akin_dedupe_begin(akin_client *client, const char *name, float threshold,
                                       const akin_dedupe_options *options, akin_stream **out,
                                       akin_error *err);

typedef struct {
    size_t size;
    akin_metric metric; /* Default: the collection's, or the field's. */
    const char *field;
    const akin_filter *filter;
    uint64_t flags;
} akin_matrix_options;

#define AKIN_MATRIX_COLUMN_IDS 1u /* The first parts have the columns' `ids`, and no values. */

/* Computes a row of scores for each query, with a column for each row of the collection that
 * passes, in the order of insertion. The parts have `first`, `values`, `first_column` and
 * `columns`. */
AKIN_API akin_status akin_matrix_begin(akin_client *client, const char *name,
                                       const akin_matrix *queries,
                                       const akin_matrix_options *options, akin_stream **out,
                                       akin_error *err);

/* Streams Hopfield updates. Each part with `first`, `vectors`, `steps` and `settled` is followed by
 * its weights: as `hits`, or all of them as akin_matrix_begin gives scores with
 * AKIN_MATRIX_COLUMN_IDS. */
AKIN_API akin_status akin_hopfield_begin(akin_client *client, const char *name,
                                         const akin_matrix *queries,
                                         const akin_hopfield_options *options, akin_stream **out,
                                         akin_error *err);

/* ---- Descriptions ---- */

/* These return a map that describes one collection, a list of such maps sorted by name, and a map
 * about the daemon. docs/protocol.md lists the keys; later releases may add some. */
AKIN_API akin_status akin_info(akin_client *client, const char *name, akin_value **out,
                               akin_error *err);
AKIN_API akin_status akin_list(akin_client *client, akin_value **out, akin_error *err);
AKIN_API akin_status akin_daemon_status(akin_client *client, akin_value **out, akin_error *err);
/* As akin_info, and "attributes" lists each path with its types and rows. It reads every row. */
AKIN_API akin_status akin_info_with_attributes(akin_client *client, const char *name,
                                               akin_value **out, akin_error *err);
/* Serves a damaged collection again without the commits that it has lost, which cannot be undone.
 * *out has "lost_commits", and "served", which is false if nothing was left of the collection. */
AKIN_API akin_status akin_accept_loss(akin_client *client, const char *name, akin_value **out,
                                      akin_error *err);
/* Frees a whole tree: pass only what a call has returned in its `out`. */
AKIN_API void akin_value_free(akin_value *value);
/* Returns the daemon's metrics in Prometheus's text format, for the caller to free(). */
AKIN_API akin_status akin_daemon_metrics(akin_client *client, char **out, akin_error *err);

#ifdef __cplusplus
}
#endif
#endif
