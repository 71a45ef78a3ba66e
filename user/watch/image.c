#include "watch/image.h"

#include <errno.h>
#include <sys/stat.h>
#include <uthash.h>

#include "target/mapped.h"
#include "watch/requests.h"

/* Never the build id: a copy has the same, and is another file to uprobes. */
struct file_key {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified;
};

struct known_file {
    struct file_key key;
    struct kept_image *kept;
    uint64_t shift;   /* from where the file's first byte would be mapped to its load bias */
    uint64_t environ; /* before the bias */
    bool recent;
    UT_hash_handle hh;
};

struct kept_image {
    struct image image;
    uint64_t inode;
    unsigned files;
};

struct images {
    struct engine *engine;
    const struct options *options;
    struct known_file *files;
};

/* In the C library: where a process's memory is copied if the kernel reports its end too late. */
static const char *const last_calls[] = {"_exit", "execve"};

struct images *images_new(struct engine *engine, const struct options *options)
{
    struct images *images = alloc_new(struct images);

    *images = (struct images){engine, options, nullptr};
    return images;
}

static void discard_plan(struct image *image)
{
    if (image->layout && image->runtime->free_layout)
        image->runtime->free_layout(image->layout);
    free(image->layout);
    image->layout = nullptr;
    loaded_plan_free(&image->loaded);
    plan_free(&image->plan);
}

static void forget(struct images *images, struct known_file *file)
{
    HASH_DEL(images->files, file); /* NOLINT(clang-analyzer-*): it cannot follow uthash */
    if (file->kept && !--file->kept->files) {
        discard_plan(&file->kept->image);
        binary_close(file->kept->image.binary);
        free(file->kept);
    }
    free(file);
}

void images_free(struct images *images)
{
    while (images && images->files)
        forget(images, images->files);
    free(images);
}

void images_sweep(struct images *images)
{
    struct known_file *file;
    struct known_file *next;

    HASH_ITER(hh, images->files, file, next) {
        bool in_use = file->kept && file->kept->image.users;

        if (in_use || file->recent)
            file->recent = in_use;
        else
            forget(images, file);
    }
}

static bool takes_last_calls(const struct images *images, const struct binary *binary)
{
    return engine_facts(images->engine)->late_exit && binary_exports(binary, last_calls[0]);
}

/* Takes over `binary`. Containers that share an image layer each show its files as their own. */
static struct kept_image *keep(struct images *images, struct binary *binary)
{
    const struct runtime *runtime = runtime_of(binary);
    bool is_requested = requests_concern(images->options, binary);

    if (!runtime && !is_requested && !takes_last_calls(images, binary)) {
        binary_close(binary);
        return nullptr;
    }

    uint64_t inode = engine_inode(images->engine, binary);

    for (struct known_file *file = images->files; inode && file; file = file->hh.next) {
        if (file->kept && file->kept->inode == inode) {
            binary_close(binary);
            file->kept->files++;
            return file->kept;
        }
    }

    struct kept_image *kept = alloc_new(struct kept_image);

    kept->image.binary = binary;
    kept->image.runtime = runtime;
    kept->image.is_requested = is_requested;
    kept->inode = inode;
    kept->files = 1;
    return kept;
}

static int study(struct images *images, int place, const struct mapping *mapping,
                 struct known_file *file)
{
    struct binary *binary;
    struct error error;
    int status = mapped_open(place, mapping->path, &binary, &error);

    if (status == -EBADMSG)
        say("%s; nothing in it is measured", error.text);
    if (status < 0)
        return status == -EBADMSG || status == -ENOEXEC || status == -ENOTSUP ? 0 : status;
    file->shift = binary_code_shift(binary);
    file->environ = binary_export(binary, "__environ");
    file->kept = keep(images, binary);
    return 0;
}

int images_sight(struct images *images, int place, const struct mapping *mapping,
                 struct sighting *sighting)
{
    struct known_file *file;
    struct stat facts;

    *sighting = (struct sighting){};
    if (fstat(place, &facts) < 0)
        return -errno;

    struct file_key key = {facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim};

    HASH_FIND(hh, images->files, &key, sizeof(key), file); /* NOLINT(clang-analyzer-*) */
    if (!file) {
        struct known_file fresh = {.key = key};
        int status = study(images, place, mapping, &fresh);

        if (status < 0)
            return status;
        file = alloc_new(struct known_file);
        *file = fresh;
        HASH_ADD(hh, images->files, key, sizeof(key), file); /* NOLINT(clang-analyzer-*) */
    }
    file->recent = true;
    sighting->bias = mapping->start - mapping->offset + file->shift;
    sighting->environ = file->environ ? file->environ + sighting->bias : 0;
    sighting->image = file->kept ? &file->kept->image : nullptr;
    return 0;
}

static void plan_snapshot(struct plan *plan, const char *function, enum moment moment,
                          enum group group)
{
    plan_probe(plan, binary_export(plan->binary, function),
               &(struct site){.action = SITE_SNAPSHOT, .hook = moment, .group = group});
}

int image_plan(struct images *images, struct image *image, struct memory *memory)
{
    int status = 0;

    if (image->planned)
        return 0;
    plan_init(&image->plan, image->binary);
    if (image->runtime) {
        image->layout = must(calloc(1, image->runtime->layout_size ?: 1));
        if (!image->runtime->plan(&image->plan, image->layout, memory) || memory_is_gone(memory))
            status = -EAGAIN;
        if (image->runtime->shutdown)
            plan_snapshot(&image->plan, image->runtime->shutdown, MOMENT_SHUTDOWN, GROUP_USDT);
    }
    for (size_t i = 0; i < ARRAY_SIZE(last_calls) && takes_last_calls(images, image->binary); i++)
        plan_snapshot(&image->plan, last_calls[i], MOMENT_DEATH, GROUP_SAMPLER);
    requests_plan(images->options, &image->plan);
    status = status ?: loaded_plan_init(&image->loaded, images->engine, &image->plan);
    plan_rest(&image->plan);
    image->planned = !status;
    if (status < 0)
        discard_plan(image);
    return status;
}
