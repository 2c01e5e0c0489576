#include "src/preload/setup.h"

#include "platform/redirect.h"
#include "platform/streams.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/base/settings.h"
#include "src/mark/mark.h"
#include "src/preload/blocks.h"
#include "src/preload/census.h"
#include "src/preload/scan.h"
#include "src/preload/trace.h"
#include "src/preload/watched_calls.h"
#include "src/record/recorder.h"

#include <sys/stat.h>
#include <unistd.h>

struct preload_settings preload;
__attribute__((visibility("default"))) struct os_coordinator gleaner_coordinator_1;

static bool initialized;
static struct stat first_error_file;

static void ignore_warning(char *format, GC_word value)
{
    (void)format, (void)value;
}

static void read_settings(void)
{
    static const char *const modes[] = {"careful", "eager", "guard", "leaks", NULL};
    int mode = MODE_CAREFUL;
    setting_choice("GLEANER_MODE", modes, "careful (the default), eager, guard or leaks", &mode);
    preload.mode = (enum mode)mode;
    setting_size("GLEANER_SCAN_EVERY", &preload.scan_every);
    setting_switch("GLEANER_LOG", &preload.log);
    if (preload.log || preload.mode == MODE_LEAKS)
        fstat(STDERR_FILENO, &first_error_file);
}

bool standard_error_is_intact(void)
{
    struct stat file;
    return fstat(STDERR_FILENO, &file) == 0 && file.st_dev == first_error_file.st_dev &&
           file.st_ino == first_error_file.st_ino;
}

static void initialize(void)
{
    messages.warn = ignore_warning; /* the log says why a scan was skipped */
    read_settings();
    if (!hblk_init() || !mark_init() || !threads_init())
        fatal("cannot start: the system refused the first megabyte of memory, or a thread key");
    size_classes_init(true);
    kinds[KIND_BLOCK].descriptor = trace_descriptor();
    supply_init(&shared_supply);
    scan_init();
    blocks_init();
    initialized = true;
}

struct thread *preload_attach(void)
{
    alloc_lock_acquire();
    if (!initialized)
        initialize();
    struct thread *self = thread_attach();
    alloc_lock_release();
    return self;
}

/* fork is about to take the streams' lock, and it must come first. */
static void prepare_fork(void)
{
    os_lock_streams();
    alloc_lock_acquire();
}

static void finish_fork_in_parent(void)
{
    alloc_lock_release();
    os_unlock_streams(false);
}

static void finish_fork_in_child(void)
{
    if (initialized)
        threads_drop_all_but_self();
    recorder_restart_in_child();
    alloc_lock_release();
    os_unlock_streams(true);
}

/* The library is initialized before all others, so their handlers run outside these, as they run
 * outside libc's own for its malloc.  This must be its only constructor: link-time optimization
 * merges several into one that takes no arguments. */
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    if (environ == NULL)
        environ = environment; /* as libc is about to */
    preload_enter();
    os_redirect_libc_functions("malloc free calloc realloc reallocarray cfree free_sized "
                               "free_aligned_sized aligned_alloc memalign posix_memalign valloc "
                               "pvalloc malloc_usable_size");
    watched_calls_init();
    pthread_atfork(prepare_fork, finish_fork_in_parent, finish_fork_in_child);
    WITH_ALLOC_LOCK(census_start());
}
