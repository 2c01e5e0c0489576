#include "src/mark/team.h"

#include "platform/process.h"
#include "src/base/meta.h"

#include <string.h>

enum { OFFER_ENTRIES = 256, LOOKS_BEFORE_SLEEP = 1000 };
enum { OFFER_EMPTY, OFFER_OPEN, OFFER_BEING_TAKEN };

struct member {
    _Alignas(CACHE_LINE_BYTES) struct marker marker;
    struct mark_entry offer[OFFER_ENTRIES]; /* keeps thieves off the marker's cache line */
    size_t offer_count;
    volatile unsigned offer_state;
    unsigned index;
    volatile unsigned present;
};

/* The lead is first.  Members are never freed, so a helper may look at any of them. */
static struct member *members[MAX_MARKERS];
static volatile unsigned member_count;

static struct {
    _Alignas(CACHE_LINE_BYTES) volatile unsigned busy_helpers;
    volatile unsigned news; /* changes when a sleeper may have something to do */
    volatile unsigned sleepers, lead_asleep;
    _Alignas(CACHE_LINE_BYTES) volatile unsigned abandoned;
} team;

static unsigned count_members(void)
{
    return AO_int_load_acquire(&member_count); /* pairs with add_member() */
}

static struct member *add_member(void)
{
    unsigned index = count_members();
    struct member *member = index < MAX_MARKERS ? meta_alloc(sizeof *member) : NULL;
    if (member == NULL || !marker_init(&member->marker)) {
        meta_free(member, sizeof *member);
        return NULL;
    }
    member->index = index;
    members[index] = member;
    AO_int_store_release(&member_count, index + 1);
    return member;
}

struct marker *team_init(void)
{
    struct member *lead = add_member();
    return lead ? &lead->marker : NULL;
}

static void share(struct member *self)
{
    /* Pairs with take_offer(): the thief has finished copying. */
    if (AO_int_load_acquire(&self->offer_state) != OFFER_EMPTY)
        return;
    self->offer_count = marker_give_away(&self->marker, self->offer, OFFER_ENTRIES);
    if (self->offer_count == 0)
        return;
    /* Full, like a sleeper's count: either it sees the offer or we see it. */
    AO_int_compare_and_swap_full(&self->offer_state, OFFER_EMPTY, OFFER_OPEN);
    if (AO_int_load_full(&team.sleepers) > 0) {
        AO_int_fetch_and_add1_full(&team.news);
        os_wake_one(&team.news);
    }
}

void team_share(void)
{
    share(members[0]);
}

/* The stack of the thief is empty, and no stack is too small for an offer. */
static bool take_offer(struct member *self, struct member *owner)
{
    /* Pairs with share(), for the entries, and with find_offer(), for the count of busy helpers. */
    if (!AO_int_compare_and_swap_full(&owner->offer_state, OFFER_OPEN, OFFER_BEING_TAKEN))
        return false;
    memcpy(self->marker.top, owner->offer, owner->offer_count * sizeof *owner->offer);
    self->marker.top += owner->offer_count;
    AO_int_store_release(&owner->offer_state, OFFER_EMPTY);
    return true;
}

/* Each member starts its search at a different place. */
static struct member *find_offer(const struct member *self)
{
    for (unsigned i = 0, count = count_members(); i < count; i++) {
        struct member *owner = members[(self->index + i) % count];
        if (AO_int_load_full(&owner->offer_state) == OFFER_OPEN)
            return owner;
    }
    return NULL;
}

static bool helpers_are_idle(void)
{
    return AO_int_load_full(&team.busy_helpers) == 0; /* pairs with help(), and so sees its marks */
}

static bool has_reason_to_wake(const struct member *self)
{
    return find_offer(self) != NULL || (self->index == 0 && helpers_are_idle());
}

/* May return early.  False if it slept for the whole time. */
static bool wait_for_news(const struct member *self, uint64_t nanoseconds)
{
    for (int i = 0; i < LOOKS_BEFORE_SLEEP; i++, cpu_relax())
        if (has_reason_to_wake(self))
            return true;
    unsigned is_lead = self->index == 0, seen = AO_int_load_acquire(&team.news);
    /* Pairs with share() and help(): either they see these counts, or the look below sees them. */
    AO_int_fetch_and_add_full(&team.lead_asleep, is_lead);
    AO_int_fetch_and_add1_full(&team.sleepers);
    bool woken = has_reason_to_wake(self) || os_wait(&team.news, seen, nanoseconds);
    AO_int_fetch_and_sub1_full(&team.sleepers);
    AO_int_fetch_and_add_full(&team.lead_asleep, -is_lead);
    return woken;
}

bool team_find_work(void)
{
    struct member *lead = members[0];
    for (;;) {
        /* The search starts at the lead's own offer, which is therefore gone if it fails. */
        struct member *owner = find_offer(lead);
        if (owner != NULL && take_offer(lead, owner))
            return true;
        if (owner == NULL && helpers_are_idle())
            return false;
        wait_for_news(lead, FOREVER);
    }
}

static void help(struct member *self, struct member *owner)
{
    AO_int_fetch_and_add1_full(&team.busy_helpers);
    for (; take_offer(self, owner); owner = self) {
        while (marker_depth(&self->marker) > 0 && !AO_int_load(&team.abandoned)) {
            share(self);
            marker_work(&self->marker, SLICE_WORDS);
        }
        self->marker.top = self->marker.bottom;
    }
    if (AO_int_fetch_and_sub1_full(&team.busy_helpers) == 1 &&
        AO_int_load_full(&team.lead_asleep)) {
        AO_int_fetch_and_add1_full(&team.news);
        os_wake_all(&team.news);
    }
}

void team_serve(struct member *self, uint64_t idle_nanoseconds)
{
    while (wait_for_news(self, idle_nanoseconds)) {
        struct member *owner = find_offer(self);
        if (owner != NULL)
            help(self, owner);
    }
    team_leave(self);
}

void team_abandon(void)
{
    struct marker *lead = &members[0]->marker;
    /* Unordered: a late look only wastes work, and the next offer publishes the reset. */
    AO_int_store(&team.abandoned, true);
    do
        lead->top = lead->bottom;
    while (team_find_work());
    AO_int_store(&team.abandoned, false);
}

void team_for_each_marker(void (*visit)(struct marker *marker))
{
    for (unsigned i = 0; i < count_members(); i++)
        visit(&members[i]->marker);
}

struct member *team_join(void)
{
    struct member *member = NULL;
    for (unsigned i = 1; member == NULL && i < count_members(); i++)
        if (!AO_int_load_acquire(&members[i]->present)) /* pairs with team_leave() */
            member = members[i];
    if (member != NULL || (member = add_member()) != NULL)
        AO_int_store(&member->present, true);
    return member;
}

void team_leave(struct member *self)
{
    AO_int_store_release(&self->present, false);
}

unsigned team_helpers(void)
{
    unsigned helpers = 0;
    for (unsigned i = 1; i < count_members(); i++)
        helpers += AO_int_load(&members[i]->present);
    return helpers;
}

void team_forget_helpers(void)
{
    memset(&team, 0, sizeof team);
    for (unsigned i = 1; i < count_members(); i++)
        team_leave(members[i]);
}
