#include "probe/closer.h"

#include <pthread.h>
#include <unistd.h>

#include "base/alloc.h"
#include "maps.h"

#define THREADS_MAX 256
#define STACK_BYTES (128 << 10)

struct job {
    int fd;
    unsigned tag;
};

struct closer {
    pthread_mutex_t lock;
    pthread_cond_t idle;
    VECTOR(struct job) jobs;
    int threads;
    unsigned short pending[GATES_MAX]; /* by tag */
};

struct closer *closer_new(void)
{
    struct closer *closer = alloc_new(struct closer);

    pthread_mutex_init(&closer->lock, nullptr);
    pthread_cond_init(&closer->idle, nullptr);
    return closer;
}

static void *work(void *context)
{
    struct closer *closer = context;

    pthread_mutex_lock(&closer->lock);
    while (closer->jobs.count) {
        struct job job = closer->jobs.items[--closer->jobs.count];

        pthread_mutex_unlock(&closer->lock);
        close(job.fd);
        pthread_mutex_lock(&closer->lock);
        closer->pending[job.tag]--;
    }
    closer->threads--;
    pthread_cond_signal(&closer->idle);
    pthread_mutex_unlock(&closer->lock);
    return nullptr;
}

void closer_add(struct closer *closer, int fd, unsigned tag)
{
    pthread_mutex_lock(&closer->lock);
    *vector_push(&closer->jobs) = (struct job){fd, tag};
    closer->pending[tag]++;

    bool hire = closer->threads < THREADS_MAX;

    closer->threads += hire;
    pthread_mutex_unlock(&closer->lock);
    if (!hire)
        return;

    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &attributes, work, closer))
        work(closer);
    pthread_attr_destroy(&attributes);
}

bool closer_is_busy(struct closer *closer, unsigned tag)
{
    pthread_mutex_lock(&closer->lock);

    bool busy = closer->pending[tag];

    pthread_mutex_unlock(&closer->lock);
    return busy;
}

void closer_free(struct closer *closer)
{
    pthread_mutex_lock(&closer->lock);
    while (closer->threads)
        pthread_cond_wait(&closer->idle, &closer->lock);
    pthread_mutex_unlock(&closer->lock);
    vector_free(&closer->jobs);
    free(closer);
}
