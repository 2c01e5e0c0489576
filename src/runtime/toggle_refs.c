#include "src/runtime/toggle_refs.h"

#include "src/base/vector.h"
#include "src/mark/mark.h"

struct toggle_ref {
    void *object;
    GC_ToggleRefStatus status;
};

GC_toggleref_func toggle_ref_judge;

static struct vector refs; /* of struct toggle_ref */

bool toggle_ref_add(void *object, bool strong)
{
    return VECTOR_APPEND(&refs, struct toggle_ref, object,
                         strong ? GC_TOGGLE_REF_STRONG : GC_TOGGLE_REF_WEAK);
}

void toggle_refs_review(void)
{
    for (size_t i = 0; toggle_ref_judge != NULL && i < refs.count; i++) {
        struct toggle_ref ref = VECTOR_ITEMS(&refs, struct toggle_ref)[i];
        if (ref.status != GC_TOGGLE_REF_DROP)
            ref.status = toggle_ref_judge(ref.object);
        VECTOR_ITEMS(&refs, struct toggle_ref)[i] = ref;
    }
}

void toggle_refs_push_roots(void)
{
    VECTOR_FOR_EACH (&refs, struct toggle_ref, ref)
        if (ref->status == GC_TOGGLE_REF_STRONG)
            mark_root(ref->object);
}

void toggle_refs_drop_dead(void)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (&refs, struct toggle_ref, ref)
        if (ref->status != GC_TOGGLE_REF_DROP && address_survives((uintptr_t)ref->object))
            VECTOR_ITEMS(&refs, struct toggle_ref)[kept++] = *ref;
    refs.count = kept;
}
