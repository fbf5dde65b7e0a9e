/* Gives collections' files other names, such that a crash leaves the state before or after.
 *
 * A collection has a file, a log and a count, and no system call renames three files at once. So
 * each collection is first reduced to its file alone: the log is copied into it, and the count is
 * removed, which is a state that loads. One rename then does the whole move, and the counts are
 * written again. A journal of renames would also work, but every start would have to finish it. */
#pragma once

#include "daemon/store/disk/file.h"

typedef struct {
    const char *folder, *from, *to;
    /* The files of the collections that have those names, or NULL where there is none. The source
     * may lie in another folder of the same file system. A move replaces both pointers. */
    akin_file *source, *target;
    bool swaps;       /* The target takes the name `from`. Otherwise it is deleted. */
    bool is_unserved; /* `to` has files that could not be loaded, which are deleted. */
    bool has_moved;   /* Out. It is true even after a failure, if only the last sync has failed. */
} akin_file_move;

/* Blocks, and leaves the files suspended. No other thread may use the files of either name. */
akin_status akin_move_files(akin_file_move *move, akin_error *err);
