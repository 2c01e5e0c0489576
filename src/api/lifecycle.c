/* lifecycle.c - start-up, what must be chosen before it, fork and messages. */
#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/startup.h"

static bool shut_down;

DEFINE_GETTER(version, unsigned, GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO)
DEFINE_SETTING(dont_precollect, int, GC_dont_precollect)

void GC_init(void)
{
    collector_enter();
    shut_down = false;
}

int GC_is_init_called(void)
{
    return collector_is_initialized() && !shut_down;
}

void GC_deinit(void)
{
    shut_down = true;
}

void GC_set_pages_executable(int executable)
{
    if (!collector_is_initialized())
        pool_set_executable(executable);
}

DEFINE_GETTER(pages_executable, int, pool_is_executable())

void GC_set_handle_fork(int mode)
{
    (void)mode; /* fork is always handled, and the calls below may be made as well */
}

void GC_atfork_prepare(void)
{
    fork_prepare();
}

void GC_atfork_parent(void)
{
    fork_finish_in_parent();
}

void GC_atfork_child(void)
{
    fork_finish_in_child();
}

DEFINE_LOCKED_SETTING(warn_proc, GC_warn_proc, messages.warn)
DEFINE_LOCKED_SETTING(abort_func, GC_abort_func, messages.on_abort)

void GC_ignore_warn_proc(char *format, GC_word argument)
{
    if (messages.log_collections)
        print_warning(format, argument);
}

void GC_set_log_fd(int fd)
{
    messages.descriptors[CHANNEL_LOG] = fd;
}
