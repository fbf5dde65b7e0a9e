#include "client/cli/unserved.h"

#include "client/cli/scope.h"
#include "client/cli/write/print.h"

akin_status cli_warn_of_unserved(akin_client *client, size_t *count, akin_error *err) {
    CLI_OWNED(akin_value) *status = NULL;
    AKIN_TRY(akin_daemon_status(client, &status, err));
    const akin_value *unserved = akin_value_get(status, "unserved");
    *count = akin_value_count(unserved);
    for (size_t i = 0; i < *count; i++)
        fprintf(stderr, "akin: \"%s\" is not served: %s\n",
                cli_text_of(akin_value_at(unserved, i), "name").text,
                cli_text_of(akin_value_at(unserved, i), "message").text);
    return AKIN_OK;
}
