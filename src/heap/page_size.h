/* page_size.h - whether the heap grows by huge pages or by ordinary ones.
 *
 * A huge page usually arrives ten times sooner than as many ordinary ones.  It arrives ten times
 * later where the kernel must compact memory for it, or a virtual machine has returned its free
 * huge pages to the host.  So a few first touches are timed.
 *
 * Job:       advise the kernel, and keep a small or shrunken heap from being rounded up.
 * Invariant: all mapped blocks have the same advice, but for the first few and reserved spans.
 * Locking:   the allocation lock, except where a call says otherwise.
 */
#ifndef HEAP_PAGE_SIZE_H
#define HEAP_PAGE_SIZE_H

#include "platform/process.h"
#include "src/heap/hblk.h"

/* An object this large may be a reservation, most of which is never touched. */
#define RESERVATION_BYTES (32 * MIB)

/* The time to fault in a huge page's worth, each way. */
struct page_costs {
    uint64_t huge, ordinary;
};

#define USUAL_PAGE_COSTS                                                                           \
    {                                                                                              \
        100 * MICROSECOND, MILLISECOND                                                             \
    }

/* These two are pure.  The time is that of the way which the costs favour. */
bool page_costs_favour_huge(struct page_costs known);
struct page_costs page_costs_after(struct page_costs known, uint64_t time);

/* For blocks that are newly mapped, or no longer reserved. */
void page_size_advise(size_t first_block, size_t blocks);
/* From now on, no span that may be a reservation is touched for a sample. */
void page_size_expect_reservations(void);
/* Gives the span ordinary pages for as long as it lives. */
void page_size_reserve(struct span *span);
/* Blocks that are not resident are about to be used, in a heap with so many resident bytes. */
void page_size_note_growth(size_t first_block, size_t blocks, size_t footprint);
/* Until the heap grows again, the kernel must not fill gaps to make huge pages.  False if that was
 * so already. */
bool page_size_set_shrunken(bool shrunken);

/* Makes the start of a huge page's range resident, or all of it.  Needs no lock. */
void page_size_fault_in(uintptr_t start, size_t bytes);

#endif
