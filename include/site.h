/*
 * What happens when a probe is hit: the contract between user space and the BPF programs.
 *
 * The kernel side knows no runtime. A hit's attach cookie selects a `struct site`, which says
 * what to do and where in the target's registers and memory to find the values for it.
 */
#pragma once

#include <linux/types.h>

#define OPERAND_LOADS 5
#define SITE_LABELS 4
#define SPAN_DEPTH 16

/* What a label holds when one of its loads failed. The event is counted all the same. */
#define OPERAND_FAULT (~0ULL)

enum operand_base {
    OPERAND_NONE,
    OPERAND_CONSTANT, /* zero, so the value is offset[0] */
    OPERAND_REGISTER, /* `reg`, an index into struct pt_regs */
    OPERAND_GLOBAL,   /* the load bias, so offset[0] is an address in the binary */
    OPERAND_CLOCK,    /* CLOCK_MONOTONIC in nanoseconds */
    OPERAND_USDT,     /* argument `reg` of a USDT probe; resolved before the kernel sees it */
};

/*
 * v = base + offset[0], then v = *v + offset[i] for i = 1..loads, then (v >> shift) & mask.
 * The last load reads `size` bytes and does not extend the sign; the others read a pointer.
 */
struct operand {
    __u8 base;
    __u8 reg;
    __u8 loads;
    __u8 size;
    __u32 shift;
    __u64 mask;
    __s64 offset[OPERAND_LOADS + 1];
};

enum site_action {
    SITE_COUNT,    /* count the hit, and add `value` to the sum */
    SITE_TIME,     /* record `value` as a duration in nanoseconds */
    SITE_BEGIN,    /* open a span, replacing one that is still open */
    SITE_NEST,     /* open a span inside those that are open; the latest SPAN_DEPTH are kept */
    SITE_RELABEL,  /* overlay the labels of the open span, if there is one */
    SITE_END,      /* close the latest span and record its duration; nothing if none is open */
    SITE_SNAPSHOT, /* copy the process's counters; `hook` is the enum moment */
};

struct site {
    __u8 action;
    __u8 hook;    /* the owner's name for the event; pairs a span's begin with its end */
    __u8 group;   /* sites that the budget switches on and off together */
    __u8 unless;  /* act when `when` differs from `equals`, instead of when it matches */
    __u8 stepped; /* the kernel single-steps the instruction; set by the plan */
    __u64 equals;
    struct operand when;
    struct operand key; /* pairs a span's begin with its end in place of the thread */
    struct operand value;
    struct operand label[SITE_LABELS]; /* a span has those of its begin, overlaid by its end's */
};
