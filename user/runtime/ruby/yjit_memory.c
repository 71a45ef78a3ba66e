/*
 * YJIT's gauges. Rust orders a structure's fields as it likes, so the two code blocks and their
 * region are recognised in the running process, by values that must agree with each other.
 */
#include <string.h>

#include "runtime/ruby/ruby.h"

/* CodegenGlobals is smaller than this, so it lies within this distance of any part of it. */
#define GLOBALS_REACH 512
#define CODE_PAGE_SIZE 16384
#define SYSTEM_PAGE_SIZE 4096
#define REGION_WORDS 10
#define CODE_PAGES_MAX (1 << 20)
/* What Rust puts in a vector's capacity to say that there is no vector. */
#define NO_VECTOR (1ULL << 63)
#define COUNTED_POINTER_HEADER 16

/* The part of a CodeBlock that is all words, and so keeps its declared order. */
struct code_block {
    uint64_t region;
    uint64_t freed_pages;
    uint64_t page_size;
    uint64_t size;
    uint64_t write_position;
    uint64_t last_page;
    uint64_t past_page_bytes;
};

struct region {
    uint64_t start;
    uint64_t mapped;
    uint64_t limit; /* of code and records together; 0 before 3.4 */
};

static const int code_metrics[] = {
    METRIC_YJIT_CODE_REGION_SIZE, METRIC_YJIT_INLINE_CODE_SIZE, METRIC_YJIT_OUTLINED_CODE_SIZE,
    METRIC_YJIT_FREED_CODE_SIZE,  METRIC_YJIT_FREED_PAGES,      METRIC_YJIT_LIVE_PAGES,
};
static const char unknown_layout[] = "the layout of YJIT's memory in this build is not recognised";

static bool notes_variable(const struct trace *trace, void *address)
{
    *(uint64_t *)address = trace_variable(trace);
    return trace_variable(trace);
}

/* Marking starts by asking for the code block, itself or through a getter. */
static bool notes_codegen(const struct trace *trace, void *context)
{
    uint64_t returned = operand_fixed(trace->registers[register_result]);
    uint64_t *address = context;

    *address = range_has(trace->image->variables, returned) ? returned : trace_variable(trace);
    return *address;
}

/* Freeing takes the size off the allocator's total. */
static bool notes_allocator(const struct trace *trace, void *address)
{
    return trace->insn.kind == INSN_SUBTRACT && trace->insn.stores &&
           trace->insn.src.type == ARGUMENT_REGISTER && notes_variable(trace, address);
}

/* The walk over all shapes ends at the next id, the only 32-bit field that it reads. */
static struct operand find_shape_count(const struct study *study)
{
    trace_each(trace, &study->image, study->symbol[SYMBOL_EACH_SHAPE]) {
        struct operand value = trace_value(&trace, &trace.insn.src);

        if (value.base == OPERAND_GLOBAL && value.loads && value.size == sizeof(uint32_t))
            return value;
    }
    return (struct operand){};
}

static void declare(struct plan *plan, int metric, bool found)
{
    if (found)
        plan_memory_gives(plan, metric, "RubyVM::YJIT.runtime_stats, in memory");
    else
        plan_lacks(plan, metric, unknown_layout);
}

void yjit_memory_plan(struct study *study)
{
    struct yjit_layout *yjit = &study->layout->yjit;
    const struct image *image = &study->image;

    trace_search(image, study->symbol[SYMBOL_YJIT_ISEQ_MARK], notes_codegen, &yjit->codegen);
    for (size_t i = 0; i < ARRAY_SIZE(code_metrics); i++)
        declare(study->plan, code_metrics[i], yjit->codegen);

    yjit->allocator = study->symbol[SYMBOL_JIT_ALLOCATOR];
    if (study->layout->series < SHARED_ALLOCATOR_SERIES)
        trace_search(image, study->symbol[SYMBOL_YJIT_ISEQ_FREE], notes_allocator,
                     &yjit->allocator);
    declare(study->plan, METRIC_YJIT_ALLOC_SIZE, yjit->allocator);

    yjit->shape_count = find_shape_count(study);
    declare(study->plan, METRIC_YJIT_OBJECT_SHAPES, yjit->shape_count.base);
}

static bool is_code_block(const struct code_block *block)
{
    return block->page_size == CODE_PAGE_SIZE && block->size && block->size % CODE_PAGE_SIZE == 0 &&
           block->size / CODE_PAGE_SIZE <= CODE_PAGES_MAX && block->write_position <= block->size &&
           block->last_page <= block->size / CODE_PAGE_SIZE &&
           block->past_page_bytes <= block->size;
}

/* The inline block, then the outlined one. They share their region, and split each page. */
static bool read_code_blocks(const struct instance *instance, struct code_block blocks[2])
{
    const struct ruby_layout *layout = instance->layout;
    uint8_t globals[2 * GLOBALS_REACH];
    uint64_t start = (layout->yjit.codegen & -sizeof(uint64_t)) - GLOBALS_REACH;
    size_t found = 0;

    if (!ruby_read(instance, start, globals, sizeof(globals)))
        return false;
    for (size_t at = 0; found < 2 && at + sizeof(*blocks) <= sizeof(globals);
         at += sizeof(uint64_t)) {
        memcpy(&blocks[found], globals + at, sizeof(*blocks));
        found += is_code_block(&blocks[found]);
    }
    return found == 2 && blocks[0].region == blocks[1].region && blocks[0].size == blocks[1].size;
}

/* Its start and size come first; then any limit, the system's page size and what is mapped. */
static bool read_region(struct memory *memory, const struct code_block *block,
                        struct region *region)
{
    uint64_t words[REGION_WORDS];
    size_t at = 1;

    if (!memory_read(memory, block->region, words, sizeof(words)))
        return false;
    while (at + 2 < REGION_WORDS && words[at] != block->size)
        at++;
    if (at + 2 >= REGION_WORDS || words[at - 1] % SYSTEM_PAGE_SIZE != 0)
        return false;
    *region = (struct region){.start = words[at - 1]};
    if (words[at + 1] != SYSTEM_PAGE_SIZE)
        region->limit = words[++at];
    if (words[++at] != SYSTEM_PAGE_SIZE)
        return false;

    /* In 4.0 a cell's flag and the page being written come between, and neither is a size. */
    while (++at < REGION_WORDS && !region->mapped) {
        if (words[at] % SYSTEM_PAGE_SIZE == 0 && words[at] <= block->size)
            region->mapped = words[at];
    }
    return region->mapped;
}

/* How many of the ascending page numbers are below `page`. */
static bool count_below(struct memory *memory, uint64_t pages, uint64_t count, uint64_t page,
                        uint64_t *below)
{
    for (*below = 0; *below < count;) {
        uint64_t middle = *below + (count - *below) / 2;
        uint64_t value;

        if (!memory_u64(memory, pages + middle * sizeof(value), &value))
            return false;
        if (value < page)
            *below = middle + 1;
        else
            count = middle;
    }
    return true;
}

/* A page is free if the last code GC listed it, it is mapped, and writing has not reached it. */
static bool count_freed(struct memory *memory, const struct code_block *block,
                        uint64_t mapped_pages, uint64_t *freed)
{
    uint64_t vector[3]; /* a pointer and a capacity in either order, then the length */
    uint64_t written;
    uint64_t mapped;

    *freed = 0;
    if (!memory_read(memory, block->freed_pages + COUNTED_POINTER_HEADER, vector, sizeof(vector)))
        return false;
    if (vector[0] == NO_VECTOR || !vector[0] || !vector[1])
        return true;

    uint64_t pages = vector[0] > vector[1] ? vector[0] : vector[1];
    uint64_t count = vector[2] < mapped_pages ? vector[2] : mapped_pages;

    if (vector[2] > block->size / CODE_PAGE_SIZE ||
        !count_below(memory, pages, count, block->write_position / CODE_PAGE_SIZE + 1, &written) ||
        !count_below(memory, pages, count, mapped_pages, &mapped))
        return false;
    *freed = mapped > written ? mapped - written : 0;
    return true;
}

static uint64_t code_size(const struct code_block *block, uint64_t page_start)
{
    uint64_t position = block->write_position % CODE_PAGE_SIZE;

    return block->past_page_bytes + (position > page_start ? position - page_start : 0);
}

static void advise(const struct instance *instance, const struct code_block *block,
                   const struct region *region, uint64_t allocated)
{
    const struct ruby_layout *layout = instance->layout;
    const struct ruby_state *state = instance->state;

    if (state->counters.total[layout->yjit.code_gc_index])
        sink_advise(instance->sink, "YJIT has thrown all its code away to make room; raise "
                                    "--yjit-exec-mem-size, or --yjit-mem-size from Ruby 3.4");
    else if (block->write_position + CODE_PAGE_SIZE >= block->size)
        sink_advise(instance->sink, "YJIT's code memory is full, so it compiles no more; raise "
                                    "--yjit-exec-mem-size, or --yjit-mem-size from Ruby 3.4");
    else if (region->limit && region->mapped + allocated + CODE_PAGE_SIZE >= region->limit)
        sink_advise(instance->sink, "YJIT's code and records fill its memory limit, so it compiles "
                                    "no more; raise --yjit-mem-size");
}

static bool read_code(const struct instance *instance, struct code_block blocks[2],
                      struct region *region)
{
    struct ruby_state *state = instance->state;

    if (!read_code_blocks(instance, blocks) || !read_region(instance->memory, blocks, region))
        return false;
    state->outlined_code = region->start + CODE_PAGE_SIZE / 2;
    return true;
}

bool yjit_memory_locate(const struct instance *instance)
{
    struct code_block blocks[2];
    struct region region;

    return read_code(instance, blocks, &region);
}

static bool sample_code(const struct instance *instance, uint64_t allocated)
{
    struct sink *sink = instance->sink;
    struct code_block blocks[2];
    struct region region;
    uint64_t freed;

    if (!read_code(instance, blocks, &region))
        return false;

    uint64_t pages = (region.mapped - 1) / CODE_PAGE_SIZE + 1;

    if (!count_freed(instance->memory, blocks, pages, &freed))
        return false;
    sink_gauge(sink, METRIC_YJIT_CODE_REGION_SIZE, nullptr, region.mapped);
    sink_gauge(sink, METRIC_YJIT_INLINE_CODE_SIZE, nullptr, code_size(&blocks[0], 0));
    sink_gauge(sink, METRIC_YJIT_OUTLINED_CODE_SIZE, nullptr,
               code_size(&blocks[1], CODE_PAGE_SIZE / 2));
    sink_gauge(sink, METRIC_YJIT_FREED_PAGES, nullptr, freed);
    sink_gauge(sink, METRIC_YJIT_FREED_CODE_SIZE, nullptr, freed * CODE_PAGE_SIZE);
    sink_gauge(sink, METRIC_YJIT_LIVE_PAGES, nullptr, pages - freed);
    advise(instance, blocks, &region, allocated);
    return true;
}

void yjit_memory_sample(const struct instance *instance)
{
    const struct yjit_layout *yjit = &((const struct ruby_layout *)instance->layout)->yjit;
    uint64_t allocated = 0;
    uint64_t shapes;

    if (yjit->allocator && ruby_read(instance, yjit->allocator, &allocated, sizeof(allocated)))
        sink_gauge(instance->sink, METRIC_YJIT_ALLOC_SIZE, nullptr, allocated);
    if (yjit->shape_count.base && ruby_evaluate(instance, yjit->shape_count, &shapes))
        sink_gauge(instance->sink, METRIC_YJIT_OBJECT_SHAPES, nullptr, shapes);
    if (yjit->codegen && !sample_code(instance, allocated))
        ruby_lacks(instance, code_metrics, ARRAY_SIZE(code_metrics), unknown_layout);
}
