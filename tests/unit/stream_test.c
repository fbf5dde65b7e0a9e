/* A backup's pages cannot be read back once they are sent, so SQLite must never need them again. */
#include "daemon/store/disk/file.h"
#include "protocol/reader.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Eight rows fill a leaf, and large numbers make the interior pages split after 270 leaves or so.
 */
enum { ROWS = 9500, DIM = 3100, BYTES = 4 * DIM };
#define FIRST_NUMBER ((int64_t)1 << 60)

static const uint8_t zeros[BYTES];

static void begin_part(akin_writer *part) {
    akin_writer_begin(part);
    akin_open_array(part, "pages");
}

static void write_part(akin_writer *part, int file) {
    akin_error err;
    msgpack_unpacked parsed;
    akin_close_container(part);
    ASSERT_OK(akin_writer_end(part, 0, &err));
    ASSERT_OK(akin_reply_parse(part->bytes + AKIN_HEADER_BYTES, part->size - AKIN_HEADER_BYTES,
                               &parsed, &err));
    msgpack_object_array pages = akin_find(&parsed.data, "pages")->via.array;
    for (size_t i = 0; i < pages.size; i++) {
        msgpack_object_bin data = akin_find(&pages.ptr[i], "data")->via.bin;
        off_t offset = (off_t)akin_find(&pages.ptr[i], "offset")->via.u64;
        ck_assert(pwrite(file, data.ptr, data.size, offset) == data.size);
    }
    msgpack_unpacked_destroy(&parsed);
    free(part->bytes);
}

TEST(a_tree_whose_interior_pages_have_split_loads_whole) {
    akin_error err;
    akin_writer part;
    akin_file *file;
    akin_file_header header = {.dim = DIM,
                               .metric = AKIN_DOT,
                               .type = AKIN_F32,
                               .ids = AKIN_IDS_INTEGER,
                               .next_number = FIRST_NUMBER + ROWS,
                               .rows = ROWS};
    int out = open(test_path("c.akin"), O_WRONLY | O_CREAT, 0600);
    begin_part(&part);
    ASSERT_OK(akin_file_create_backup("c", &part, &file, &err));
    for (int i = 0; i < ROWS; i++) {
        akin_file_row row = {FIRST_NUMBER + i, i, .vector = zeros, .vector_size = BYTES};
        ASSERT_OK(akin_file_put(file, &row, &err));
        if (i % 50 == 49 && i < ROWS - 1) {
            write_part(&part, out);
            begin_part(&part);
        }
    }
    ASSERT_OK(akin_file_commit(file, &header, &err));
    ck_assert_uint_le(part.size, akin_backup_cost_of(50, (size_t)50 * BYTES).passing);
    write_part(&part, out);
    akin_file_close(file);
    close(out);

    akin_file_row row;
    ASSERT_OK(akin_file_open(test_path("."), "c", &header, &file, &err));
    for (int i = 0; i <= ROWS; i++) {
        ASSERT_OK(akin_file_read(file, &row, &err));
        ck_assert(i < ROWS ? row.id == i : !row.vector);
    }
    akin_file_close(file);
}
