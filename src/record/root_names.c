#include "src/record/root_names.h"

#include "platform/report.h"
#include "src/record/definitions.h"
#include "src/record/modules.h"
#include "src/record/recording.h"
#include "src/runtime/roots.h"
#include "src/runtime/thread.h"

static uintptr_t sought; /* zero once it is found */

static void look_in_range(struct range range, enum os_lifetime lifetime)
{
    (void)lifetime;
    if (range_holds(range, sought))
        sought = 0;
}

/* The kind of root that the place is to this thread, or NULL. */
static const char *part_of_thread(const struct thread *thread, uintptr_t place)
{
    if (!thread_holds_roots(thread))
        return NULL;
    struct range stack = os_stack_of(thread->os.id, thread->os.sp);
    /* Pointers that are given one by one pass through the collector's own frames. */
    if (range_holds(stack, place))
        return thread == this_thread && place < thread->os.sp ? "other" : "stack";
    sought = place;
    os_visit_thread_locals(thread->os.id, look_in_range, true);
    bool found = sought == 0;
    sought = 0;
    return found ? "thread-local" : NULL;
}

static void put_kind_and_name(const char *kind, const char *name)
{
    record_put("\"kind\":\"%s\",\"name\":", kind);
    record_put_string(name);
}

static void put_members(uintptr_t place)
{
    if (place == 0) {
        put_kind_and_name("kernel", "");
        return;
    }
    unsigned module = module_at(place);
    if (module != 0) {
        put_kind_and_name("data", module_numbered(module)->path);
        record_put(",\"module\":%u,\"address\":%zu", module, module_linked_address(module, place));
        return;
    }
    FOR_EACH_THREAD (thread) {
        const char *kind = part_of_thread(thread, place);
        if (kind != NULL) {
            record_put("\"kind\":\"%s\",\"name\":\"thread %d\"", kind, thread->os.tid);
            return;
        }
    }
    struct cell cell;
    if (cell_find(place, &cell))
        put_kind_and_name(kind_is_uncollectable(cell.header->kind) ? "uncollectable" : "other", "");
    else
        put_kind_and_name(roots_were_added_at(place) ? "registered" : "mapping",
                          os_mapping_name(place));
}

void root_define(uintptr_t place)
{
    define_module(module_at(place));
}

void root_put(uintptr_t place)
{
    record_put("{");
    put_members(place);
    record_put("}");
}
