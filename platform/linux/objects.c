/* objects.c - walk the loader's list of objects without its lock.
 *
 * The list's forward links are sound at every instruction, but while it is being changed, or while
 * any thread runs, an object on it may be unmapped.  The objects up to the loader's own entry came
 * with the program and never go.
 */
#include "platform/linux/libc.h"

#include <limits.h>
#include <sys/auxv.h>

enum { MAX_HEADERS = 64, MAX_ATTEMPTS = 100 };

struct object {
    uintptr_t address; /* of its link_map */
    struct link_map map;
    enum os_lifetime lifetime;
    size_t tls_rank;
    size_t header_count;
    ElfW(Phdr) headers[MAX_HEADERS];
    char name[PATH_MAX];
};

/* Static because the collecting thread may be on a small stack. */
static UNSCANNED struct object object;

static UNSCANNED size_t module_bytes[FIRST_UNSIZED_MODULE + 1];
static size_t last_module;

static size_t *bytes_of_module(size_t module)
{
    return &module_bytes[min_size(module, FIRST_UNSIZED_MODULE)];
}

size_t tls_last_module(void)
{
    return last_module;
}

size_t tls_module_bytes(size_t module)
{
    return *bytes_of_module(module);
}

static void note_tls_module(size_t bytes)
{
    size_t module = libc_tls_module(object.address, ++object.tls_rank, object.lifetime);
    if (module == 0 || module > UINT16_MAX)
        return; /* not numbered yet, or freed as it was read */
    last_module = max_size(last_module, module);
    *bytes_of_module(module) = max_size(*bytes_of_module(module), bytes);
}

static const ElfW(Phdr) * find_header(uint32_t type)
{
    for (size_t i = 0; i < object.header_count; i++)
        if (object.headers[i].p_type == type)
            return &object.headers[i];
    return NULL;
}

static struct range range_of(const ElfW(Phdr) * header)
{
    uintptr_t low = object.map.l_addr + header->p_vaddr;
    return (struct range){low, low + header->p_memsz};
}

static bool read_headers_at(uintptr_t address, size_t count, enum os_lifetime lifetime)
{
    object.header_count = min_size(count, MAX_HEADERS);
    return peek(object.headers, address, object.header_count * sizeof *object.headers, lifetime);
}

static bool read_headers_of_file(uintptr_t start, enum os_lifetime lifetime)
{
    ElfW(Ehdr) file;
    if (!peek(&file, start, sizeof file, lifetime) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_headers_at(start + file.e_phoff, file.e_phnum, lifetime))
        return false;
    const ElfW(Phdr) *dynamic = find_header(PT_DYNAMIC);
    return dynamic != NULL && range_of(dynamic).low == (uintptr_t)object.map.l_ld;
}

static bool read_headers(bool is_program)
{
    if (is_program)
        return read_headers_at(getauxval(AT_PHDR), getauxval(AT_PHNUM), OS_LASTING);
    uintptr_t start = libc_object_start(object.address, &object.map, object.lifetime);
    if (start != 0 && read_headers_of_file(start, object.lifetime))
        return true;
    /* It is still being loaded, or has gaps.  Nearly every library is linked at address zero. */
    return read_headers_of_file(object.map.l_addr, OS_FLEETING);
}

static const char *read_name(void)
{
    if (object.lifetime == OS_LASTING)
        return object.map.l_name;
    size_t length = os_copy_readable(object.name, (uintptr_t)object.map.l_name, PATH_MAX - 1);
    object.name[length] = '\0';
    return object.name;
}

static void visit_object(os_segment_visitor *visit, bool is_program)
{
    const ElfW(Phdr) *tls = find_header(PT_TLS), *relro = find_header(PT_GNU_RELRO);
    if (tls != NULL && (tls->p_memsz > 0 || !is_program))
        note_tls_module(tls->p_memsz);
    const char *name = is_program ? "" : read_name();
    for (size_t i = 0; i < object.header_count; i++) {
        const ElfW(Phdr) *header = &object.headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        struct range data = range_of(header);
        /* What turns read-only after relocation cannot point into the heap. */
        if (relro != NULL && range_of(relro).low == data.low)
            data.low = range_of(relro).high;
        if (data.low < data.high)
            visit(name, data, object.lifetime);
    }
}

/* False if the list changed under the walk. */
static bool visit_namespace(const struct r_debug *space, os_segment_visitor *visit, bool is_first,
                            bool others_run)
{
    bool unsettled = others_run || space->r_state != RT_CONSISTENT;
    enum os_lifetime late_lifetime = unsettled ? OS_FLEETING : OS_LASTING;
    object.lifetime = is_first ? OS_LASTING : late_lifetime;
    object.tls_rank = 0;
    for (uintptr_t at = (uintptr_t)space->r_map, previous = 0; at != 0;) {
        object.address = at;
        if (!peek(&object.map, at, sizeof object.map, object.lifetime))
            return false;
        /* Freeing an entry overwrites its first words, but not its links. */
        if (others_run && previous != 0 &&
            peek_word(previous + offsetof(struct link_map, l_next), object.lifetime) != at)
            return false;
        bool is_program = is_first && previous == 0;
        if (read_headers(is_program))
            visit_object(visit, is_program);
        if (space->r_ldbase == (is_program ? 0 : object.map.l_addr))
            object.lifetime = late_lifetime;
        previous = at;
        at = (uintptr_t)object.map.l_next;
    }
    return true;
}

void os_visit_segments(os_segment_visitor *visit, bool others_run)
{
    for (; last_module > 0; last_module--)
        *bytes_of_module(last_module) = 0;
    const struct r_debug *first = libc_first_namespace();
    for (const struct r_debug *space = first; space != NULL; space = libc_next_namespace(space))
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++)
            if (visit_namespace(space, visit, space == first, others_run))
                break;
}
