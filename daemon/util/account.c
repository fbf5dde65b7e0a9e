#include "daemon/util/account.h"

#include "protocol/text.h"

/* Connections that hold at most SMALL_CONNECTION share a further sixteenth of the limit, so that
 * large requests cannot keep small ones out. */
#define SMALL_CONNECTION AKIN_MIB
enum { SMALL_CONNECTIONS_SHARE = 16 };

static _Thread_local bool is_loop;

void akin_account_claim_for_loop(void) {
    is_loop = true;
}

void akin_account_add(akin_account *account, size_t bytes) {
    for (; account && bytes; account = account->parent) {
        if (is_loop)
            atomic_store_explicit(&account->by_loop, account->by_loop + bytes,
                                  memory_order_release);
        else
            account->by_others += bytes;
    }
}

void akin_account_release(akin_account *account, size_t bytes) {
    akin_account_add(account, -bytes);
}

akin_status akin_account_check(const akin_account *connection, size_t more, size_t whole,
                               akin_error *err) {
    size_t own = akin_account_used(connection) + more;
    size_t all = akin_account_used(connection->parent) + more;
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
        AKIN_TRY(
            akin_account_check(request->parent, bytes, akin_account_used(request) + bytes, err));
    akin_account_add(request, bytes);
    return AKIN_OK;
}
