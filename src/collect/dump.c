#include "src/collect/dump.h"

#include "src/base/message.h"
#include "src/collect/heap_size.h"
#include "src/runtime/cache.h"
#include "src/runtime/roots.h"

void dump_heap(const char *title)
{
    if (title != NULL)
        print(CHANNEL_OUT, "Heap dump %s\n", title);
    else
        print(CHANNEL_OUT, "Heap dump after collection %lu\n", GC_gc_no);
    print(CHANNEL_OUT, "%zu bytes in the heap, %zu in spans, %zu in objects\nStatic roots:\n",
          heap_size(), pool_usage.in_use, occupied_bytes());
    roots_dump();
    dump_spans();
}

void dump_spans(void)
{
    print(CHANNEL_OUT, "Spans:\n");
    FOR_EACH_SPAN (SPANS_IN_USE, span)
        print(CHANNEL_OUT, "%p to %p, kind %u, %u of %u cells of %zu bytes taken\n",
              (void *)span_start(span), (void *)span_start(span + span->blocks),
              span_header(span)->kind, span->used, span->cells, span->object_bytes);
}

void dump_free_cells(unsigned kind, unsigned size_class)
{
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        if (span_header(span)->kind != kind || span_header(span)->size_class != size_class)
            continue;
        for (size_t slot = 0; slot < span->cells; slot++) {
            struct cell cell = span_cell(span, slot);
            if (!cell_is_live(cell) || cell_is_sealed(cell))
                print(CHANNEL_OUT, "Free cell %p\n", (void *)cell.start);
        }
    }
}
