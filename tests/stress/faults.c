/* faults.c - system calls that fail.  The linker's --wrap option sends the collector's here. */
#include "tests/stress/stress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>

void *__real_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset);
void *__real_mremap(void *address, size_t old_bytes, size_t new_bytes, int flags, ...);
int __real_munmap(void *address, size_t bytes);
int __real_madvise(void *address, size_t bytes, int advice);
int __real_open(const char *path, int flags, ...);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument);

__typeof__(__real_mmap) __wrap_mmap;
__typeof__(__real_mremap) __wrap_mremap;
__typeof__(__real_munmap) __wrap_munmap;
__typeof__(__real_madvise) __wrap_madvise;
__typeof__(__real_open) __wrap_open;
__typeof__(__real_pthread_create) __wrap_pthread_create;

static volatile AO_t fault_period, calls, faults;

void faults_set_period(size_t period)
{
    AO_store(&fault_period, period);
}

size_t faults_injected(void)
{
    return AO_load(&faults);
}

static bool fails_with(int error)
{
    size_t period = AO_load(&fault_period);
    if (period == 0 || AO_fetch_and_add1(&calls) % period != 0)
        return false;
    AO_fetch_and_add1(&faults);
    errno = error;
    return true;
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    if (fails_with(ENOMEM))
        return MAP_FAILED;
    return __real_mmap(address, bytes, protection, flags, file, offset);
}

void *__wrap_mremap(void *address, size_t old_bytes, size_t new_bytes, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (fails_with(ENOMEM))
        return MAP_FAILED;
    return __real_mremap(address, old_bytes, new_bytes, flags, target);
}

int __wrap_munmap(void *address, size_t bytes)
{
    return fails_with(ENOMEM) ? -1 : __real_munmap(address, bytes);
}

int __wrap_madvise(void *address, size_t bytes, int advice)
{
    return fails_with(EAGAIN) ? -1 : __real_madvise(address, bytes, advice);
}

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t permissions = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return !round_is_calm && fails_with(EMFILE) ? -1 : __real_open(path, flags, permissions);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument)
{
    return fails_with(EAGAIN) ? EAGAIN : __real_pthread_create(thread, attributes, body, argument);
}
