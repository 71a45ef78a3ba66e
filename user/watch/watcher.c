/* The event loop: ticks, signals and notices, from start-up to the last report. */
#include "watch/watcher.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/calibrate.h"
#include "watch/doctor.h"
#include "watch/privileges.h"
#include "watch/search.h"
#include "watch/signals.h"
#include "watch/start.h"

/* Drained at least this often, so that no map fills and what a label points to is still there. */
#define COLLECT_EVERY SECOND
/* And this often while waiting for a chosen process to load a runtime. */
#define WAIT_EVERY (10 * MILLISECOND)
#define SLOW_EVERY (50 * MILLISECOND)
#define SEARCH_EVERY (2 * SECOND)
#define SWEEP_EVERY (15 * SECOND)

struct watcher {
    struct scene scene;
    struct family family;
    struct search search;
    struct launch launch;
    int signals;
    VECTOR(struct event *) events;
    struct event *clock;
    uint64_t next_tick;
    uint64_t last_tick;
    uint64_t ticks;
};

enum report_kind {
    REPORT_INTERVAL,
    REPORT_LAST,
    REPORT_TOTALS,
};

static void report(struct watcher *watcher, enum report_kind kind)
{
    struct scene *scene = &watcher->scene;
    VECTOR(struct process_report) reports = {};
    uint64_t now = clock_now();
    struct error error;

    family_collect(&watcher->family, kind == REPORT_LAST);
    family_each(process, &watcher->family)
    {
        struct meter *meter = process->meter;

        if (!meter || !(meter->announced || kind == REPORT_LAST))
            continue;
        process_announce(process);
        meter_review(meter, &process->bindings);

        /* Totals on request are made in a copy, and so take nothing from the interval. */
        struct values *total =
            kind == REPORT_TOTALS ? alloc_new(struct values) : &meter->sink.total;
        struct process_report *entry = vector_push(&reports);

        if (kind == REPORT_TOTALS)
            values_merge(total, &meter->sink.total);
        *entry = meter_report(meter, total, now);
        entry->ended |= kind == REPORT_LAST;
    }

    struct report whole = {clock_wall(now), now - watcher->last_tick, reports.items, reports.count,
                           kind == REPORT_LAST};

    if (kind == REPORT_TOTALS) {
        scene_check(scene, outputs_totals(scene->outputs, &whole, &error), &error);
        vector_each(entry, &reports) {
            values_free((struct values *)entry->total);
            free((void *)entry->total);
        }
    } else {
        scene_check(scene, outputs_report(scene->outputs, &whole, &error), &error);
        watcher->last_tick = now;
        family_prune(&watcher->family, true);
        family_each(process, &watcher->family)
        {
            if (process->meter && process->meter->announced)
                meter_next_interval(process->meter, now);
        }
    }
    vector_free(&reports);
}

static void stop(struct watcher *watcher)
{
    event_base_loopbreak(watcher->scene.loop);
}

static void stop_if_all_gone(struct watcher *watcher)
{
    if (!watcher->family.running && watcher->scene.options->selection.pids.count)
        stop(watcher);
}

static void set_clock(struct watcher *watcher)
{
    bool waiting = !watcher->scene.announced && !watcher->family.wants;
    uint64_t longest = waiting ? WAIT_EVERY : COLLECT_EVERY;
    uint64_t now = clock_now();
    uint64_t left = watcher->next_tick > now ? watcher->next_tick - now : 0;
    struct timeval delay = clock_timeval((left < longest ? left : longest) + MICROSECOND);

    evtimer_add(watcher->clock, &delay);
}

static void on_clock(struct watcher *watcher)
{
    const struct options *options = watcher->scene.options;
    uint64_t now = clock_now();

    if (now < watcher->next_tick) {
        family_collect(&watcher->family, false);
    } else if (++watcher->ticks == options->count) {
        stop(watcher);
    } else {
        report(watcher, REPORT_INTERVAL);
        /* Ticks that were missed, as when jitstat was stopped, make one long interval. */
        watcher->next_tick +=
            ((now - watcher->next_tick) / options->interval + 1) * options->interval;
    }
    stop_if_all_gone(watcher);
    set_clock(watcher);
}

static void on_notices(struct watcher *watcher)
{
    family_read_notices(&watcher->family);
    stop_if_all_gone(watcher);
}

static void on_signal(struct watcher *watcher)
{
    enum wish wish = signals_read(watcher->signals, &watcher->launch);

    if (wish == WISH_STOP)
        stop(watcher);
    else if (wish == WISH_TOTALS)
        report(watcher, REPORT_TOTALS);
}

static void on_slow(struct watcher *watcher)
{
    family_read_slow(&watcher->family);
}

static void on_search(struct watcher *watcher)
{
    start_found(search_run(&watcher->search, &watcher->family));
}

static void on_sweep(struct watcher *watcher)
{
    images_sweep(watcher->scene.images);
}

#define HANDLER(name)                                               \
    static void name##_event(evutil_socket_t, short, void *watcher) \
    {                                                               \
        name(watcher);                                              \
    }
HANDLER(on_clock)
HANDLER(on_notices)
HANDLER(on_signal)
HANDLER(on_slow)
HANDLER(on_search)
HANDLER(on_sweep)

/* When `fd` is readable, or for -1 after each `period`. */
static struct event *listen_for(struct watcher *watcher, int fd, uint64_t period,
                                event_callback_fn handler)
{
    struct event *event = must(event_new(
        watcher->scene.loop, fd, fd < 0 ? EV_PERSIST : EV_PERSIST | EV_READ, handler, watcher));
    struct timeval time = clock_timeval(period);

    event_add(event, fd < 0 ? &time : nullptr);
    return *vector_push(&watcher->events) = event;
}

static void run_loop(struct watcher *watcher)
{
    struct scene *scene = &watcher->scene;

    listen_for(watcher, engine_notice_fd(scene->engine), 0, on_notices_event);
    listen_for(watcher, watcher->signals, 0, on_signal_event);
    listen_for(watcher, -1, SWEEP_EVERY, on_sweep_event);
    if (scene->options->stall_threshold != STALLS_OFF)
        listen_for(watcher, -1, SLOW_EVERY, on_slow_event);
    if (watcher->family.wants)
        listen_for(watcher, -1, SEARCH_EVERY, on_search_event);
    watcher->clock = listen_for(watcher, -1, COLLECT_EVERY, on_clock_event);
    watcher->last_tick = clock_now();
    watcher->next_tick = watcher->last_tick + scene->options->interval;
    set_clock(watcher);

    family_each(process, &watcher->family) process_announce(process);
    if (watcher->launch.pid)
        launch_release(&watcher->launch);
    if (!scene->status)
        event_base_dispatch(scene->loop);
    report(watcher, REPORT_LAST);
}

static struct event_base *make_loop(void)
{
    struct event_config *config = must(event_config_new());

    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);

    struct event_base *loop = must(event_base_new_with_config(config));

    event_config_free(config);
    return loop;
}

/* Each process takes a descriptor or a few. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int open_engine(struct scene *scene, struct error *error)
{
    const struct options *options = scene->options;
    struct engine_options wanted = {
        .slow = options->stall_threshold,
        .quantum = budget_quantum(options->budget),
        .follow_forks = options->selection.children,
        .every_exec = selection_is_search(&options->selection),
        .sampler = options->cpu_share,
    };
    int status = engine_open(&wanted, &scene->engine, error);

    if (status < 0)
        return status;
    scene->images = images_new(scene->engine, options);
    privileges_drop(!engine_facts(scene->engine)->multi_links, options->selection.command);
    return calibrate(scene->engine, error);
}

static int attach(struct watcher *watcher, struct error *error)
{
    struct family *family = &watcher->family;

    if (watcher->launch.pid) {
        struct process *child = family_add(family, watcher->launch.pid);

        if (child) {
            /* Until exec it is a copy of jitstat. */
            child->borrows_memory = true;
            attach_expected(child, watcher->launch.path ?: "");
        }
        return 0;
    }
    if (!selection_is_search(watcher->search.selection))
        return start_pids(family, error);
    family->wants = search_matches;
    family->context = &watcher->search;
    on_search(watcher);
    if (!family->processes)
        say("no process matches yet; waiting for one");
    return 0;
}

static int open_all(struct watcher *watcher, struct error *error)
{
    struct scene *scene = &watcher->scene;
    const struct options *options = scene->options;
    const struct selection *selection = &options->selection;
    int status = proc_init(error) ?: search_init(&watcher->search, selection, error)
                 ?: start_check_pids(selection, error) ?: privileges_check(error);

    if (!status && selection->command)
        status = launch_prepare(&watcher->launch, selection->command, error);
    if (status < 0)
        return status;
    watcher->signals = signals_open(&watcher->launch);
    raise_file_limit();
    scene->loop = make_loop();
    family_init(&watcher->family, scene);
    if (options->command != COMMAND_DOCTOR)
        status = outputs_open(options, scene->loop, &scene->outputs, error);
    if (status < 0)
        return status;
    status = open_engine(scene, error) ?: attach(watcher, error);
    return status == -EINVAL ? -EIO : status;
}

/* The probes go first, so that the target is free of them while the outputs take their time. */
static void close_all(struct watcher *watcher)
{
    struct scene *scene = &watcher->scene;
    struct error error;

    vector_each(event, &watcher->events)
        event_free(*event);
    vector_free(&watcher->events);
    family_free(&watcher->family);
    scene_check(scene, outputs_close(scene->outputs, &error), &error);
    images_free(scene->images);
    engine_close(scene->engine);
    search_free(&watcher->search);
    if (scene->loop)
        event_base_free(scene->loop);
}

/* The command's status is jitstat's, whatever became of the watch. */
static int outlast_command(struct watcher *watcher, const struct error *error, int status)
{
    if (status < 0)
        say("%s", error->text);
    while (!launch_reap(&watcher->launch))
        signals_read(watcher->signals, &watcher->launch);
    return watcher->launch.status;
}

int watcher_run(const struct options *options, struct error *error)
{
    struct watcher watcher = {.scene.options = options, .signals = -1};
    struct scene *scene = &watcher.scene;

    scene->status = open_all(&watcher, &scene->error);
    if (!scene->status && options->command == COMMAND_DOCTOR) {
        family_each(process, &watcher.family) process_announce(process);
        doctor_print(&watcher.family);
    } else if (!scene->status) {
        run_loop(&watcher);
        if (!scene->announced && !watcher.family.wants && !scene->status &&
            !launch_failed(&watcher.launch))
            scene->status = start_explain_nothing(options, &scene->error);
    }
    close_all(&watcher);
    *error = scene->error;

    int status =
        watcher.launch.released ? outlast_command(&watcher, error, scene->status) : scene->status;

    launch_free(&watcher.launch);
    cleanup_close(&watcher.signals);
    return status;
}
