/* The engine as the files of this folder see it. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "probe/engine.h"
#include "probe/survey.h"

#include <probes.skel.h>

struct engine {
    struct probes_bpf *bpf;         /* the maps, and the program that probes run */
    struct probes_bpf *tracepoints; /* the same maps, and the other programs */
    struct board *board;
    struct survey *survey;
    struct engine_facts facts;
    struct closer *closer;
    struct ring_buffer *notices;
    struct ring_buffer *slow;
    void *ring_list; /* where the ring that is being read appends */
    VECTOR(struct bpf_link *) samplers;
    uint64_t side;
    uint64_t spans_swept;
    uint32_t last_image;
    uint32_t last_gate;
    void *gate_owners[GATES_MAX];
};

#define engine_map(engine, name) bpf_map__fd((engine)->bpf->maps.name)

int engine_load(struct engine *engine, const struct engine_options *options, struct error *error);
void engine_unload(struct engine *engine);
int rings_open(struct engine *engine);
