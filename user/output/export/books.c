#include "output/export/books.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "output/export/setting.h"

#define OTHER "other"

/* jitstat's own environment names only the targets that do not name themselves. */
static const char *service_of(const struct options *options, const struct subject *subject)
{
    if (options->service)
        return options->service;
    if (*subject->service && strcmp(subject->service, subject->program) != 0)
        return subject->service;
    return setting_service() ?: *subject->program ? subject->program : subject->runtime;
}

#define COPY(field, text) memcpy(field, text, strnlen(text, sizeof(field) - 1))

void books_source(const struct books *books, const struct subject *subject, struct source *source)
{
    const char *service = service_of(books->options, subject);

    memset(source, 0, sizeof(*source));
    COPY(source->service, service);
    text_clean(source->service);
    COPY(source->runtime, subject->runtime);
    if (!books->sum_containers) {
        COPY(source->container, subject->container);
        COPY(source->pod, subject->pod);
    }
    if (books->options->per_process) {
        source->pid = subject->pid;
        source->created = subject->created;
    }
}

const char *books_pid(const struct books *books, const struct source *source, char text[16])
{
    if (!books->options->per_process)
        return nullptr;
    snprintf(text, 16, "%d", source->pid);
    return source->pid ? text : OTHER;
}

static bool is_transient(const struct source *source)
{
    return source->pid || *source->container || *source->pod;
}

static bool has_room(const struct books *books, const struct source *source)
{
    if (is_transient(source))
        return books->transient < BOOKS_TRANSIENT_MAX && books->ended < BOOKS_ENDED_MAX;
    return books->services < BOOKS_SERVICES_MAX || !strcmp(source->service, OTHER);
}

/* Leaves only the service and the runtime, or else only the runtime. */
static void widen(struct source *source)
{
    struct source narrow = *source;
    const char *service = is_transient(&narrow) ? narrow.service : OTHER;

    memset(source, 0, sizeof(*source));
    COPY(source->service, service);
    COPY(source->runtime, narrow.runtime);
}

/* A reused PID has the labels of its predecessor, so the two must share an account. */
#define KEY_SIZE (offsetof(struct source, pid) + sizeof(pid_t))

static struct account *account_of(struct books *books, const struct process_report *process)
{
    struct account *account;
    struct source source;

    for (books_source(books, process->subject, &source);; widen(&source)) {
        HASH_FIND(hh, books->accounts, &source, KEY_SIZE, account);
        if (account)
            return account;
        if (has_room(books, &source))
            break;
    }
    account = alloc_new(struct account);
    memcpy(&account->source, &source, sizeof(source));
    if (source.pid)
        COPY(account->version, process->subject->version);
    account->start = books->time - process->duration;
    HASH_ADD(hh, books->accounts, source, KEY_SIZE, account);
    *(is_transient(&source) ? &books->transient : &books->services) += 1;
    books->ended += is_transient(&source) && process->ended;
    return account;
}

static void count_estimates(struct values *into, const struct values *delta)
{
    int counted = -1;

    values_each(series, delta) {
        if (series->cell.estimated && series->metric != counted) {
            counted = series->metric;
            values_cell(into, METRIC_WATCH_ESTIMATES, catalogue_get(counted)->name)->sum++;
        }
    }
}

static void add_process(struct account *account, const struct process_report *process, bool live)
{
    if (live) {
        values_merge(&account->now, process->delta);
    } else {
        /* Its levels would add to those of the process that replaces it. */
        values_each(series, process->delta) {
            if (catalogue_get(series->metric)->kind != KIND_GAUGE)
                cell_merge(values_cell(&account->now, series->metric, series->label),
                           &series->cell);
        }
    }
    count_estimates(&account->now, process->delta);
    values_cell(&account->now, METRIC_WATCH_TIME, nullptr)->sum += process->duration;
    values_cell(&account->now, METRIC_WATCH_PROCESSES, nullptr)->sum += live;
}

void books_add(struct books *books, const struct report *report)
{
    books->time = report->time;
    report_each(process, report)
        add_process(account_of(books, process), process, !process->ended || report->last);

    books->ended = 0;
    for (struct account *account = books->accounts; account; account = account->hh.next) {
        account->silence = account->now.series.count ? 0 : account->silence + report->duration;
        account->live = values_cell(&account->now, METRIC_WATCH_PROCESSES, nullptr)->sum;
        books->ended += is_transient(&account->source) && !account->live;
        values_advance(&account->values, &account->now);
        values_free(&account->now);
    }
}

static void forget(struct books *books, struct account *account)
{
    bool transient = is_transient(&account->source);

    *(transient ? &books->transient : &books->services) -= 1;
    books->ended -= transient && !account->live;
    HASH_DEL(books->accounts, account); /* NOLINT(clang-analyzer-unix.Malloc) */
    values_free(&account->values);
    free(account);
}

/* A service may come back, so its totals are kept unless their place is needed. */
static bool is_over(const struct books *books, const struct account *account, uint64_t linger)
{
    if (account->live)
        return false;
    if (is_transient(&account->source))
        return account->silence >= linger;
    return books->services >= BOOKS_SERVICES_MAX && account->silence >= BOOKS_LINGER;
}

void books_expire(struct books *books)
{
    struct account *account, *next;

    HASH_ITER(hh, books->accounts, account, next) {
        if (is_over(books, account, BOOKS_LINGER))
            forget(books, account);
    }
}

void books_settle(struct books *books, bool deltas)
{
    struct account *account, *next;

    HASH_ITER(hh, books->accounts, account, next) {
        if (is_over(books, account, 0)) {
            forget(books, account);
        } else if (deltas) {
            /* The series stay, so that the limit on labels holds over all pushes. */
            values_each(series, &account->values)
                cell_free(&series->cell);
            account->start = books->time;
        }
    }
}

void books_free(struct books *books)
{
    struct account *account, *next;

    HASH_ITER(hh, books->accounts, account, next)
        forget(books, account);
}

bool series_is_exported(const struct values *values, const struct series *series)
{
    const struct cell *cell = &series->cell;

    if (catalogue_get(series->metric)->kind == KIND_RATIO)
        return cell->count;
    return series->label || cell->sum || cell->count || !values_next(values, series);
}
