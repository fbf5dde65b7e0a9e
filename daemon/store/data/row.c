#include "daemon/store/data/row.h"

#include <string.h>

akin_status akin_row_init(akin_row *row, const akin_datum *id, const void *attributes, size_t size,
                          akin_budget *budget, akin_budget_use use, akin_error *err) {
    uint32_t id_size = id->kind == AKIN_TEXT ? id->size : 0;
    void *memory = NULL;
    if (id_size || size)
        AKIN_TRY(akin_budget_take(budget, use, sizeof(akin_record) + id_size + size, &memory, err));
    akin_record *record = row->record = memory;
    row->id = id_size ? 0 : id->integer;
    if (record)
        *record = (akin_record){1, id_size, (uint32_t)size};
    if (record && id_size)
        memcpy(record->bytes, id->bytes, id_size);
    if (record && size)
        memcpy(record->bytes + id_size, attributes, size);
    return AKIN_OK;
}

void akin_record_release(akin_record *record, akin_budget *budget) {
    if (record && --record->references == 0)
        akin_budget_give_back(budget, record,
                              sizeof *record + record->id_size + record->attributes_size);
}

akin_datum akin_row_attributes(const akin_row *row) {
    const akin_record *record = row->record;
    if (!record || !record->attributes_size)
        return (akin_datum){AKIN_MAP, .bytes = (const uint8_t *)""};
    return akin_datum_open(record->bytes + record->id_size);
}
