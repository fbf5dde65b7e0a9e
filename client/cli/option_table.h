/* Every option of every command: a name means the same wherever it appears. A row yields the
 * option's id and its cli_option. options.c defines the kinds of value, each of which names first
 * the member of cli_args that receives it. */
#pragma once

/* X(id, name, kind of value, other members of cli_option) */
// clang-format off
#define CLI_OPTIONS(X)                                                                             \
    X(CLI_SOCKET, "--socket", PATH(socket, "PATH"))                                                \
    X(CLI_JSON, "--json")                                                                          \
    X(CLI_HELP, "--help", .short_name = "-h")                                                      \
    X(CLI_VERSION, "--version")                                                                    \
    X(CLI_DIM, "--dim", COUNT(dim, AKIN_MAX_DIM))                                                  \
    X(CLI_METRIC, "--metric", VALUE(metric, parse_metric, "M", "cosine, dot or l2"))               \
    X(CLI_TYPE, "--type", VALUE(type, parse_stored_type, "T", "f32, f16, bf16, f8, i8 or u8"))     \
    X(CLI_EPHEMERAL, "--ephemeral", FLAG(create_flags, AKIN_CREATE_EPHEMERAL))                     \
    X(CLI_HOST_ROWS, "--host-rows", FLAG(create_flags, AKIN_CREATE_HOST_ROWS))                     \
    X(CLI_FORMAT, "--format", VALUE(format, parse_format, "F", CLI_FORMAT_NAMES))                  \
    X(CLI_INPUT_TYPE, "--input-type",                                                              \
      VALUE(input_type, parse_input_type, "T", "f32, f16, bf16, f8, i8, u8 or f64"))               \
    X(CLI_VECTOR, "--vector", VALUE(vectors, parse_into_list, "1,2,3", "numbers between commas"))  \
    X(CLI_K, "-k", COUNT(k, AKIN_MAX_K))                                                           \
    X(CLI_OUTPUT, "--output", PATH(output, "FILE"), .short_name = "-o")                            \
    X(CLI_WAIT, "--wait", SECONDS(wait, "SECONDS"))                                                \
    X(CLI_ROWS, "--rows", COUNT(rows, MAX_ROWS))                                                   \
    X(CLI_QUERIES, "--queries", PATH(queries, "FILE"))                                             \
    X(CLI_FILTERS, "--filters", PATH(filters, "FILE"))                                             \
    X(CLI_BATCH, "--batch", VALUE(batches, parse_batches, "N,...",                                 \
      "up to 32 sizes between commas, each " UP_TO(MAX_BATCH)))                                    \
    X(CLI_SECONDS, "--seconds", SECONDS(seconds, "S"))                                             \
    X(CLI_META, "--meta", PATH(meta, "FILE"), ONCE)                                                \
    X(CLI_REPLACE_WHERE, "--replace-where", TEXT(replace_where, "JSON", "a filter"))               \
    X(CLI_ALLOW_REPEATS, "--allow-repeats")                                                        \
    X(CLI_REPLACE, "--replace", FLAG(flags, AKIN_UPDATE_REPLACE))                                  \
    X(CLI_SWAP, "--swap")                                                                          \
    X(CLI_AS, "--as", TEXT(as, "NEW", "a collection's name"))                                      \
    X(CLI_WHERE, "--where", TEXT(where, "JSON", "a filter"))                                       \
    X(CLI_SET, "--set", TEXT(set, "JSON", "attributes"))                                           \
    X(CLI_ONLY, "--only", VALUE(only, parse_into_list, "ID,...", ID_LIST))                         \
    X(CLI_EXCLUDE, "--exclude", VALUE(exclude, parse_into_list, "ID,...", ID_LIST))                \
    X(CLI_ID, "--id", VALUE(ids, parse_into_list, "ID,...", ID_LIST))                              \
    X(CLI_ATTRIBUTES, "--attributes",                                                              \
      VALUE(attributes, parse_into_list, "[KEYS]", "names between commas"), .may_be_bare = true)   \
    X(CLI_NO_ATTRIBUTES, "--no-attributes")                                                        \
    X(CLI_NO_VECTORS, "--no-vectors")                                                              \
    X(CLI_BY, "--by", TEXT(by, "PATH", "an attribute's name"))                                     \
    X(CLI_ORDER_BY, "--order-by", TEXT(by, "PATH", "an attribute's name"))                         \
    X(CLI_DESCENDING, "--descending")                                                              \
    X(CLI_LIMIT, "--limit", COUNT(limit, MAX_ROWS))                                                \
    X(CLI_OFFSET, "--offset", VALUE(offset, parse_offset, "N", "a whole number of at least 0"))    \
    X(CLI_SKIP_UNKNOWN, "--skip-unknown", FLAG(search_options.flags, AKIN_SKIP_UNKNOWN))           \
    X(CLI_TIMEOUT, "--timeout", SECONDS(timeout, "SECONDS"))                                       \
    X(CLI_PROMETHEUS, "--prometheus")                                                              \
    X(CLI_CLIENTS, "--clients", COUNT(clients, MAX_CLIENTS))                                       \
    X(CLI_TIMES, "--times", COUNT(times, MAX_ROWS), .short_name = "-n")                            \
    X(CLI_FIELD, "--field", VALUE(fields, parse_into_list, "FIELD", "a field"))                    \
    X(CLI_WEIGHT, "--weight", VALUE(weights, parse_weight, "FIELD=W",                              \
      "a field and a number from 0 to 1e15, such as text=0.5"))                                    \
    X(CLI_FIELD_SCORES, "--field-scores", FLAG(search_options.flags, AKIN_WITH_FIELD_SCORES))      \
    X(CLI_THRESHOLD, "--threshold", VALUE(threshold, parse_score, "X", "a finite number"))         \
    X(CLI_CLUSTERS, "--clusters", FLAG(flags, AKIN_DEDUPE_CLUSTERS))                               \
    X(CLI_DROP_LIST, "--drop-list", FLAG(flags, AKIN_DEDUPE_DROP_LIST))                            \
    X(CLI_BETA, "--beta", NUMBER(beta, 0, DBL_MAX, "B", "a finite number of at least 0"))          \
    X(CLI_STEPS, "--steps", COUNT(steps, AKIN_MAX_STEPS))                                          \
    X(CLI_SETTLE, "--settle")                                                                      \
    X(CLI_TOLERANCE, "--tolerance", NUMBER(tolerance, 1e-7, 1, "X", "a number from 1e-7 to 1"))    \
    X(CLI_ATTENTION, "--attention", PATH(attention, "FILE"))                                       \
    X(CLI_TOP, "--top", COUNT(top, AKIN_MAX_ATTENTION))                                            \
    X(CLI_INTO, "--into", TEXT(into, "NAME", "a collection's name"))                               \
    X(CLI_ID_COLUMN, "--id-column", TEXT(id_column, "NAME", "a name"))                             \
    X(CLI_VECTOR_COLUMN, "--vector-column", TEXT(vector_column, "NAME", "a name"))                 \
    X(CLI_NO_IDS, "--no-ids")                                                                      \
    X(CLI_STRING_IDS, "--string-ids")                                                              \
    X(CLI_HEADER, "--header")                                                                      \
    X(CLI_NO_HEADER, "--no-header")                                                                \
    X(CLI_META_NO_HEADER, "--meta-no-header")                                                      \
    X(CLI_DELIMITER, "--delimiter",                                                                \
      VALUE(text.delimiter, parse_delimiter, "D", "comma, tab, semicolon or bar"))                 \
    X(CLI_QUOTING, "--quoting", VALUE(text.quoting, parse_quoting, "Q", "csv, none or backslash")) \
    X(CLI_DECIMAL_MARK, "--decimal-mark",                                                          \
      VALUE(text.decimal_mark, parse_decimal_mark, "M", "point or comma"))                         \
    X(CLI_DATE_ORDER, "--date-order",                                                              \
      VALUE(text.date_order, parse_date_order, "O", "dmy, mdy, ymd or excel"))                            \
    X(CLI_TEXT_COLUMNS, "--text-columns",                                                          \
      TEXT(text.text_columns, "A,...", "names between commas"))                                    \
    X(CLI_NUMBER_COLUMNS, "--number-columns", \
 TEXT(text.number_columns, "A,B", "names between commas")) \
    X(CLI_MISSING, "--missing", TEXT(text.missing, "WORD,...", "words between commas"))            \
    X(CLI_SKIP_LINES, "--skip-lines",                                                              \
      VALUE(text.skip_lines, parse_lines, "N,...", "numbers of lines, such as 1-3,7"), ONCE)       \
    X(CLI_KEEP_LAST_ROW, "--keep-last-row")                                                        \
    X(CLI_THEN, "--then", VALUE(thens, parse_then, "KERNEL", "a kernel's name, up to 31 times"))   \
    X(CLI_PARAM, "--param",                                                                        \
      VALUE(params, parse_param, "KEY=VALUE", "a name and a value, such as axis=0"))               \
    X(CLI_SEARCH, "--search", TEXT(search, "NAME", "a collection's name"))                         \
    X(CLI_PROFILE, "--profile")                                                                    \
    X(CLI_DRY, "--dry", FLAG(flags, AKIN_RUN_DRY))                                                 \
    X(CLI_TUNE, "--tune")

/* These pass straight into akin_search_options, and have their help after the id. A row here, of a
 * value or of a FLAG, is all that search, graph and run need of a new option. */
#define CLI_SEARCH_OPTIONS(X)                                                                      \
    X(CLI_GROUP_BY, "the best row of each of the k best values of an attribute", "--group-by",     \
      TEXT(search_options.group_by, "KEY", "an attribute's name"))                                 \
    X(CLI_PER_GROUP, "with --group-by, up to so many rows of each value (default: 1)",             \
      "--per-group", COUNT(search_options.per_group, AKIN_MAX_K))                                  \
    X(CLI_VECTORS, "show each hit's stored vectors", "--vectors",                                  \
      FLAG(search_options.flags, AKIN_WITH_VECTORS))
// clang-format on

#define CLI_OPTION_ID(id, ...) id,
#define CLI_SEARCH_OPTION_HELP(id, help, ...) {id, help},
