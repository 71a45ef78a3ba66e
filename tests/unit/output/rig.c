#include "output/rig.h"

#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "bucket.h"
#include "unit.h"

static struct error error;

void rig_open(struct rig *rig, const char *arguments)
{
    int argc = 0;

    setenv("TZ", "UTC", 1);
    *rig = (struct rig){.time = 1700000000 * SECOND, .path = "/tmp/jitstat-XXXXXX"};
    close(mkstemp(rig->path));
    rig->words = alloc_format("jitstat 1 %s %s", arguments, rig->path);
    for (char *word = strtok(rig->words, " "); word; word = strtok(nullptr, " "))
        rig->argv[argc++] = word;
    rig->loop = event_base_new();
    assert_int_equal(options_parse(argc, rig->argv, &rig->options, &error), 0);
    assert_int_equal(outputs_open(&rig->options, rig->loop, &rig->outputs, &error), 0);
}

struct rig_process *rig_add(struct rig *rig, const char *runtime, pid_t pid, pid_t parent)
{
    struct rig_process *process = rig->processes;

    while (process->live)
        process++;
    *process = (struct rig_process){
        .subject = {++rig->ids, pid, parent, rig->time, rig->time, runtime, "1.2", "", "app"},
        .live = true,
    };
    return process;
}

void rig_attach(struct rig *rig, const struct rig_process *process)
{
    assert_int_equal(outputs_attach(rig->outputs, &process->subject, &error), 0);
}

static void hand_over(struct rig *rig, typeof(outputs_report) *call)
{
    struct process_report parts[RIG_PROCESSES];
    struct report report = {rig->time, SECOND, parts, 0, false};

    for (struct rig_process *p = rig->processes; p < rig->processes + RIG_PROCESSES; p++) {
        if (p->live)
            parts[report.count++] =
                (struct process_report){&p->subject, &p->delta,  &p->total, &p->findings,
                                        SECOND,      p->watched, p->ended,  nullptr};
    }
    assert_int_equal(call(rig->outputs, &report, &error), 0);
}

void rig_tick(struct rig *rig)
{
    rig->time += SECOND;
    for (struct rig_process *p = rig->processes; p < rig->processes + RIG_PROCESSES; p++) {
        values_advance(&p->total, &p->delta);
        p->watched += SECOND;
    }
    hand_over(rig, outputs_report);
    for (struct rig_process *p = rig->processes; p < rig->processes + RIG_PROCESSES; p++) {
        values_free(&p->delta);
        if (p->ended) {
            values_free(&p->total);
            findings_free(&p->findings);
            p->live = false;
        }
    }
}

void rig_totals(struct rig *rig)
{
    hand_over(rig, outputs_totals);
}

void rig_stall(struct rig *rig, const struct stall *stall)
{
    assert_int_equal(outputs_stall(rig->outputs, stall, &error), 0);
}

char *rig_close(struct rig *rig)
{
    char *text = nullptr;

    for (int i = 0; i < RIG_PROCESSES; i++)
        rig->processes[i].ended = true;
    rig_tick(rig);
    assert_int_equal(outputs_close(rig->outputs, &error), 0);
    event_base_free(rig->loop);
    options_free(&rig->options);
    free(rig->words);

    FILE *file = fopen(rig->path, "r");

    assert_true(getdelim(&text, &(size_t){}, '\0', file) > 0);
    fclose(file);
    unlink(rig->path);
    return text;
}

void values_time(struct values *values, int metric, const char *label, uint64_t duration)
{
    struct cell one = {.count = 1, .sum = duration, .max = duration};

    histogram_add(&one.histogram, bucket_of(duration), 1);
    cell_merge(values_cell(values, metric, label), &one);
    cell_free(&one);
}
