/* range_set.h - a set of addresses to leave out, empty when zeroed.
 *
 * Job:       add ranges, and find the parts of another range that lie between them.
 * Invariant: the ranges are in order and apart.
 * Locking:   that of the set's owner; see meta.h too.
 */
#ifndef BASE_RANGE_SET_H
#define BASE_RANGE_SET_H

#include "src/base/vector.h"

struct range_set {
    struct vector ranges;
};

/* False if there is no memory. */
bool range_set_add(struct range_set *set, struct range range);
/* Takes the first part that is not in the set off the front of `rest`; false if there is none. */
bool range_set_next_gap(const struct range_set *set, struct range *rest, struct range *gap);

#endif
