#include "src/record/modules.h"

#include "platform/calls.h"
#include "platform/report.h"
#include "src/base/meta.h"
#include "src/base/vector.h"

#include <link.h>
#include <string.h>

static struct vector modules; /* of struct module * */

static unsigned modules_count(void)
{
    return (unsigned)modules.count;
}

const struct module *module_numbered(unsigned number)
{
    return VECTOR_ITEMS(&modules, struct module *)[number - 1];
}

uintptr_t module_linked_address(unsigned number, uintptr_t address)
{
    return number ? address - module_numbered(number)->bias : address;
}

static void read_notes(struct module *module, const ElfW(Phdr) * segment)
{
    uintptr_t at = module->bias + segment->p_vaddr, end = at + segment->p_memsz;
    size_t alignment = max_size(segment->p_align, 4);
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        uintptr_t content = align_up(at + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= LONGEST_BUILD_ID &&
            strcmp((const char *)(note + 1), ELF_NOTE_GNU) == 0) {
            module->build_id_bytes = note->n_descsz;
            memcpy(module->build_id, (const void *)content, note->n_descsz);
        }
        at = align_up(content + note->n_descsz, alignment);
    }
}

static void read_build_id(struct module *module, const ElfW(Ehdr) * file)
{
    if (file == NULL || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
        return;
    const ElfW(Phdr) *segments = (const void *)((const char *)file + file->e_phoff);
    for (size_t i = 0; i < file->e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            read_notes(module, &segments[i]);
}

static unsigned add_module(struct os_object object)
{
    const char *path = *object.name == '/' ? "" : os_mapping_name((uintptr_t)object.file_header);
    size_t name_bytes = strlen(object.name) + 1, path_bytes = strlen(path) + 1;
    size_t bytes = sizeof(struct module) + name_bytes + path_bytes;
    struct module *module = meta_alloc(bytes);
    if (module == NULL || !VECTOR_APPEND(&modules, struct module *, module)) {
        meta_free(module, bytes);
        return 0;
    }
    module->bias = object.bias;
    memcpy(module->name, object.name, name_bytes);
    module->path = *path ? memcpy(module->name + name_bytes, path, path_bytes) : module->name;
    read_build_id(module, object.file_header);
    return modules_count();
}

unsigned module_at(uintptr_t address)
{
    struct os_object object;
    if (!os_find_object(address, &object))
        return 0;
    for (unsigned number = 1; number <= modules_count(); number++) {
        const struct module *module = module_numbered(number);
        if (module->bias == object.bias && strcmp(module->name, object.name) == 0)
            return number;
    }
    return add_module(object);
}
