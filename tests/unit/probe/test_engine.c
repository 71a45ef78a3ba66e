/* Each test runs with both kinds of link. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "base/clock.h"
#include "bucket.h"
#include "probe/calibrate.h"
#include "probe/trial.h"

#define THREADS 4
#define CALLS 20000

#define TARGET __attribute__((noipa, no_sanitize("address", "undefined")))

static bool perf_links;
static volatile uint64_t global;
static bool next_batch_fails;

/* Stands before libbpf's, to fail as the kernel does when it cannot lock a bucket part way. */
int bpf_map_lookup_and_delete_batch(int fd, void *in, void *out, void *keys, void *values,
                                    __u32 *count, const struct bpf_map_batch_opts *options)
{
    typeof(bpf_map_lookup_and_delete_batch) *real = dlsym(RTLD_NEXT, __func__);
    int status = real(fd, in, out, keys, values, count, options);

    status = next_batch_fails ? -EBUSY : status;
    next_batch_fails = false;
    return status;
}

TARGET static void first([[maybe_unused]] uint64_t a, [[maybe_unused]] uint64_t b)
{
    __asm__ volatile("nop");
}

TARGET static void second([[maybe_unused]] uint64_t a, [[maybe_unused]] uint64_t b)
{
    __asm__ volatile("nop");
}

static struct trial *start(struct engine_options options)
{
    options.perf_links = perf_links;
    return trial_new(options);
}

static void *call_often(void *finished)
{
    for (int i = 0; i < CALLS; i++)
        first(i % 3, 2);
    __atomic_add_fetch((int *)finished, 1, __ATOMIC_SEQ_CST);
    return nullptr;
}

static void draining_under_fire_loses_nothing(void **)
{
    struct trial *trial = start((struct engine_options){});
    pthread_t threads[THREADS];
    uint64_t count = 0;
    int finished = 0;

    trial_probe(trial, first,
                (struct site){.value = operand_argument(1), .label = {operand_argument(0)}});
    trial_attach(trial);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], nullptr, call_often, &finished);
    for (bool last = false; !last;) {
        last = __atomic_load_n(&finished, __ATOMIC_SEQ_CST) == THREADS;
        count += trial_drain(trial);
        /* A count and its sum are never split between two drains. */
        vector_each(keyed, &trial->tallies)
            assert_int_equal(keyed->tally.sum, 2 * keyed->tally.count);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    assert_int_equal(count, THREADS * CALLS);
    assert_int_equal(trial_account(trial).hits, THREADS * CALLS);
    trial_free(trial);
}

static void operands_are_read_from_registers_and_memory(void **)
{
    struct trial *trial = start((struct engine_options){});
    uint32_t inner[] = {0, 0xabcd1234};
    const void *outer[] = {nullptr, inner};
    struct operand deep = operand_load(operand_load(operand_argument(0), 8, 8), 4, 4);

    trial_probe(
        trial, first,
        (struct site){.hook = 9,
                      .when = operand_argument(1),
                      .equals = 1,
                      .label = {deep, operand_bits(deep, 16, 0xff),
                                operand_load(operand_global(self_address((void *)&global)), 0, 8),
                                operand_load(operand_argument(1), 0, 8)}});
    trial_attach(trial);
    global = 77;
    first((uintptr_t)outer, 0);
    first((uintptr_t)outer, 1);
    assert_int_equal(trial_drain(trial), 1);

    const uint64_t labels[] = {0xabcd1234, 0xcd, 77, OPERAND_FAULT};

    assert_int_equal(trial->tallies.items->tally.hook, 9);
    assert_memory_equal(trial->tallies.items->tally.label, labels, sizeof(labels));
    trial_free(trial);
}

static void a_full_map_counts_what_it_loses(void **)
{
    struct trial *trial = start((struct engine_options){.tallies_max = 32});

    trial_probe(trial, first, (struct site){.label = {operand_argument(0)}});
    trial_attach(trial);
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < 100; i++)
            first(i, 0);
        assert_int_equal(trial_drain(trial), 64);
        assert_int_equal(trial_account(trial).lost, 36 * round);
    }
    trial_free(trial);
}

static void a_batch_that_fails_part_way_loses_nothing(void **)
{
    struct trial *trial = start((struct engine_options){});
    uint64_t count = 0;

    trial_probe(trial, first, (struct site){.label = {operand_argument(0)}});
    trial_attach(trial);
    next_batch_fails = true;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 300; i++)
            first(i, 0);
        count += trial_drain(trial);
    }
    assert_false(next_batch_fails);
    assert_int_equal(count, 900);
    trial_free(trial);
}

static void keys_past_the_per_cpu_map_spill_over(void **)
{
    struct trial *trial = start((struct engine_options){});

    trial_probe(trial, first, (struct site){.label = {operand_argument(0)}});
    trial_attach(trial);
    for (int i = 0; i < CALLS; i++)
        first(i, 0);

    uint64_t kept = trial_drain(trial);

    /* The kernel cannot wait for memory here, and is now and then short of it. */
    assert_in_range(kept, CALLS / 2, CALLS);
    assert_int_equal(kept + trial_account(trial).lost, CALLS);
    assert_int_equal(trial_drain(trial), 0);
    trial_free(trial);
}

static void durations_are_bucketed_and_slow_ones_sent(void **)
{
    struct trial *trial = start((struct engine_options){.slow = MILLISECOND});
    const uint64_t durations[] = {0, 1, 999, MILLISECOND - 1, 2 * SECOND, 1ULL << 62};
    tally_list slow = {};

    trial_probe(trial, first, (struct site){.action = SITE_TIME, .value = operand_argument(0)});
    trial_attach(trial);
    for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
        first(durations[i], 0);
    assert_int_equal(trial_drain(trial), ARRAY_SIZE(durations));
    for (size_t i = 0; i < ARRAY_SIZE(durations); i++) {
        assert_int_equal(trial->tallies.items[i].tally.max, durations[i]);
        assert_int_equal(trial->tallies.items[i].tally.bucket, bucket_of(durations[i]));
        assert_int_equal(trial->tallies.items[i].tally.tid, gettid());
    }
    engine_take_slow(trial->engine, &slow);
    assert_int_equal(slow.count, 2);
    assert_int_equal(slow.items->tally.max, 2 * SECOND);
    vector_free(&slow);
    trial_free(trial);
}

static void a_span_across_a_shut_gate_is_not_timed(void **)
{
    struct trial *trial = start((struct engine_options){});

    trial_probe(trial, first, (struct site){.action = SITE_BEGIN, .label = {operand_argument(0)}});
    trial_probe(trial, second,
                (struct site){.action = SITE_END, .label = {{0}, operand_argument(0)}});
    trial_attach(trial);
    first(1, 0);
    link_detach(&trial->link);
    while (link_is_detaching(&trial->link))
        usleep(1000);
    assert_int_equal(link_attach(&trial->link), 0);
    second(2, 0);
    assert_int_equal(trial_drain(trial), 0);

    uint64_t before = clock_now();

    first(3, 0);
    usleep(2000);
    second(4, 0);
    second(5, 0);

    uint64_t elapsed = clock_now() - before;

    assert_int_equal(trial_drain(trial), 1);
    assert_in_range(trial->tallies.items->tally.sum, 2 * MILLISECOND, elapsed);
    assert_int_equal(trial->tallies.items->tally.label[0], 3);
    assert_int_equal(trial->tallies.items->tally.label[1], 4);
    trial_free(trial);
}

static void *begin_and_leave(void *)
{
    first(0, 0);
    return nullptr;
}

static void a_span_with_a_key_may_end_on_another_thread(void **)
{
    struct trial *trial = start((struct engine_options){});
    pthread_t thread;

    trial_probe(trial, first, (struct site){.action = SITE_BEGIN, .key = operand_argument(0)});
    trial_probe(trial, second, (struct site){.action = SITE_END, .key = operand_argument(0)});
    trial_attach(trial);
    pthread_create(&thread, nullptr, begin_and_leave, nullptr);
    pthread_join(thread, nullptr);
    second(1, 0);
    assert_int_equal(trial_drain(trial), 0);
    second(0, 0);
    assert_int_equal(trial_drain(trial), 1);
    trial_free(trial);
}

static uint64_t global_at(struct trial *trial, uint32_t life, enum moment moment)
{
    struct memory *memory = memory_open(0, -1, 0);
    uint64_t value;

    engine_take_snapshot(trial->engine, life, moment, memory_begin(memory));
    assert_true(memory_u64(memory, (uintptr_t)&global, &value));
    memory_close(memory);
    return value;
}

static void memory_is_copied_at_birth_and_death(void **)
{
    struct trial *trial = start((struct engine_options){.follow_forks = true});
    notice_list notices = {};

    engine_set_recipe(trial->engine, trial->life,
                      &(struct recipe){1, {(uintptr_t)&global / CHUNK_SIZE * CHUNK_SIZE}});
    global = 10;

    pid_t child = fork();

    if (!child) {
        global = 25;
        raise(SIGKILL);
    }
    global = 11;
    waitpid(child, nullptr, 0);
    engine_take_notices(trial->engine, &notices);
    assert_int_equal(notices.count, 2);
    assert_int_equal(notices.items[0].type, NOTICE_FORK);
    assert_int_equal(notices.items[0].pid, child);
    assert_int_equal(notices.items[1].type, NOTICE_EXIT);
    assert_int_equal(global_at(trial, notices.items->life, MOMENT_BIRTH), 10);
    assert_int_equal(global_at(trial, notices.items->life, MOMENT_DEATH), 25);
    vector_free(&notices);
    trial_free(trial);
}

static void each_quantum_of_cost_is_noticed(void **)
{
    struct trial *trial = start((struct engine_options){.quantum = 30000});
    notice_list notices = {};
    struct error error;

    engine_unwatch(trial->engine, getpid());
    assert_int_equal(calibrate(trial->engine, &error), 0);
    assert_true(engine_board(trial->engine)->costs.emulated &&
                engine_board(trial->engine)->costs.stepped);
    assert_int_equal(engine_watch(trial->engine, getpid(), &trial->life), 0);
    engine_board(trial->engine)->costs.emulated = 300;
    trial_probe(trial, first, (struct site){});
    trial_attach(trial);
    for (int i = 0; i < 101; i++)
        first(0, 0);
    engine_take_notices(trial->engine, &notices);

    uint64_t cost = trial_account(trial).cost[GROUP_GC];

    /* The first hit is a cold one, and each adds the time that the program took. */
    assert_in_range(cost, 100 * 300 + 1500, 101 * (1500 + 25000));
    assert_int_equal(notices.count, cost / 30000);
    vector_free(&notices);
    trial_free(trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draining_under_fire_loses_nothing),
        cmocka_unit_test(operands_are_read_from_registers_and_memory),
        cmocka_unit_test(a_full_map_counts_what_it_loses),
        cmocka_unit_test(a_batch_that_fails_part_way_loses_nothing),
        cmocka_unit_test(keys_past_the_per_cpu_map_spill_over),
        cmocka_unit_test(durations_are_bucketed_and_slow_ones_sent),
        cmocka_unit_test(a_span_across_a_shut_gate_is_not_timed),
        cmocka_unit_test(a_span_with_a_key_may_end_on_another_thread),
        cmocka_unit_test(memory_is_copied_at_birth_and_death),
        cmocka_unit_test(each_quantum_of_cost_is_noticed),
    };
    int failed = cmocka_run_group_tests_name("the kernel's best links", tests, nullptr, nullptr);

    perf_links = true;
    return failed + cmocka_run_group_tests_name("perf-event links", tests, nullptr, nullptr);
}
