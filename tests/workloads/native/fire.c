/*
 * Fires USDT probes on command. It answers each line of standard input with one line of JSON.
 *
 *   tick N THREADS   each thread fires test:tick N times, from two sites in turn
 *   guarded N        fires test:guarded N times, if its semaphore says that anyone listens
 *   span N US        N spans from test:begin to test:end, each asleep for US microseconds
 *   nest DEPTH       spans inside one another
 *   keys N           fires test:key, which has one site, N times
 *   calls N          calls a function that starts with endbr64 and a prologue
 *   pairs N          N empty spans
 *   fork N           starts a child that waits for SIGUSR1, fires N ticks and calls _exit
 *   orphan N         the same as a grandchild, whose parent ends at once
 *   brood N          starts N children, each of which fires ten ticks at once and ends
 *   reap             waits for a child to end
 *   embed N          loads $RUBY_LIBRARY, collects N times, and answers with Ruby's count
 *   map              maps $RUBY_LIBRARY as code, whatever it holds, and runs none of it
 *   sandbox          allows only the system calls that this loop needs
 *   exec             runs itself anew
 *   state            does nothing; most answers hold the semaphore and the time taken
 */
#define _SDT_HAS_SEMAPHORES 1

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEMAPHORE(name) \
    volatile unsigned short test_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(tick);
SEMAPHORE(guarded);
SEMAPHORE(begin);
SEMAPHORE(end);
SEMAPHORE(key);

__attribute__((noinline)) static void *tick(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        if (i & 1)
            STAP_PROBE(test, tick);
        else
            STAP_PROBE1(test, tick, i);
    }
    return nullptr;
}

static void tick_in_threads(long count, long threads)
{
    pthread_t ids[threads];

    for (long i = 0; i < threads; i++)
        pthread_create(&ids[i], nullptr, tick, (void *)count);
    for (long i = 0; i < threads; i++)
        pthread_join(ids[i], nullptr);
}

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Prints each span as timed from just inside its probes, and from just outside. */
static void spans(long count, long microseconds)
{
    printf("[");
    for (long i = 0; i < count; i++) {
        long before = now();

        STAP_PROBE(test, begin);

        long begun = now();

        usleep(microseconds);

        long ending = now();

        STAP_PROBE(test, end);
        printf("%s[%ld, %ld]", i ? ", " : "", ending - begun, now() - before);
    }
    printf("]\n");
}

static void pairs(long count)
{
    while (count--) {
        STAP_PROBE(test, begin);
        STAP_PROBE(test, end);
    }
}

static void keys(long count)
{
    while (count--)
        STAP_PROBE(test, key);
}

__attribute__((noipa)) void called(void)
{
    __asm__ volatile("" ::: "rbx");
}

static void calls(long count)
{
    while (count--)
        called();
}

static void guarded(long count)
{
    while (count--) {
        if (test_guarded_semaphore)
            STAP_PROBE(test, guarded);
    }
}

static void nest(long depth)
{
    for (long i = 0; i < depth; i++)
        STAP_PROBE(test, begin);
    for (long i = 0; i < depth; i++)
        STAP_PROBE(test, end);
}

static pid_t start_worker(long count)
{
    sigset_t go;
    int received;

    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, nullptr);

    pid_t child = fork();

    if (child)
        return child;
    sigwait(&go, &received);
    tick((void *)count);
    _exit(0);
}

static void orphan(long count)
{
    pid_t middle = fork();

    if (!middle) {
        printf("%d\n", start_worker(count));
        _exit(0);
    }
    waitpid(middle, nullptr, 0);
}

static void brood(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t child = fork();

        if (!child) {
            tick((void *)10);
            _exit(0);
        }
        waitpid(child, nullptr, 0);
    }
}

static int embed(long collections)
{
    void *ruby = dlopen(getenv("RUBY_LIBRARY"), RTLD_NOW);

    ((void (*)(void))dlsym(ruby, "ruby_init"))();
    while (collections--)
        ((void (*)(void))dlsym(ruby, "rb_gc"))();
    return printf("%zu\n", ((size_t (*)(void))dlsym(ruby, "rb_gc_count"))());
}

static void map(void)
{
    int fd = open(getenv("RUBY_LIBRARY"), O_RDONLY);

    if (mmap(nullptr, 64 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
        abort();
}

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void sandbox(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(SYS_read),
        ALLOW(SYS_write),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof(rules) / sizeof(*rules), rules};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        abort();
}

/* Returns whether it has answered. */
static int obey(const char *command, long a, long b, char **argv)
{
    if (!strcmp(command, "tick") && b)
        tick_in_threads(a, b);
    else if (!strcmp(command, "tick"))
        tick((void *)a);
    else if (!strcmp(command, "span"))
        return spans(a, b), 1;
    else if (!strcmp(command, "nest"))
        nest(a);
    else if (!strcmp(command, "fork"))
        return printf("%d\n", start_worker(a));
    else if (!strcmp(command, "orphan"))
        return orphan(a), 1;
    else if (!strcmp(command, "brood"))
        brood(a);
    else if (!strcmp(command, "reap"))
        wait(nullptr);
    else if (!strcmp(command, "embed"))
        return embed(a);
    else if (!strcmp(command, "map"))
        map();
    else if (!strcmp(command, "sandbox"))
        sandbox();
    else if (!strcmp(command, "exec"))
        execv(argv[0], argv);
    else if (!strcmp(command, "guarded"))
        guarded(a);
    else if (!strcmp(command, "keys"))
        keys(a);
    else if (!strcmp(command, "calls"))
        calls(a);
    else if (!strcmp(command, "pairs"))
        pairs(a);
    return 0;
}

/* With an argument, it fires that many ticks at once and ends with status 7. */
int main(int argc, char **argv)
{
    char line[64];

    if (argc > 1)
        return tick((void *)atol(argv[1])), 7;
    setlinebuf(stdout);
    printf("{\"pid\": %d}\n", getpid());
    while (fgets(line, sizeof(line), stdin)) {
        char command[16] = "";
        long a = 0;
        long b = 0;
        long start = now();

        sscanf(line, "%15s %ld %ld", command, &a, &b);
        if (!obey(command, a, b, argv))
            printf("{\"semaphore\": %d, \"nanoseconds\": %ld}\n", test_guarded_semaphore,
                   now() - start);
    }
}
