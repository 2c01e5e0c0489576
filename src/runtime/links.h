/* links.h - disappearing links: words that are cleared when an object dies.
 *
 * Job:       short links are cleared before finalization brings objects back, long ones after.
 * Invariant: links are cleared while the world is stopped, so no thread reads a dead object's
 *            address from one.  A link is forgotten when the object that holds it dies or is freed.
 * Locking:   links are in address maps, under the links' own addresses.
 */
#ifndef RUNTIME_LINKS_H
#define RUNTIME_LINKS_H

#include "platform/compiler.h"

enum link_length { LINK_SHORT, LINK_LONG };

/* These return libgc's result codes. */
int link_register(enum link_length length, uintptr_t link, uintptr_t object);
int link_move(enum link_length length, uintptr_t link, uintptr_t new_link);
bool link_unregister(enum link_length length, uintptr_t link);
void links_forget_within(struct range range);

/* With the world stopped; as for finalizers. */
void links_unsettle(void);
void links_reconsider(void);
bool links_settle_some(size_t pages);
/* On either side of finalizers_queue_dead(). */
void links_clear_short(void);
void links_clear_long(void);

void links_dump(void);

#endif
