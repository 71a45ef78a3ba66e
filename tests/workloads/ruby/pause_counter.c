/* An extension that counts pauses and whole collections by the collector's own events. */
#include <ruby/ruby.h>

#include <ruby/debug.h>
#include <time.h>

static double pause_start, pause_seconds, collection_start, collection_seconds;
static long pauses;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void on_event(VALUE tracepoint, void *unused)
{
    static int has_swept;

    switch (rb_tracearg_event_flag(rb_tracearg_from_tracepoint(tracepoint))) {
    case RUBY_INTERNAL_EVENT_GC_ENTER:
        pause_start = now();
        break;
    case RUBY_INTERNAL_EVENT_GC_START:
        collection_start = pause_start;
        break;
    case RUBY_INTERNAL_EVENT_GC_END_SWEEP:
        has_swept = 1;
        break;
    case RUBY_INTERNAL_EVENT_GC_EXIT:
        pauses++;
        pause_seconds += now() - pause_start;
        if (has_swept)
            collection_seconds += now() - collection_start;
        has_swept = 0;
        break;
    }
}

static VALUE pause_counts(VALUE self)
{
    return rb_sprintf("{\"count\":%ld,\"seconds\":%f,\"collection_seconds\":%f}", pauses,
                      pause_seconds, collection_seconds);
}

void Init_pause_counter(void)
{
    rb_event_flag_t events = RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_START |
                             RUBY_INTERNAL_EVENT_GC_END_SWEEP | RUBY_INTERNAL_EVENT_GC_EXIT;
    VALUE tracepoint = rb_tracepoint_new(0, events, on_event, NULL);

    /* Enabled in the middle of a collection, it would see an end without a start. */
    rb_gc_start();
    rb_gc_register_mark_object(tracepoint);
    rb_tracepoint_enable(tracepoint);
    rb_define_global_function("pause_counts", pause_counts, 0);
}
