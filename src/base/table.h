/* table.h - a hash table from nonzero words to pointers, empty when zeroed.
 *
 * Job:       find, add and remove in constant time, by linear probing.
 * Invariant: at most three quarters of the slots are used, and no search passes an empty one.
 * Locking:   that of the table's owner; see meta.h too.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "platform/compiler.h"

struct table_slot {
    uintptr_t key;
    void *value;
};

struct table {
    struct table_slot *slots;
    size_t capacity, count;
};

void *table_find(const struct table *table, uintptr_t key);
/* After this or a removal, the next addition cannot fail. */
bool table_make_room(struct table *table);
/* The key must be new.  False if there is no memory. */
bool table_add(struct table *table, uintptr_t key, void *value);
void table_remove(struct table *table, uintptr_t key);

#endif
