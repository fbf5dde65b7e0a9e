/* A manifest's lines are short, and that bounds the recursion. */
#include "daemon/tensor/expression.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text, *at;
    const akin_names *names;
    akin_error *err;
} reader;

typedef enum { EQ, NE, LE, GE, LT, GT, ADD, SUB, MUL, DIV, REST, MIN, MAX, UP } operation;

static const struct {
    const char *sign;
    int binding; /* 0 for a function. */
} operations[] = {
    [EQ] = {"==", 1},    [NE] = {"!=", 1},  [LE] = {"<=", 1},  [GE] = {">=", 1},
    [LT] = {"<", 1},     [GT] = {">", 1},   [ADD] = {"+", 2},  [SUB] = {"-", 2},
    [MUL] = {"*", 3},    [DIV] = {"/", 3},  [REST] = {"%", 3}, [MIN] = {"min(", 0},
    [MAX] = {"max(", 0}, [UP] = {"up(", 0},
};

akin_word akin_leading_name(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return (akin_word){text, length};
}

size_t akin_names_find(const akin_names *names, akin_word name) {
    for (size_t i = 0; i < names->count; i++)
        if (names->of[i].name.length == name.length &&
            memcmp(names->of[i].name.text, name.text, name.length) == 0)
            return i;
    return AKIN_MOST_NAMES;
}

void akin_names_add(akin_names *names, akin_word name, int64_t value) {
    assert(names->count < AKIN_MOST_NAMES); /* A manifest's own limits see to that. */
    names->of[names->count].name = name;
    names->of[names->count++].value = value;
}

static bool accept(reader *r, const char *sign) {
    r->at += strspn(r->at, " \t");
    bool is_there = strncmp(r->at, sign, strlen(sign)) == 0;
    r->at += is_there ? strlen(sign) : 0;
    return is_there;
}

static akin_status expected(const reader *r, const char *what) {
    return akin_fail(r->err, AKIN_INVALID, "\"%s\" needs %s %s%s%s", r->text, what,
                     *r->at ? "before \"" : "at its end", r->at, *r->at ? "\"" : "");
}

static akin_status apply(const reader *r, operation op, int64_t a, int64_t b, int64_t *out) {
    bool overflows = false;
    if ((op == DIV || op == REST || op == UP) && b <= 0)
        return akin_fail(r->err, AKIN_INVALID, "\"%s\" divides by %lld", r->text, (long long)b);
    if (op == ADD || op == SUB || op == MUL)
        overflows = op == ADD   ? __builtin_add_overflow(a, b, out)
                    : op == SUB ? __builtin_sub_overflow(a, b, out)
                                : __builtin_mul_overflow(a, b, out);
    else if (op == DIV || op == REST || op == UP)
        *out = op == REST ? a % b : a / b + (op == UP && a % b > 0);
    else if (op == MIN || op == MAX)
        *out = (a < b) == (op == MIN) ? a : b;
    else
        *out = a == b ? op == EQ || op == LE || op == GE
                      : op == NE || (a < b ? op == LE || op == LT : op == GE || op == GT);
    return overflows ? akin_fail(r->err, AKIN_LIMIT, "\"%s\" overflows", r->text) : AKIN_OK;
}

static akin_status read_from(reader *r, int binding, int64_t *out);

static akin_status read_until(reader *r, const char *sign, int64_t *out) {
    AKIN_TRY(read_from(r, 1, out));
    return accept(r, sign) ? AKIN_OK : expected(r, *sign == ',' ? "a comma" : "a )");
}

static akin_status read_operand(reader *r, int64_t *out) {
    int64_t other = 0;
    if (accept(r, "("))
        return read_until(r, ")", out);
    if (accept(r, "-")) {
        AKIN_TRY(read_operand(r, &other));
        return apply(r, SUB, 0, other, out);
    }
    for (operation op = MIN; op <= UP; op++) {
        if (accept(r, operations[op].sign)) {
            AKIN_TRY(read_until(r, ",", out));
            AKIN_TRY(read_until(r, ")", &other));
            return apply(r, op, *out, other, out);
        }
    }
    if (isdigit((unsigned char)*r->at)) {
        char *end;
        errno = 0;
        *out = strtoll(r->at, &end, 10);
        r->at = end;
        return errno ? akin_fail(r->err, AKIN_LIMIT, "\"%s\" overflows", r->text) : AKIN_OK;
    }
    akin_word name = akin_leading_name(r->at);
    size_t index = akin_names_find(r->names, name);
    if (!name.length)
        return expected(r, "a number or a name");
    if (index == AKIN_MOST_NAMES)
        return akin_fail(r->err, AKIN_INVALID,
                         "in \"%s\", %.*s is neither a size of an input nor an integer parameter",
                         r->text, (int)name.length, name.text);
    r->at += name.length;
    *out = r->names->of[index].value;
    return AKIN_OK;
}

static akin_status read_from(reader *r, int binding, int64_t *out) {
    AKIN_TRY(read_operand(r, out));
    for (operation op = EQ; op < MIN;) {
        int64_t other = 0;
        if (operations[op].binding < binding || !accept(r, operations[op].sign)) {
            op++;
            continue;
        }
        AKIN_TRY(read_from(r, operations[op].binding + 1, &other));
        AKIN_TRY(apply(r, op, *out, other, out));
        op = EQ;
    }
    return AKIN_OK;
}

akin_status akin_evaluate(const char *text, const akin_names *names, int64_t *out,
                          akin_error *err) {
    reader r = {text, text, names, err};
    AKIN_TRY(read_from(&r, 1, out));
    if (*r.at == '&' || *r.at == '|')
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" has no && or ||; use several require lines, or +", text);
    return *r.at ? expected(&r, "an operator") : AKIN_OK;
}
