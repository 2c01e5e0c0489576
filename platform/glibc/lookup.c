/* lookup.c - find the loaded object that holds an address, without the loader's lock. */
#include "platform/calls.h"
#include "platform/linux/libc.h"

#include <dlfcn.h>
#include <link.h>

bool libc_finds_own_unwind_tables(void)
{
    return true;
}

bool os_find_object(uintptr_t pc, struct os_object *object)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)pc, &found) != 0)
        return false;
    const struct link_map *map = found.dlfo_link_map;
    *object = (struct os_object){map->l_name, map->l_addr, found.dlfo_map_start};
    return true;
}
