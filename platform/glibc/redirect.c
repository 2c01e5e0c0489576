/* redirect.c - rewrite entries of glibc's dynamic symbol table. */
#include "platform/redirect.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

struct gnu_hash {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
    uintptr_t filter[]; /* then the buckets, and a hash for each symbol */
};

struct exports {
    uintptr_t bias;
    const Elf64_Ehdr *file;
    Elf64_Sym *symbols;
    const char *names;
    const struct gnu_hash *table;
};

/* The loader relocates these entries only where they are writable. */
static void *dynamic_address(const struct link_map *map, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (void *)(entry->d_un.d_ptr +
                            (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    return NULL;
}

static bool find_exports(const void *inside, struct exports *exports)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)inside, &found) != 0)
        return false;
    const struct link_map *map = found.dlfo_link_map;
    *exports = (struct exports){map->l_addr, found.dlfo_map_start, dynamic_address(map, DT_SYMTAB),
                                dynamic_address(map, DT_STRTAB), dynamic_address(map, DT_GNU_HASH)};
    return exports->symbols != NULL && exports->names != NULL && exports->table != NULL;
}

static Elf64_Sym *find_symbol(const struct exports *exports, const char *name, size_t length)
{
    const struct gnu_hash *table = exports->table;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    uint32_t hash = 5381;
    for (size_t i = 0; i < length; i++)
        hash = hash * 33 + (uint8_t)name[i];
    for (uint32_t index = buckets[hash % table->buckets]; index != 0; index++) {
        const char *other = exports->names + exports->symbols[index].st_name;
        if (strncmp(other, name, length) == 0 && other[length] == '\0')
            return &exports->symbols[index];
        if (buckets[table->buckets + index - table->first_symbol] & 1)
            break; /* the last in its bucket */
    }
    return NULL;
}

static bool set_writable(const struct exports *exports, bool writable)
{
    const Elf64_Phdr *segment = (const void *)((uintptr_t)exports->file + exports->file->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                 (writable || segment->p_flags & PF_W ? PROT_WRITE : 0);
    return (uintptr_t)exports->symbols - (uintptr_t)exports->file < segment->p_memsz &&
           mprotect((void *)exports->file, segment->p_memsz, access) == 0;
}

void os_redirect_libc_functions(const char *names)
{
    struct exports libc, own;
    if (!find_exports(gnu_get_libc_version(), &libc) || !find_exports(names, &own) ||
        !set_writable(&libc, true))
        return;
    for (size_t length; (length = strcspn(names, " ")) > 0; names += length + !!names[length]) {
        Elf64_Sym *theirs = find_symbol(&libc, names, length);
        const Elf64_Sym *ours = find_symbol(&own, names, length);
        if (theirs != NULL && ours != NULL)
            theirs->st_value = own.bias + ours->st_value - libc.bias;
    }
    set_writable(&libc, false);
}
