#include "src/tool/program.h"

#include "src/tool/environment.h"
#include "src/tool/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits. */
enum { SCRIPT_LINE_BYTES = 256, MOST_INTERPRETERS = 5 };

static _Noreturn void fail_to_run(const char *name, int error)
{
    fail_with(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", name,
              strerror(error));
}

static int error_from_running(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : S_ISDIR(status.st_mode) ? EISDIR : EACCES;
}

static char *search_path(const char *name)
{
    const char *folder = getenv("PATH");
    bool was_denied = false;
    for (folder = folder != NULL ? folder : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = text_format("%.*s%s/%s", length, folder, length == 0 ? "." : "", name);
        int error = error_from_running(path);
        if (error == 0)
            return path;
        was_denied |= error == EACCES && access(path, F_OK) == 0;
        free(path);
        folder += length;
        if (*folder == '\0')
            break;
    }
    if (was_denied)
        fail_to_run(name, EACCES);
    fail_with(EXIT_NOT_FOUND, "%s: command not found", name);
}

static void refuse_privileged(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    const char *privilege = NULL;
    if ((status.st_mode & S_ISUID) != 0)
        privilege = "is setuid";
    else if ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0)
        privilege = "is setgid";
    else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        privilege = "has file capabilities";
    if (privilege != NULL)
        fail("%s %s, so the loader would ignore Gleaner's libraries; run a plain copy of it", path,
             privilege);
}

static char *interpreter_of(int file)
{
    char line[SCRIPT_LINE_BYTES + 1] = {0};
    if (pread(file, line, SCRIPT_LINE_BYTES, 0) < 2 || strncmp(line, "#!", 2) != 0)
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    return must_have(strndup(name, strcspn(name, " \t\n")));
}

static char *loader_of(Elf *elf)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr part;
    for (int i = 0; bytes != NULL && gelf_getphdr(elf, i, &part) != NULL; i++)
        if (part.p_type == PT_INTERP && part.p_offset < size &&
            part.p_filesz <= size - part.p_offset)
            return must_have(strndup(bytes + part.p_offset, part.p_filesz));
    return NULL;
}

struct binary {
    bool is_elf;
    int machine, word_class;
    char *loader;
};

static struct binary read_binary(const char *path)
{
    struct binary binary = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return binary;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) != NULL)
        binary = (struct binary){true, header.e_machine, header.e_ident[EI_CLASS], loader_of(elf)};
    elf_end(elf);
    close(file);
    return binary;
}

static void inspect_binary(struct program *program, char *path)
{
    refuse_privileged(path);
    struct binary binary = read_binary(path), own = read_binary("/proc/self/exe");
    free(own.loader);
    if (binary.is_elf && binary.loader == NULL)
        fail("%s is statically linked, so it cannot load Gleaner's libraries", path);
    if (binary.is_elf && own.is_elf &&
        (binary.machine != own.machine || binary.word_class != own.word_class))
        fail("%s is built for another architecture than Gleaner's libraries", path);
    program->binary = path;
    program->loader = binary.loader;
}

static void inspect(struct program *program)
{
    char *path = must_have(strdup(program->path));
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++) {
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            break;
        char *interpreter = interpreter_of(file);
        close(file);
        if (interpreter == NULL)
            break;
        int error = error_from_running(interpreter);
        if (error != 0)
            fail_with(EXIT_CANNOT_RUN, "cannot run %s, the interpreter of %s: %s", interpreter,
                      path, strerror(error));
        program->is_script = true;
        free(path);
        path = interpreter;
    }
    inspect_binary(program, path);
}

struct program program_find(char **arguments, bool force)
{
    const char *name = arguments[0];
    if (name == NULL)
        fail("no program was given to run; see \"gleaner --help\"");
    struct program program = {.arguments = arguments};
    program.path = strchr(name, '/') != NULL ? must_have(strdup(name)) : search_path(name);
    int error = error_from_running(program.path);
    if (error != 0)
        fail_to_run(name, error);
    if (!force)
        inspect(&program);
    return program;
}

/* Only the loader knows all the rules of its search, so it is asked, as ldd asks it. */
static FILE *list_libraries(const struct program *program, pid_t *lister)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        fail("cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

    /* $ORIGIN is the folder of the real file. */
    char *binary = realpath(program->binary, NULL);
    char *arguments[] = {program->loader, "--list", binary, NULL};
    int error = posix_spawn(lister, program->loader, &actions, NULL, arguments, environ);
    if (error != 0)
        fail_with(EXIT_CANNOT_RUN, "cannot run %s, the loader of %s: %s", program->loader,
                  program->binary, strerror(error));
    free(binary);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return must_have(fdopen(ends[0], "r"));
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool program_loads_collector(const struct program *program)
{
    if (program->loader == NULL)
        return false;
    pid_t lister;
    FILE *list = list_libraries(program, &lister);
    char *line = NULL;
    size_t capacity = 0;
    bool loads = false;
    while (getline(&line, &capacity, list) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (strstr(line, "error while loading") != NULL)
            fail_with(EXIT_NOT_FOUND, "%s", line);
        bool is_libgc = starts_with(line, "\tlibgc.so.");
        if (is_libgc && strstr(line, drop_in_folder()) == NULL)
            fail("%s would not load Gleaner, because an RPATH or the library's version chooses %s",
                 program->binary, line + 1);
        loads |= is_libgc || starts_with(line, "\tlibgleaner.so.");
    }
    free(line);
    fclose(list);
    waitpid(lister, NULL, 0);
    return loads;
}

void program_become(const struct program *program)
{
    /* Unlike execv(), this gives a script with no #! line to the shell. */
    execvp(program->path, program->arguments);
    fail_to_run(program->arguments[0], errno);
}
