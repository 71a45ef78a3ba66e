#include "watch/doctor.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

static void print_kernel(const struct engine *engine)
{
    const struct costs *costs = &engine_board(engine)->costs;
    struct utsname system;

    uname(&system);
    printf("Linux %s, %s links\n", system.release,
           engine_facts(engine)->multi_links ? "uprobe_multi" : "perf-event");
    printf("A hit costs %.2f us, or %.1f us on an instruction that the kernel steps.\n",
           (double)costs->emulated / MICROSECOND, (double)costs->stepped / MICROSECOND);
}

static void print_binding(const struct binding *binding)
{
    const struct image *image = binding->image;
    auto_free char *path = alloc_format("%s", binary_path(image->binary));
    size_t stepped = 0;

    vector_each(planned, &image->plan.sites)
        stepped += planned->site.stepped;
    printf("%s: %zu probe sites, %zu of them stepped\n", text_clean(path), image->plan.sites.count,
           stepped);
}

static void print_metrics(const char *heading, const char *const *notes)
{
    for (int metric = 0; metric < catalogue_size(); metric++) {
        if (!notes[metric])
            continue;
        if (heading)
            printf("\n%s\n", heading);
        heading = nullptr;
        printf("  %-30s %s\n", catalogue_get(metric)->name, notes[metric]);
    }
}

static void print_process(const struct process *process)
{
    const struct subject *subject = &process->meter->subject;

    printf("\n%s%s%s%s%s, pid %d\n", subject->runtime, *subject->version ? " " : "",
           subject->version, *subject->features ? " " : "", subject->features, subject->pid);
    vector_each(binding, &process->bindings)
        print_binding(binding);
    print_metrics("Measured, and from what:", process->meter->source);
    print_metrics("Not available, and why:", subject->unavailable);
    for (size_t i = 0; i < ADVICE_MAX && subject->advice[i]; i++)
        printf("%s  %s\n", i ? "" : "\nAdvice:\n", subject->advice[i]);
}

/* Workers say nothing that the first process of their binary has not. */
static bool is_first_of_its_kind(const struct family *family, const struct process *process)
{
    family_each(other, family)
    {
        if (other->meter && other->meter->image == process->meter->image)
            return other == process;
    }
    return false;
}

void doctor_print(const struct family *family)
{
    print_kernel(family->scene->engine);
    family_each(process, family)
    {
        if (process->meter && is_first_of_its_kind(family, process))
            print_process(process);
        else if (!process->meter && attach_has_runtime(process))
            printf("\nThe runtime of process %d has not finished starting.\n", process->pid);
    }
}
