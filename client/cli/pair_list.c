#include "client/cli/pair_list.h"

#include "client/cli/results.h"

akin_status cli_check_text_output(const cli_args *args, bool *json, akin_error *err) {
    const cli_results_format *format;
    if (cli_results_format_for(args->output, args->given[CLI_JSON], &format, NULL) != AKIN_OK ||
        !cli_results_show_attributes(format, true))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s cannot write .%s; use .jsonl or, for text, .txt", args->command,
                         cli_path_extension(args->output));
    *json = cli_results_are_json(format);
    return AKIN_OK;
}

void cli_pair_list_add(cli_pair_list *list, cli_id a, cli_id b, float score,
                       const float *own_scores) {
    FILE *stream = list->output.stream;
    int score_columns = list->fields ? 14 : 0;
    if (list->count++ == 0 && !list->json)
        fprintf(stream, "%12s %12s  %-*s%s\n", "a", "b", score_columns, list->score_name,
                list->fields ? "  fields" : "");
    if (list->json) {
        fputs("{\"a\": ", stream);
        cli_json_id(stream, a);
        fputs(", \"b\": ", stream);
        cli_json_id(stream, b);
        fprintf(stream, ", \"score\": %s", cli_score(score).text);
    } else {
        fprintf(stream, "%12s %12s  %-*s", cli_id_text(a).text, cli_id_text(b).text, score_columns,
                cli_score(score).text);
    }
    if (list->fields) {
        fputs(list->json ? ", \"field_scores\": " : "  ", stream);
        cli_print_field_scores(stream, list->fields, own_scores);
    }
    fputs(list->json ? "}\n" : "\n", stream);
}
