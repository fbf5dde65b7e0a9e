#include "client/cli/read/names.h"

#include "protocol/common.h"
#include "protocol/shape.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define COORDINATES "lat,lon,lng,latitude,longitude"
#define VECTOR_WORDS "vector,vectors,embedding,embeddings,emb,vec"

enum { SUITS = 1, WANTED = 1000 };

/* Returns 0 unless the text is in the list. Earlier words, and then the exact case, rank higher. */
static size_t priority_in(const char *list, const char *text) {
    for (size_t length; list && *list; list += length + (list[length] == ','))
        if (strncasecmp(list, text, length = strcspn(list, ",")) == 0 && !text[length])
            return 2 * strlen(list) + (strncmp(list, text, length) == 0);
    return 0;
}

bool cli_is_listed(const char *text, const char *list) {
    return priority_in(list, text);
}

/* The list has no name whose values rows commonly share, such as doc_id, since each such row would
 * replace the last. */
size_t cli_id_name_priority(const char *name) {
    return priority_in("id,ids,_id,uuid,qid", name);
}

/* A name that ends in a usual word counts too, such as ada_embedding. */
size_t cli_vector_name_priority(const char *name) {
    const char *last_word = strrchr(name, '_');
    size_t rank = priority_in(VECTOR_WORDS ",values", name);
    return rank ? rank : last_word && priority_in(VECTOR_WORDS, last_word + 1);
}

size_t cli_stem_of(const char *name) {
    size_t stem = strlen(name);
    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return name[stem] ? stem : SIZE_MAX;
}

bool cli_is_component_name(const char *name) {
    char stem[64];
    size_t length = cli_stem_of(name);
    if (length >= sizeof stem)
        return false;
    snprintf(stem, sizeof stem, "%.*s", (int)length - (length && strchr("_.- ", name[length - 1])),
             name);
    return cli_vector_name_priority(stem);
}

static bool starts_a_word(const char *name, const char *at) {
    return at == name || strchr("_ .(", at[-1]) ||
           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
}

/* Returns the length of the number, or of the word of one letter, that begins at `at`. */
static size_t counter_length(const char *name, const char *at) {
    const bool is_letter = isalpha((unsigned char)*at) && strchr("_ .)", at[1]);
    return is_letter && starts_a_word(name, at) ? 1 : strspn(at, "0123456789");
}

bool cli_names_are_alike(const char *a, const char *b) {
    const size_t stem = cli_stem_of(a);
    if (stem != SIZE_MAX)
        return stem == cli_stem_of(b) && strncasecmp(a, b, stem) == 0;
    if (cli_is_listed(a, COORDINATES))
        return cli_is_listed(b, COORDINATES);
    bool counts = false;
    for (const char *i = a, *j = b; *i || *j;) {
        const size_t left = counter_length(a, i), right = counter_length(b, j);
        const bool both_count = left && right && (*i > '9') == (*j > '9');
        if (!both_count && strncasecmp(i, j, 1) != 0)
            return false;
        counts |= both_count;
        i += both_count ? left : 1;
        j += both_count ? right : 1;
    }
    return counts;
}

static bool ends_in(const char *name, const char *words) {
    const char *last_word = name + strlen(name);
    while (!starts_a_word(name, last_word))
        last_word--;
    return cli_is_listed(name, words) || cli_is_listed(last_word, words);
}

bool cli_is_label_name(const char *name) {
    return ends_in(name, "id,index,idx,level_0,level_1,label,labels,class,target,category,cluster,"
                         "year,sku");
}

bool cli_is_date_name(const char *name) {
    return strncasecmp(name, "date", 4) == 0 ||
           ends_in(name, "date,datetime,timestamp,datum,fecha,dob,birthday,created,updated,"
                         "modified,published,at,on");
}

bool cli_is_version_name(const char *name) {
    return ends_in(name, "version,ver,release,revision");
}

static void list(cli_pick *pick, const char *name, const char *detail) {
    size_t length = strlen(pick->names), room = sizeof pick->names - length;
    if ((size_t)snprintf(pick->names + length, room, "%s%.60s%s%s", length ? ", " : "", name,
                         *detail ? " " : "", detail) >= room)
        memcpy(pick->names + sizeof pick->names - sizeof "...", "...", sizeof "...");
}

static void weigh(cli_pick *pick, size_t index, const char *name, size_t merit) {
    if (pick->wanted)
        merit = strcasecmp(name, pick->wanted) ? 0 : WANTED + (strcmp(name, pick->wanted) == 0);
    if (merit > pick->merit) {
        pick->index = index;
        snprintf(pick->best, sizeof pick->best, "%s", name);
        pick->merit = merit;
        pick->ties = 0;
    } else {
        pick->ties += merit == pick->merit;
    }
}

void cli_pick_offer(cli_pick *pick, size_t index, const char *name, bool suits) {
    if (suits)
        list(pick, name, "");
    weigh(pick, index, name, suits ? SUITS + pick->priority(name) : 0);
}

void cli_pick_offer_tensor(cli_pick *pick, size_t index, const char *name, size_t rank,
                           const size_t *sizes) {
    akin_shape shape = {.rank = akin_min(rank, AKIN_MAX_RANK)};
    memcpy(shape.of, sizes, shape.rank * sizeof *sizes);
    list(pick, name, rank == shape.rank ? akin_describe_shape(&shape).text : "[...]");
    weigh(pick, index, name, SUITS);
}

bool cli_pick_is_named(const cli_pick *pick) {
    return pick->merit > SUITS;
}

akin_status cli_pick_settle(const cli_pick *pick, const char *file, const char *noun,
                            akin_error *err) {
    if (pick->merit && !pick->ties)
        return AKIN_OK;
    if (pick->wanted && !pick->merit)
        return akin_fail(err, AKIN_INVALID, "%s has no %s \"%.100s\"%s%s", file, noun, pick->wanted,
                         pick->names[0] ? "; there are " : "", pick->names);
    if (!pick->merit)
        return akin_fail(err, AKIN_INVALID, "%s has no %s that holds vectors", file, noun);
    return akin_fail(
        err, AKIN_INVALID,
        pick->priority
            ? "in %s, more than one %s could be the vectors; name one with --vector-column: %s"
            : "%s has several %ss; name one as FILE:NAME, or with --vector-column: %s",
        file, noun, pick->names);
}
