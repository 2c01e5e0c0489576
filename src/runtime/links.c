#include "src/runtime/links.h"

#include "src/base/address_map.h"
#include "src/base/message.h"
#include "src/heap/hblk.h"

static struct address_map targets[] = {
    [LINK_SHORT] = {.value_bytes = sizeof(uintptr_t)},
    [LINK_LONG] = {.value_bytes = sizeof(uintptr_t)},
};

/* Whether a short link's target lives though its holder looked dead, which finalization decides. */
static bool some_holder_is_in_doubt;

static int add(enum link_length length, uintptr_t link, uintptr_t object, bool retarget)
{
    struct cell holder;
    if (cell_find(link, &holder))
        cell_annotate(holder);
    bool is_new;
    address_lock(link);
    uintptr_t *target = address_map_obtain(&targets[length], link, &is_new);
    if (target != NULL && (is_new || retarget))
        *target = object;
    address_unlock(link);
    return target == NULL ? GC_NO_MEMORY : is_new ? GC_SUCCESS : GC_DUPLICATE;
}

int link_register(enum link_length length, uintptr_t link, uintptr_t object)
{
    return add(length, link, object, true);
}

bool link_unregister(enum link_length length, uintptr_t link)
{
    address_lock(link);
    bool found = address_map_remove(&targets[length], link);
    address_unlock(link);
    return found;
}

int link_move(enum link_length length, uintptr_t link, uintptr_t new_link)
{
    address_lock(link);
    const uintptr_t *target = address_map_find(&targets[length], link);
    uintptr_t object = target ? *target : 0; /* held here, it survives until the move is done */
    address_unlock(link);
    if (target == NULL)
        return GC_NOT_FOUND;
    if (new_link == link)
        return GC_SUCCESS;
    int result = add(length, new_link, object, false);
    if (result == GC_SUCCESS)
        link_unregister(length, link);
    return result;
}

void links_forget_within(struct range range)
{
    address_map_remove_range(&targets[LINK_SHORT], range);
    address_map_remove_range(&targets[LINK_LONG], range);
}

void links_unsettle(void)
{
    address_map_unsettle_all(&targets[LINK_SHORT]);
    address_map_unsettle_all(&targets[LINK_LONG]);
}

void links_reconsider(void)
{
    address_map_reconsider(&targets[LINK_SHORT]);
    address_map_reconsider(&targets[LINK_LONG]);
}

static bool both_ends_survive(uintptr_t link, void *target, void *unused)
{
    (void)unused;
    return address_survives(link) && address_survives(*(uintptr_t *)target);
}

bool links_settle_some(size_t pages)
{
    return address_map_settle_some(&targets[LINK_SHORT], both_ends_survive, pages) ||
           address_map_settle_some(&targets[LINK_LONG], both_ends_survive, pages);
}

static bool clear_if_target_died(uintptr_t link, void *target, void *unused)
{
    (void)unused;
    if (address_survives(*(uintptr_t *)target)) {
        some_holder_is_in_doubt |= !address_survives(link);
        return true;
    }
    *(any_word *)link = 0;
    return false;
}

static bool holder_survives(uintptr_t link, void *target, void *unused)
{
    (void)target, (void)unused;
    return address_survives(link);
}

static void forget_links_of_dead_holders(enum link_length length)
{
    if (some_holder_is_in_doubt)
        address_map_filter_unsettled(&targets[length], holder_survives, NULL);
    address_map_settle_all(&targets[length]);
    some_holder_is_in_doubt = false;
}

void links_clear_short(void)
{
    address_map_filter_unsettled(&targets[LINK_SHORT], clear_if_target_died, NULL);
}

void links_clear_long(void)
{
    forget_links_of_dead_holders(LINK_SHORT);
    address_map_filter_unsettled(&targets[LINK_LONG], clear_if_target_died, NULL);
    forget_links_of_dead_holders(LINK_LONG);
}

static bool dump_link(uintptr_t link, void *target, void *length)
{
    print(CHANNEL_OUT, "%s link at %p to %p\n", (const char *)length, (void *)link,
          *(void **)target);
    return true;
}

void links_dump(void)
{
    address_map_filter(&targets[LINK_SHORT], dump_link, (char[]){"Short"});
    address_map_filter(&targets[LINK_LONG], dump_link, (char[]){"Long"});
}
