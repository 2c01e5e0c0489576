#include "src/collect/shrink.h"

#include "src/base/meta.h"
#include "src/collect/ceiling.h"
#include "src/collect/heap_size.h"
#include "src/collect/incremental.h"
#include "src/collect/pacer.h"
#include "src/collect/prefault.h"
#include "src/heap/spans.h"
#include "src/heap/trim.h"

enum { STEP_SPANS = 64, STEP_BYTES = 4 << 20 };

bool shrink_is_disabled;
size_t shrink_spared_bytes;

static size_t goal = PACER_LEAST_BUDGET;
static size_t margin = PACER_LEAST_BUDGET / 2; /* or pages would go back and forth in every cycle */
static bool unfinished;

static void keep_resident(size_t bytes)
{
    size_t before = pool_usage.resident_free;
    pool_trim(max_size(bytes, excess(heap_size_promised(), pool_usage.in_use)));
    if (before - pool_usage.resident_free > STEP_BYTES)
        meta_trim();
    if (address_space_is_limited() && before > pool_usage.resident_free)
        pool_unmap_unused();
}

static void trim_pool(size_t slack_bytes, bool briefly)
{
    size_t wanted = excess(goal, occupied_bytes()) + margin + slack_bytes;
    size_t before = pool_usage.resident_free, least = briefly ? excess(before, STEP_BYTES) : 0;
    if (!shrink_is_disabled)
        keep_resident(max_size(wanted, least));
    unfinished |= least > wanted && pool_usage.resident_free < before;
}

void shrink_pool(size_t slack_bytes)
{
    trim_pool(slack_bytes, incremental_is_paced());
}

static void trim_some_of_each(bool briefly)
{
    unfinished = false;
    trim_pool(shrink_spared_bytes, briefly);
    unfinished |= trim_some(briefly ? STEP_SPANS : SIZE_MAX);
}

void shrink_for_budget(size_t budget, enum shrink extent)
{
    goal = occupied_bytes() + budget;
    margin = budget / 2;
    prefault_call_off();
    if (extent == SHRINK_FULLY) {
        heap_size_withdraw_promise();
        keep_resident(0);
    }
    /* Free cells that the next cycle will not need are memory that no other size can use. */
    bool sparse = free_cell_bytes() / 2 > budget;
    if (extent == SHRINK_FULLY || (sparse && !shrink_is_disabled))
        trim_begin(extent == SHRINK_GRADUALLY ? TRIM_IDLE : TRIM_ALL);
    trim_some_of_each(incremental_is_paced() && extent == SHRINK_GRADUALLY);
}

void shrink_step(void)
{
    if (unlikely(unfinished))
        trim_some_of_each(incremental_is_paced());
}
