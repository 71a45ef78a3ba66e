#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "output/stream.h"
#include "unit.h"

#define LINE_LENGTH 10

static struct event_base *loop;
static struct error error;
static FILE *reader;

static struct stream *open_pipe(void)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);

    static char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[1]);

    struct stream *stream = stream_open(path, loop, &error);

    close(ends[1]);
    reader = fdopen(ends[0], "r");
    return stream;
}

static void write_lines(struct stream *stream, long count)
{
    for (long i = 0; i < count; i++)
        fprintf(stream_file(stream), "%0*ld\n", LINE_LENGTH - 1, i);
    assert_int_equal(stream_flush(stream, &error), 0);
}

/* Returns how many lines came in order. */
static void *read_lines(void *)
{
    char line[32];
    long count = 0;

    while (fgets(line, sizeof(line), reader))
        count += atol(line) == count;
    fclose(reader);
    return (void *)count;
}

static void assert_all_arrive(struct stream *stream, pthread_t thread, long count)
{
    void *arrived;

    assert_int_equal(stream_close(stream, &error), 0);
    pthread_join(thread, &arrived);
    assert_int_equal((long)arrived, count);
}

static void an_idle_reader_delays_nothing_and_gets_everything_later(void **)
{
    struct stream *stream = open_pipe();
    long count = STREAM_BACKLOG_MAX / LINE_LENGTH / 2;
    pthread_t thread;

    write_lines(stream, count);
    pthread_create(&thread, nullptr, read_lines, nullptr);
    assert_int_equal(event_base_dispatch(loop), 1);
    assert_all_arrive(stream, thread, count);
}

static void nothing_is_lost_past_the_backlog_or_without_blocking(void **)
{
    struct stream *stream = open_pipe();
    long count = STREAM_BACKLOG_MAX / LINE_LENGTH * 3;
    pthread_t thread;

    fcntl(stream_fd(stream), F_SETFL, O_NONBLOCK);
    pthread_create(&thread, nullptr, read_lines, nullptr);
    write_lines(stream, count);
    assert_all_arrive(stream, thread, count);
}

static void a_closed_pipe_is_told_once(void **)
{
    struct stream *stream = open_pipe();

    fclose(reader);
    fputs("text\n", stream_file(stream));
    assert_int_equal(stream_flush(stream, &error), -EPIPE);
    assert_non_null(strstr(error.text, "closed by its reader"));
    fputs("more\n", stream_file(stream));
    assert_int_equal(stream_close(stream, &error), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_reader_delays_nothing_and_gets_everything_later),
        cmocka_unit_test(nothing_is_lost_past_the_backlog_or_without_blocking),
        cmocka_unit_test(a_closed_pipe_is_told_once),
    };

    signal(SIGPIPE, SIG_IGN);
    loop = event_base_new();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
