#include "src/collect/prefault.h"

#include "platform/memory.h"
#include "src/collect/growth.h"
#include "src/collect/helpers.h"
#include "src/heap/page_size.h"
#include "src/heap/pool.h"
#include "src/runtime/helper_thread.h"

#define SMALLEST_HEAP (12 * MIB)
#define LARGEST_STRIDE (16 * MIB)

enum { HELPER_ABSENT, HELPER_IDLE, HELPER_BUSY, HELPER_CALLED_OFF };

static volatile unsigned helper = HELPER_ABSENT;
/* In huge pages from the heap's base, since static data is scanned.  The helper's while it is busy.
 */
static size_t first_page, end_page;

static uintptr_t address_of(size_t page)
{
    return heap.base + page * OS_HUGE_PAGE_BYTES;
}

static void serve(void *unused)
{
    (void)unused;
    for (;;) {
        if (AO_int_load_acquire(&helper) >= HELPER_BUSY) { /* pairs with request() */
            /* Backwards: the program comes from the front, and two faults on one page do no good.
             */
            for (size_t page = end_page;
                 page-- > first_page && AO_int_load(&helper) == HELPER_BUSY;)
                page_size_fault_in(address_of(page), OS_HUGE_PAGE_BYTES);
            AO_int_store_release(&helper, HELPER_IDLE);
        }
        if (!os_wait(&helper, HELPER_IDLE, HELPER_IDLE_TIME) &&
            AO_int_compare_and_swap_full(&helper, HELPER_IDLE, HELPER_ABSENT))
            return;
    }
}

static void request(size_t first, size_t end)
{
    first_page = first;
    end_page = end;
    if (AO_int_compare_and_swap_full(&helper, HELPER_IDLE, HELPER_BUSY)) {
        os_wake_one(&helper);
        return;
    }
    AO_int_store_release(&helper, HELPER_BUSY);
    if (!helper_thread_start(serve, NULL))
        AO_int_store(&helper, HELPER_ABSENT);
}

void prefault_after(const struct span *span)
{
    if (pool_footprint() < SMALLEST_HEAP || AO_int_load_acquire(&helper) >= HELPER_BUSY)
        return;
    size_t offset = span_start(span + span->blocks) - heap.base;
    size_t unspent = excess(growth_budget(), growth_spent_bytes() + pool_usage.resident_free);
    size_t stride =
        min_size(max_size(pool_footprint() / 16, 3 * OS_HUGE_PAGE_BYTES), LARGEST_STRIDE);
    size_t reach = min_size(min_size(unspent, stride), pool_untouched_bytes_after(span));
    size_t first = offset / OS_HUGE_PAGE_BYTES + 2, end = (offset + reach) / OS_HUGE_PAGE_BYTES;
    if (first < end_page && end >= first_page)
        first = end_page;
    if (first < end && helpers_have_a_cpu())
        request(first, end);
}

void prefault_call_off(void)
{
    AO_int_compare_and_swap(&helper, HELPER_BUSY, HELPER_CALLED_OFF);
}

void prefault_forget_helper(void)
{
    AO_int_store(&helper, HELPER_ABSENT);
}
