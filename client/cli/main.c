/* akin, the command line of akind. */
#include "client/cli/command.h"
#include "client/cli/write/output.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

enum { DONE = 0, FAILED = 1, WRONG_USAGE = 2 };

/* If a standard stream was closed, the socket would get its number and then its output. The
 * stand-in is opened in the opposite direction, so that it fails as the closed stream would. */
static void occupy_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static int wrong_usage(const cli_command *command, const akin_error *err) {
    fprintf(stderr, "akin: %s\nTry 'akin %s%s--help'.\n", err->message,
            command ? command->name : "", command ? " " : "");
    return WRONG_USAGE;
}

static int finish(akin_status status, akin_error *err) {
    if (status == AKIN_OK)
        status = cli_flush(stdout, "standard output", err);
    if (status == AKIN_OK || cli_stdout_was_abandoned())
        return DONE;
    fprintf(stderr, "akin: %s\n", err->message);
    return FAILED;
}

static void give_up_waiting(int number) {
    static const char message[] = "akin: the daemon has its socket open but does not answer; it is "
                                  "still starting, or stuck: wait longer, or see its log\n";
    (void)number;
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(FAILED);
}

static akin_status connect_within(const cli_args *args, akin_client **out, akin_error *err) {
    const akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = args->socket,
                  .timeout_ms = (uint64_t)ceil(1e3 * args->timeout));
    const double deadline = akin_now() + args->wait;
    for (;;) {
        akin_status status = akin_connect(&options, out, err);
        if (status != AKIN_UNAVAILABLE || args->wait == 0)
            return status;
        if (akin_now() >= deadline)
            return akin_fail(err, status, "after %g s: %s", args->wait, err->message);
        usleep(20000);
    }
}

static akin_status run(const cli_command *command, const cli_args *args, akin_error *err) {
    akin_client *client = NULL;
    if (args->wait > 0) {
        /* Calls block, so only a signal ends a wait for an answer. */
        signal(SIGALRM, give_up_waiting);
        alarm((unsigned)args->wait + 2);
    }
    AKIN_TRY(connect_within(args, &client, err));
    akin_status status = command->run(client, args, err);
    akin_close(client);
    return status;
}

/* Turns `akin help add` into `akin add --help`. */
static void resolve_help(cli_args *args) {
    while (args->command && strcmp(args->command, "help") == 0) {
        args->given[CLI_HELP] = true;
        args->command = NULL;
        if (args->operand_count) {
            args->command = *args->operands++;
            args->operand_count--;
        }
    }
}

static akin_status check_usage(const cli_command *command, const cli_args *args, akin_error *err) {
    if (args->command && !command)
        return akin_fail(err, AKIN_INVALID, "unknown command \"%s\"", args->command);
    if (args->given[CLI_HELP] || args->given[CLI_VERSION])
        return AKIN_OK;
    if (!command)
        return akin_fail(err, AKIN_INVALID, "name a command, such as add, search or status");
    return cli_command_check(command, args, err);
}

int main(int argc, char **argv) {
    occupy_standard_streams();
    /* Failed writes become errors, so that temporary files and collections are still removed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    akin_error err;
    cli_args args;
    akin_status status = cli_parse(argv + 1, argc > 1 ? (size_t)argc - 1 : 0, &args, &err);
    resolve_help(&args);
    const cli_command *command = cli_command_find(args.command);
    if (status != AKIN_OK || check_usage(command, &args, &err) != AKIN_OK)
        return wrong_usage(command, &err);

    if (args.given[CLI_VERSION])
        printf(args.given[CLI_JSON] ? "{\"version\": \"%s\"}\n" : "akin %s\n", akin_version());
    else if (args.given[CLI_HELP] || !command)
        cli_print_help(command);
    else
        status = run(command, &args, &err);
    return finish(status, &err);
}
