/* team.h - share marking between the collecting thread and its helpers.
 *
 * Job:       each member keeps some of its work in an offer, which any idle member may steal.
 * Invariant: a helper counts as busy from before it takes an offer until its stack and its own
 *            offer are empty.  So when the lead has no work and no helper is busy, none is left.
 * Locking:   none between members.  The lead's calls need the allocation lock.
 */
#ifndef MARK_TEAM_H
#define MARK_TEAM_H

#include "src/mark/marker.h"

enum { MAX_MARKERS = 256 };

struct member;

/* The collecting thread's marker, or NULL if there is no memory for it. */
struct marker *team_init(void);

/* The lead's calls while it marks. */
void team_share(void);
/* Waits until it has put work on the lead's empty stack, or else until marking is done. */
bool team_find_work(void);
/* Makes every member drop its work. */
void team_abandon(void);
/* While no member has work. */
void team_for_each_marker(void (*visit)(struct marker *marker));

/* A place for one more helper, or NULL.  It goes to team_serve() or back to team_leave(). */
struct member *team_join(void);
/* Lends the calling thread to the team until it has been idle for this long. */
void team_serve(struct member *self, uint64_t idle_nanoseconds);
void team_leave(struct member *self);
unsigned team_helpers(void);
/* In a forked child, which has no helpers. */
void team_forget_helpers(void);

#endif
