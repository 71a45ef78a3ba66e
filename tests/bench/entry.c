/*
 * Usage: entry FILE FUNCTION PID. Has jitstat's engine count the calls of a function, as it does
 * for a runtime, until its input ends.
 */
#include <fcntl.h>
#include <stdio.h>

#include "probe/link.h"

int main(int argc, char **argv)
{
    static struct plan plan;
    struct engine *engine;
    struct binary *binary;
    struct loaded_plan loaded;
    struct link link;
    struct symbol function;
    struct error error;
    uint32_t life;

    if (argc != 4 || binary_open(open(argv[1], O_RDONLY), argv[1], &binary, &error) ||
        engine_open(&(struct engine_options){.slow = UINT64_MAX}, &engine, &error))
        return 1;
    binary_find_symbols(binary, (const char *[]){argv[2]}, 1, &function);
    plan_init(&plan, binary);
    if (!plan_probe(&plan, function.address, &(struct site){.action = SITE_COUNT}) ||
        engine_watch(engine, atoi(argv[3]), &life) || loaded_plan_init(&loaded, engine, &plan) ||
        link_init(&link, &loaded, GROUP_GC, atoi(argv[3])) || link_attach(&link))
        return 1;
    puts("live");
    fflush(stdout);
    return getchar() != EOF;
}
