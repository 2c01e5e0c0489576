/* cards.h - the kernel's record of written pages, as the collector's card table.
 *
 * Job:       have the marker look again at marked objects on dirty pages, and protect pages that
 *            are likely to stay clean.
 * Invariant: once marking is done, a marked object on a clean page has only marked children.  So a
 *            page is protected only together with a rescan, or before anything is marked.
 * Locking:   the allocation lock; with the world stopped if there are rescans.
 */
#ifndef COLLECT_CARDS_H
#define COLLECT_CARDS_H

#include "platform/compiler.h"

enum card_protection {
    PROTECT_NONE,
    PROTECT_OLD, /* spans that nothing was allocated from since the last collection */
    PROTECT_ALL  /* all but those that are being filled */
};

struct card_pass {
    enum card_protection protection;
    bool rescan;
    void (*observe_protected)(struct range range); /* or NULL */
    size_t dirty_bytes;                            /* that may hold pointers; added to */
};

/* False if writes cannot be tracked just now.  Once for each pause, before the calls below. */
bool cards_prepare(void);
/* Where a pass may break off, at or after this block: not inside what is rescanned whole. */
size_t cards_next_boundary(size_t block);
/* The blocks from `first` up to `end`.  After a failure the marks cannot be trusted. */
bool cards_clean(struct card_pass *pass, size_t first, size_t end);
/* Objects that clients describe can gain references with no write to their page. */
bool cards_rescan_opaque(void);
/* Spares the program the faults, when no one will ask. */
void cards_stop_tracking(void);

#endif
