#include "src/mark/descriptor.h"

#include "src/base/message.h"
#include "src/heap/hblk.h"

int GC_all_interior_pointers = 1;
bool valid_displacements[MAX_DISPLACEMENT + 1] = {true};

static GC_mark_proc procedures[GC_MAX_MARK_PROCS];
static unsigned procedure_count = GC_RESERVED_MARK_PROCS;
static bool has_clients_procedure;

void mark_proc_set(unsigned index, GC_mark_proc procedure)
{
    if (index >= GC_MAX_MARK_PROCS)
        fatal("mark procedure %u: there can be no more than %d", index, GC_MAX_MARK_PROCS);
    procedures[index] = procedure;
    has_clients_procedure = true;
}

unsigned mark_proc_add(GC_mark_proc procedure, bool is_clients)
{
    bool had_one = has_clients_procedure;
    mark_proc_set(procedure_count, procedure);
    has_clients_procedure = had_one || is_clients;
    return procedure_count++;
}

bool mark_procs_include_clients(void)
{
    return has_clients_procedure;
}

static void call_procedure(struct tracer *tracer, uintptr_t object, uintptr_t descriptor)
{
    uintptr_t index = descriptor >> GC_DS_TAG_BITS;
    GC_mark_proc procedure = procedures[index % GC_MAX_MARK_PROCS];
    if (procedure == NULL)
        fatal("the descriptor of the object at %p names mark procedure %zu, which does not exist",
              (void *)object, index % GC_MAX_MARK_PROCS);
    /* Overflow is our business, so the limit is only ever far away. */
    procedure((GC_word *)object, (struct GC_ms_entry *)tracer,
              (struct GC_ms_entry *)((uintptr_t)tracer + MIB), index / GC_MAX_MARK_PROCS);
}

ALWAYS_INLINE void visit_if_in_heap(struct tracer *tracer, uintptr_t word)
{
    if (heap_covers(word))
        tracer->visit(tracer, word);
}

ALWAYS_INLINE void trace(struct tracer *tracer, uintptr_t object, uintptr_t descriptor)
{
    const any_word *words = (const any_word *)object;
    descriptor = descriptor_resolve(object, descriptor);
    switch (descriptor & GC_DS_TAGS) {
    case GC_DS_LENGTH:
        for (size_t i = 0; i < descriptor / WORD_BYTES; i++)
            visit_if_in_heap(tracer, words[i]);
        break;
    case GC_DS_BITMAP:
        FOR_EACH_BIT (bit, descriptor - GC_DS_BITMAP)
            visit_if_in_heap(tracer, words[63 - bit]);
        break;
    default:
        call_procedure(tracer, object, descriptor);
    }
}

void descriptor_trace(struct tracer *tracer, uintptr_t object, uintptr_t descriptor)
{
    trace(tracer, object, descriptor);
}

void descriptor_trace_array(struct tracer *tracer, struct range array, size_t element_bytes,
                            uintptr_t descriptor)
{
    for (uintptr_t element = array.low; element < array.high; element += element_bytes)
        trace(tracer, element, descriptor);
}
