#include "src/tool/symbols.h"

#include "src/tool/text.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_SCOPE = 256 };

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* Files stay open, since a program's processes share most of them. */
struct symbol_file {
    struct symbol_file *next;
    char *path, *build_id;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be used. */
    json_t *calls;       /* A table by return address. */
};

static struct symbol_file *files;

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bits;
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &bits, &address);
    if (length <= 0 || strlen(wanted) != 2 * (size_t)length)
        return wanted[0] == '\0';
    for (int i = 0; i < length; i++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bits[i]);
        if (strncasecmp(digits, wanted + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

/* Returns why the file is of no use, or NULL. */
static const char *load(struct symbol_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    /* libdw would send build ids to these servers. */
    unsetenv("DEBUGINFOD_URLS");

    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return strerror(errno);

    file->session = must_have(dwfl_begin(&callbacks));
    Dwfl_Module *module =
        dwfl_report_elf(file->session, file->path, file->path, descriptor, 0, true);
    if (module == NULL) {
        close(descriptor);
        return dwfl_errmsg(-1);
    }
    dwfl_report_end(file->session, NULL, NULL);
    if (!has_build_id(module, file->build_id))
        return "it has been rebuilt since the recording";
    file->module = module;
    return NULL;
}

static struct symbol_file *file_of(const json_t *module)
{
    for (struct symbol_file *file = files; file != NULL; file = file->next)
        if (text_is(module, "path", file->path) && text_is(module, "build_id", file->build_id))
            return file;

    struct symbol_file *file = must_have(malloc(sizeof *file));
    *file = (struct symbol_file){.next = files,
                                 .path = must_have(strdup(text_of(module, "path"))),
                                 .build_id = must_have(strdup(text_of(module, "build_id"))),
                                 .calls = json_object()};
    files = file;
    /* The kernel's own library has a name but no file. */
    const char *problem = strchr(file->path, '/') != NULL ? load(file) : NULL;
    if (problem != NULL)
        complain("no names from %s: %s", file->path, problem);
    return file;
}

static bool is_mangled(const char *name)
{
    return name != NULL && strncmp(name, "_Z", 2) == 0;
}

/* Also drops a symbol's version.  The caller frees the result. */
static char *readable_name(const char *name)
{
    char *bare = must_have(strndup(name, strcspn(name, "@")));
    int status;
    char *demangled = is_mangled(bare) ? __cxa_demangle(bare, NULL, NULL, &status) : NULL;
    if (demangled == NULL)
        return bare;
    free(bare);
    return demangled;
}

static const char *symbol_at(Dwfl_Module *module, uint64_t address, GElf_Off *offset)
{
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL);
    return name != NULL && *offset < symbol.st_size ? name : NULL;
}

/* Clang writes no index of addresses, so the units may have to be searched. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit) != NULL)
        return true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

/* With -gsplit-dwarf, all but the lines is in another file. */
static Dwarf_Die full_unit(Dwarf_Die unit)
{
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr != NULL;
    return is_split ? split : unit;
}

/* The functions that hold an address, outermost first. */
struct nest {
    Dwarf_Addr address;
    Dwarf_Die functions[DEEPEST_SCOPE];
    int count;
};

/* A lambda's code is described inside a function that does not hold it. */
static bool may_enclose_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

/* dwarf_getscopes() loses its way in programs built with link-time optimization. */
static bool find_functions(Dwarf_Die *scope, struct nest *nest, int depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_function && dwarf_haspc(&child, nest->address) > 0) {
            nest->functions[nest->count++] = child;
            find_functions(&child, nest, depth + 1);
            return true;
        }
        if (may_enclose_functions(tag) && find_functions(&child, nest, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* A mangled name also tells the class and the parameters. */
static const char *function_name(Dwarf_Die *function, const char *symbol)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (is_mangled(linked))
        return linked;
    const char *plain = dwarf_diename(function);
    return plain == NULL || is_mangled(symbol) ? symbol : plain;
}

struct source_place {
    const char *file;
    int line;
};

static struct source_place place_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *sources;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &sources, NULL) != 0)
        return (struct source_place){0};
    return (struct source_place){dwarf_filesrc(sources, file, NULL, NULL), (int)line};
}

static void add_call(json_t *calls, const char *function, struct source_place place)
{
    json_t *call = json_object();
    if (function != NULL) {
        char *name = readable_name(function);
        set_text(call, "function", name);
        free(name);
    }
    if (place.file != NULL && place.line > 0) {
        set_text(call, "file", place.file);
        set_number(call, "line", place.line);
    }
    json_array_append_new(calls, call);
}

static void add_calls(json_t *calls, Dwfl_Module *module, uint64_t address)
{
    GElf_Off offset;
    const char *symbol = symbol_at(module, address, &offset);
    struct source_place place = {0};
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    struct nest nest = {.address = address - bias};
    Dwarf_Die unit;
    if (dwarf != NULL && find_unit(dwarf, nest.address, &unit)) {
        Dwarf_Line *line = dwarf_getsrc_die(&unit, nest.address);
        if (line != NULL && dwarf_lineno(line, &place.line) == 0)
            place.file = dwarf_linesrc(line, NULL, NULL);
        unit = full_unit(unit);
        find_functions(&unit, &nest, 0);
    }
    for (int i = nest.count - 1; i > 0; i--) {
        add_call(calls, function_name(&nest.functions[i], NULL), place);
        place = place_of_call(&unit, &nest.functions[i]);
    }
    add_call(calls, nest.count > 0 ? function_name(&nest.functions[0], symbol) : symbol, place);
}

json_t *symbols_calls(const json_t *module, int64_t return_address)
{
    struct symbol_file *file = file_of(module);
    json_t *calls = table_get(file->calls, return_address), *call;
    if (calls != NULL)
        return calls;

    calls = json_array();
    /* The instruction after a call may belong to the next line. */
    if (file->module != NULL)
        add_calls(calls, file->module, (uint64_t)return_address - 1);
    else
        add_call(calls, NULL, (struct source_place){0});
    FOR_EACH_ITEM (call, calls) {
        set_text(call, "module", module != NULL ? file->path : NULL);
        set_number(call, "address", return_address);
    }
    table_put(file->calls, return_address, calls);
    return calls;
}

char *symbols_variable(const json_t *module, int64_t address)
{
    Dwfl_Module *loaded = file_of(module)->module;
    GElf_Off offset;
    const char *symbol = loaded != NULL ? symbol_at(loaded, (uint64_t)address, &offset) : NULL;
    if (symbol == NULL)
        return NULL;
    char *name = readable_name(symbol);
    if (offset == 0)
        return name;
    char *inside = text_format("%s+%" PRIu64, name, offset);
    free(name);
    return inside;
}

bool symbols_code_segment(const json_t *module, struct code_segment *segment)
{
    Dwfl_Module *loaded = file_of(module)->module;
    GElf_Addr bias;
    Elf *elf = loaded != NULL ? dwfl_module_getelf(loaded, &bias) : NULL;
    GElf_Ehdr header;
    GElf_Phdr part;
    if (gelf_getehdr(elf, &header) == NULL)
        return false;
    for (int i = 0; gelf_getphdr(elf, i, &part) != NULL; i++) {
        if (part.p_type == PT_LOAD && (part.p_flags & PF_X) != 0) {
            *segment = (struct code_segment){part.p_vaddr, part.p_offset, part.p_memsz,
                                             header.e_type == ET_DYN};
            return true;
        }
    }
    return false;
}
