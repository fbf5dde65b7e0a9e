/* libakin: the C client of akind. It starts no threads, touches no signals and never exits.
 *
 * - A call that can fail returns an akin_status and, unless `err` is NULL, explains it there.
 *   Outputs change only on success. Every _free function accepts NULL.
 * - A client serves one thread at a time; give each thread its own.
 * - After fork, the child's first call opens a connection of its own. Searches and writes that
 *   were open at the fork stay with the parent.
 * - Structs with a `size` member grow at their end. Set size = sizeof the struct and leave what
 *   you do not need at zero; AKIN_INIT does both. NULL options mean the defaults.
 */
#ifndef AKIN_H
#define AKIN_H

#include "akin_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* akin_search_options options = AKIN_INIT(akin_search_options, .k = 5); */
#define AKIN_INIT(type, ...) \
    { .size = sizeof(type), __VA_ARGS__ }

/* The version of the library in use, where AKIN_VERSION is the one compiled against. */
AKIN_API const char *akin_version(void);

/* ---- Connections ---- */

typedef struct akin_client akin_client;

typedef struct {
    size_t size;
    /* NULL: $AKIN_SOCKET, else the user's socket if it exists, else /run/akin/akin.sock. */
    const char *socket;
} akin_connect_options;

AKIN_API akin_status akin_connect(const akin_connect_options *options, akin_client **out,
                                  akin_error *err);
/* Aborts open writes. Buffers and writes of this client must not be used afterwards; hits and
 * values stay valid until they are freed. */
AKIN_API void akin_close(akin_client *client);
AKIN_API const char *akin_socket_path(const akin_client *client);

/* ---- Vectors ---- */

/* `rows` vectors of `dim` values each, one after the other, in any type but AKIN_I64. */
typedef struct {
    akin_type type;
    size_t rows;
    size_t dim;
    const void *data;
} akin_matrix;

/* Memory shared with the daemon, which maps it and pins it for the GPU once. A matrix that lies
 * inside one is not copied on its way, so leave it unchanged until its call has finished. Other
 * large matrices pass through a buffer that the client keeps for itself. */
typedef struct akin_buffer akin_buffer;

AKIN_API akin_status akin_buffer_new(akin_client *client, size_t bytes, akin_buffer **out,
                                     akin_error *err);
AKIN_API void *akin_buffer_data(const akin_buffer *buffer);
AKIN_API size_t akin_buffer_size(const akin_buffer *buffer);
AKIN_API void akin_buffer_free(akin_buffer *buffer);

/* ---- Collections ---- */

typedef struct {
    size_t size;
    size_t dim;         /* 1 to AKIN_MAX_DIM. */
    akin_metric metric; /* Default: AKIN_COSINE. */
    akin_type type;     /* Default: AKIN_F32. */
    uint64_t flags;
} akin_create_options;

#define AKIN_CREATE_EPHEMERAL 1u /* Never keep this collection on disk. */

AKIN_API akin_status akin_create(akin_client *client, const char *name,
                                 const akin_create_options *options, akin_error *err);
AKIN_API akin_status akin_drop(akin_client *client, const char *name, akin_error *err);

/* ---- Adding rows ---- */

typedef struct {
    size_t size;
    /* If set, a missing collection is created as part of the write, so a failed write leaves none.
     * A collection that exists must match whatever this does not leave at its default. */
    const akin_create_options *create;
} akin_write_options;

typedef struct {
    size_t size;
    int64_t first_id; /* The new rows have the ids first_id, first_id + 1, ... */
    uint64_t added;
    uint64_t rows; /* In the collection, afterwards. */
} akin_write_result;

/* Adds all of the rows, however many, or none. `result` may be NULL. */
AKIN_API akin_status akin_add(akin_client *client, const char *name, const akin_matrix *vectors,
                              const akin_write_options *options, akin_write_result *result,
                              akin_error *err);

/* The same in parts, for rows that are never in memory together. Nobody sees them before the
 * commit. Once a part has failed, so does the commit. Commit and abort both free the write. */
typedef struct akin_write akin_write;

AKIN_API akin_status akin_write_begin(akin_client *client, const char *name,
                                      const akin_write_options *options, akin_write **out,
                                      akin_error *err);
AKIN_API akin_status akin_write_append(akin_write *write, const akin_matrix *vectors,
                                       akin_error *err);
AKIN_API akin_status akin_write_commit(akin_write *write, akin_write_result *result,
                                       akin_error *err);
AKIN_API void akin_write_abort(akin_write *write);

/* ---- Searching ---- */

typedef struct {
    size_t size;
    size_t k; /* 1 to AKIN_MAX_K. Default: 10. */
} akin_search_options;

/* For each query its hits, best first: k of them, or every row if there are fewer. */
typedef struct akin_hits akin_hits;

AKIN_API akin_status akin_search(akin_client *client, const char *name, const akin_matrix *queries,
                                 const akin_search_options *options, akin_hits **out,
                                 akin_error *err);

AKIN_API size_t akin_hits_queries(const akin_hits *hits);
/* A query past the last has a count of 0 and NULL arrays. */
AKIN_API size_t akin_hits_count(const akin_hits *hits, size_t query);
AKIN_API const int64_t *akin_hits_ids(const akin_hits *hits, size_t query);
AKIN_API const float *akin_hits_scores(const akin_hits *hits, size_t query);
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
/* Reads what has arrived, without blocking. *ready is a ticket that can be received at once, or 0.
 * Any call may take replies off the socket, so get a 0 from this before waiting on akin_fd. */
AKIN_API akin_status akin_poll(akin_client *client, akin_ticket *ready, akin_error *err);
/* Becomes readable when akin_poll has work. -1 while there is no connection. */
AKIN_API int akin_fd(const akin_client *client);

/* ---- Descriptions ---- */

/* A read-only, JSON-like tree. docs/protocol.md lists the keys; later releases may add some. */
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

/* A map that describes one collection; a list of such maps, by name; a map about the daemon. */
AKIN_API akin_status akin_info(akin_client *client, const char *name, akin_value **out,
                               akin_error *err);
AKIN_API akin_status akin_list(akin_client *client, akin_value **out, akin_error *err);
AKIN_API akin_status akin_daemon_status(akin_client *client, akin_value **out, akin_error *err);
/* Frees a whole tree: pass only what one of the three calls above returned. */
AKIN_API void akin_value_free(akin_value *value);

/* These accept NULL and values of another kind, and then give NULL, 0 or "", so they chain. */
AKIN_API akin_value_kind akin_value_kind_of(const akin_value *value);
AKIN_API bool akin_value_bool(const akin_value *value);
AKIN_API int64_t akin_value_int(const akin_value *value);
AKIN_API double akin_value_float(const akin_value *value); /* Integers too. */
AKIN_API const char *akin_value_text(const akin_value *value);
AKIN_API size_t akin_value_count(const akin_value *list_or_map);
AKIN_API const akin_value *akin_value_at(const akin_value *list_or_map, size_t index);
AKIN_API const char *akin_value_key_at(const akin_value *map, size_t index);
AKIN_API const akin_value *akin_value_get(const akin_value *map, const char *key);

#ifdef __cplusplus
}
#endif
#endif
