/* create, info, list and drop. */
#include "daemon/ops/arguments.h"

static const akin_key name_only[] = {{"name", true}, {0}};

static void describe(akin_writer *reply, const akin_collection *collection) {
    size_t segments = akin_collection_segments(collection);
    akin_put_text(reply, "name", collection->name);
    akin_put_uint(reply, "rows", collection->rows);
    akin_put_uint(reply, "dim", collection->spec.dim);
    akin_put_text(reply, "metric", akin_metric_name(collection->spec.metric));
    akin_put_text(reply, "type", akin_type_name(collection->spec.type));
    akin_put_bool(reply, "ephemeral", collection->spec.ephemeral);
    akin_put_bool(reply, "durable", false);
    akin_put_uint(reply, "segments", segments);
    akin_put_uint(reply, "bytes", segments * collection->table.layout.segment_bytes);
}

static akin_status reply_description(akin_request *request, const akin_collection *collection) {
    akin_writer reply;
    akin_reply_begin(request, &reply);
    describe(&reply, collection);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

static akin_status create(akin_request *request, akin_error *err) {
    char name[AKIN_NAME_BYTES] = "";
    akin_spec spec;
    akin_collection *collection;
    AKIN_TRY(akin_get_text(request->body, "name", name, sizeof name, err));
    AKIN_TRY(akin_get_spec(request->body, &spec, err));
    AKIN_TRY(akin_catalog_create(&request->service->catalog, name, &spec, &collection, err));
    return reply_description(request, collection);
}

static const akin_key create_keys[] = {
    {"name", true}, {"dim", true}, {"metric", false}, {"type", false}, {"ephemeral", false}, {0},
};

const akin_op akin_op_create = {.name = "create", .keys = create_keys, .run = create};

static akin_status info(akin_request *request, akin_error *err) {
    akin_collection *collection;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    return reply_description(request, collection);
}

const akin_op akin_op_info = {.name = "info", .keys = name_only, .run = info};

static akin_status list(akin_request *request, akin_error *err) {
    (void)err;
    const akin_catalog *catalog = &request->service->catalog;
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_open_array(&reply, "collections");
    for (size_t i = 0; i < catalog->count; i++) {
        if (!catalog->collections[i]->visible)
            continue;
        akin_open_map(&reply, NULL);
        describe(&reply, catalog->collections[i]);
        akin_close_container(&reply);
    }
    akin_close_container(&reply);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_op akin_op_list = {.name = "list", .keys = (const akin_key[]){{0}}, .run = list};

typedef struct {
    akin_job fence;
    akin_request *request;
} drop_state;

static void dropped(akin_job *job) {
    akin_reply_empty(AKIN_CONTAINER(job, drop_state, fence)->request);
}

/* Background work lets go of the collection when its job ends. The reply waits for that, so that
 * the memory is there for the next write. */
static akin_status drop(akin_request *request, akin_error *err) {
    drop_state *self = request->state;
    akin_collection *collection;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    akin_catalog_drop(&request->service->catalog, collection);
    *self = (drop_state){{.kind = &akin_general_fence_kind}, request};
    akin_engine_submit(request->service->engine, &self->fence, dropped);
    return AKIN_OK;
}

const akin_op akin_op_drop = {
    .name = "drop", .keys = name_only, .state_bytes = sizeof(drop_state), .run = drop};
