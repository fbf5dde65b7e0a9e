#include "daemon/util/account.h"

#include "protocol/text.h"

/* Connections that hold at most SMALL_CONNECTION share a further sixteenth of the limit, so that
 * large requests cannot keep small ones out. */
#define SMALL_CONNECTION AKIN_MIB
enum { SMALL_CONNECTIONS_SHARE = 16 };

void akin_account_add(akin_account *account, size_t bytes) {
    for (; account && bytes; account = account->parent)
        account->used += bytes;
}

void akin_account_release(akin_account *account, size_t bytes) {
    for (; account && bytes; account = account->parent)
        account->used -= bytes;
}

akin_status akin_account_check(const akin_account *connection, size_t more, size_t whole,
                               akin_error *err) {
    size_t own = connection->used + more, all = connection->parent->used + more;
    size_t limit = connection->parent->limit;
    if (all <= limit || own <= AKIN_CONNECTION_MINIMUM ||
        (own <= SMALL_CONNECTION && all <= limit + limit / SMALL_CONNECTIONS_SHARE))
        return AKIN_OK;
    if (whole > limit)
        return akin_fail(err, AKIN_LIMIT,
                         "this request needs at least %s, which is more than limits.request_memory "
                         "(%s); send less at once, or raise that",
                         akin_text_bytes(whole).text, akin_text_bytes(limit).text);
    akin_error_set(err, AKIN_LIMIT,
                   "this request needs %s, but others leave less of limits.request_memory (%s); "
                   "try again, or raise that",
                   akin_text_bytes(whole).text, akin_text_bytes(limit).text);
    err->retryable = true;
    return AKIN_LIMIT;
}

akin_status akin_account_reserve(akin_account *request, size_t bytes, akin_error *err) {
    if (bytes)
        AKIN_TRY(akin_account_check(request->parent, bytes, request->used + bytes, err));
    akin_account_add(request, bytes);
    return AKIN_OK;
}
