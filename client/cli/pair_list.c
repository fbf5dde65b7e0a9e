#include "client/cli/pair_list.h"

#include "client/cli/write/print_csv.h"

akin_status cli_check_text_output(const cli_args *args, akin_error *err) {
    const cli_results_format format = cli_results_format_of(args->output, false);
    if (format != CLI_UNWRITABLE && format < CLI_AS_IVECS)
        return AKIN_OK;
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "%s cannot write .%s; use .jsonl, .csv or, for text, .txt", args->command,
                     cli_path_extension(args->output));
}

void cli_pair_list_begin(const cli_pair_list *list) {
    if (list->form != CLI_AS_CSV)
        return;
    fputs("a,b,score", list->output.stream);
    cli_csv_field_score_names(list->output.stream, list->fields);
    putc('\n', list->output.stream);
}

static void add_csv(const cli_pair_list *list, cli_id a, cli_id b, float score,
                    const float *own_scores) {
    FILE *stream = list->output.stream;
    cli_csv_id(stream, a);
    putc(',', stream);
    cli_csv_id(stream, b);
    fprintf(stream, ",%s", cli_score(score).text);
    cli_csv_field_scores(stream, list->fields, own_scores);
    putc('\n', stream);
}

void cli_pair_list_add(cli_pair_list *list, cli_id a, cli_id b, float score,
                       const float *own_scores) {
    FILE *stream = list->output.stream;
    const bool json = list->form == CLI_AS_JSON;
    int score_columns = list->fields ? 14 : 0;
    if (list->count++ == 0 && list->form == CLI_AS_TABLE)
        fprintf(stream, "%12s %12s  %-*s%s\n", "a", "b", score_columns, list->score_name,
                list->fields ? "  fields" : "");
    if (list->form == CLI_AS_CSV) {
        add_csv(list, a, b, score, own_scores);
        return;
    }
    if (json) {
        cli_json_id(stream, "{\"a\": ", a);
        cli_json_id(stream, ", \"b\": ", b);
        fprintf(stream, ", \"score\": %s", cli_score(score).text);
    } else {
        fprintf(stream, "%12s %12s  %-*s", cli_id_text(a).text, cli_id_text(b).text, score_columns,
                cli_score(score).text);
    }
    if (list->fields)
        cli_print_field_scores(stream, json ? ", \"field_scores\": " : "  ", list->fields,
                               own_scores);
    fputs(json ? "}\n" : "\n", stream);
}
