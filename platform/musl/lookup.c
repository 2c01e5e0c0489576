/* lookup.c - find the loaded object that holds an address, without the loader's lock.  A dlopen
 * that fails meanwhile frees the last entries, so all are read with care. */
#include "platform/calls.h"
#include "platform/linux/libc.h"

#include <sys/auxv.h>

/* Laid out as the start of glibc's struct dl_find_object. */
struct extent {
    uint64_t flags;
    struct range mapping;
    const struct link_map *entry;
    uintptr_t unwind_tables;
};

static bool measure(struct extent *object, uintptr_t start, uintptr_t bias)
{
    ElfW(Ehdr) file;
    ElfW(Phdr) header;
    if (!peek(&file, start, sizeof file, OS_FLEETING) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *object = (struct extent){.mapping = {start, start}};
    for (size_t i = 0; i < file.e_phnum; i++) {
        if (!peek(&header, start + file.e_phoff + i * sizeof header, sizeof header, OS_FLEETING))
            return false;
        if (header.p_type == PT_LOAD)
            object->mapping.high = bias + header.p_vaddr + header.p_memsz;
        else if (header.p_type == PT_GNU_EH_FRAME)
            object->unwind_tables = bias + header.p_vaddr;
    }
    return true;
}

static bool find_extent(uintptr_t address, struct extent *object)
{
    const struct link_map *program = libc_first_namespace()->r_map, *entry = program;
    for (struct link_map copy; peek(&copy, (uintptr_t)entry, sizeof copy, OS_FLEETING);
         entry = copy.l_next) {
        if (address < copy.l_addr)
            continue;
        uintptr_t start = entry == program
                              ? align_down(getauxval(AT_PHDR), os_page_bytes())
                              : libc_object_start((uintptr_t)entry, &copy, OS_FLEETING);
        if (measure(object, start, copy.l_addr) && range_holds(object->mapping, address)) {
            object->entry = entry;
            return true;
        }
    }
    return false;
}

/* A program that musl-gcc linked has no index to them, unless it asked for one. */
bool libc_finds_own_unwind_tables(void)
{
    struct extent own;
    return find_extent((uintptr_t)find_extent, &own) && own.unwind_tables != 0;
}

bool os_find_object(uintptr_t pc, struct os_object *object)
{
    struct extent found;
    if (!find_extent(pc, &found))
        return false;
    const struct link_map *entry = found.entry;
    *object = (struct os_object){entry->l_prev ? entry->l_name : "", entry->l_addr,
                                 (const void *)found.mapping.low};
    return true;
}

/* musl-gcc links the unwinder of a compiler that was built for glibc, and it asks for this. */
int find_object_for_unwinder(uintptr_t pc, struct extent *found) __asm__("_dl_find_object");

__attribute__((weak, visibility("default"))) int find_object_for_unwinder(uintptr_t pc,
                                                                          struct extent *found)
{
    return find_extent(pc, found) ? 0 : -1;
}
