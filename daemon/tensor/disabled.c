#include "daemon/tensor/disabled.h"

#include "daemon/tensor/expression.h"
#include "daemon/tensor/files.h"
#include "daemon/util/log.h"
#include "protocol/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static akin_path path_of(const char *data_folder, const char *name) {
    akin_path path;
    snprintf(path.text, sizeof path.text, "%s/kernel@%s.disabled", data_folder, name);
    return path;
}

void akin_disable_module(const char *data_folder, const char *name, const char *why) {
    if (!akin_write_whole(path_of(data_folder, name).text, why, strlen(why), "\n", 1))
        akin_log(AKIN_LOG_WARNING, "cannot mark the module %s in %s: %m", name, data_folder);
}

void akin_enable_all_modules(const char *data_folder) {
    akin_remove_files(data_folder, "kernel@*.disabled");
}

static akin_path loading_path(const char *data_folder) {
    return akin_path_of(data_folder, "kernel-loading", "");
}

void akin_note_loading(const char *data_folder, const char *name) {
    if (name)
        akin_write_whole(loading_path(data_folder).text, name, strlen(name), "", 0);
    else
        unlink(loading_path(data_folder).text);
}

void akin_disable_unfinished_load(const char *data_folder) {
    akin_blob name;
    if (akin_read_whole(loading_path(data_folder).text, &name, NULL) != AKIN_OK)
        return;
    if (name.size && akin_leading_name(name.bytes).length == name.size)
        akin_disable_module(data_folder, name.bytes, "akind ended while it was loading it");
    akin_note_loading(data_folder, NULL);
    free(name.bytes);
}

akin_status akin_check_enabled(const char *data_folder, const char *name, akin_error *err) {
    akin_path path = path_of(data_folder, name);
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
