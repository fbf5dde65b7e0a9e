#include "daemon/library/disabled.h"

#include "daemon/library/files.h"
#include "daemon/log.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX + NAME_MAX];
} mark_path;

static mark_path path_of(const char *data_folder, const char *name) {
    mark_path path;
    snprintf(path.text, sizeof path.text, "%s/kernel@%s.disabled", data_folder, name);
    return path;
}

void akin_disable_module(const char *data_folder, const char *name, const char *why) {
    if (!akin_write_whole(path_of(data_folder, name).text, why, strlen(why), "\n", 1))
        akin_log(AKIN_LOG_WARNING, "cannot mark the module %s in %s: %m", name, data_folder);
}

void akin_enable_module(const char *data_folder, const char *name) {
    unlink(path_of(data_folder, name).text);
}

akin_status akin_check_enabled(const char *data_folder, const char *name, akin_error *err) {
    mark_path path = path_of(data_folder, name);
    akin_blob why = {0};
    if (access(path.text, F_OK) != 0)
        return AKIN_OK;
    akin_read_whole(path.text, &why, NULL);
    const char *text = why.size ? why.bytes : "it has failed";
    akin_error_set(err, AKIN_UNSUPPORTED,
                   "it is disabled, because %.*s; mend it, and reload akind to enable it",
                   (int)strcspn(text, "\n"), text);
    free(why.bytes);
    return AKIN_UNSUPPORTED;
}
