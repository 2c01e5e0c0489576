/* room.h - take memory from the heap for malloc, and give it back.
 *
 * Job:       find room for caches and large blocks, scanning first if that is due; return free
 *            pages to the system once there are more than the program is likely to want again.
 * Invariant: a large block is cleared only if most of it was resident.  A reservation gets ordinary
 *            pages, which go back when it is freed.
 * Locking:   takes the allocation lock, and so keeps errno.
 */
#ifndef PRELOAD_ROOM_H
#define PRELOAD_ROOM_H

#include "src/runtime/need.h"

bool room_provide(struct need *need);
/* Follows sweep_free_cell(). */
void room_note_freed(size_t bytes);
/* What threads' caches hold counts as in use.  The caller has the lock. */
size_t room_used_bytes(void);
/* Gives back all that it can; true if that was anything. */
bool room_trim(void);

/* The sizes include the padding. */
void *room_take_large(size_t bytes, size_t alignment, bool zeroed);
bool room_resize_large(struct cell cell, size_t bytes);
void room_release_large(uintptr_t block);
/* Copies between two large blocks.  The source may be left with zeros. */
void room_move(void *target, void *source, size_t bytes);

#endif
