/* tasks.c - what the kernel says of the process's threads. */
#include "platform/linux/libc.h"
#include "platform/linux/text_file.h"
#include "platform/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

pid_t os_current_tid(void)
{
    return gettid();
}

pid_t os_current_pid(void)
{
    return getpid();
}

size_t os_count_threads(void)
{
    /* Each thread is a subfolder, and so a link beside "." and the folder's own name. */
    struct stat folder;
    return stat(TASKS, &folder) == 0 ? excess(folder.st_nlink, 2) : 0;
}

static bool visit_task(char *name, void *visit)
{
    (*(void (**)(pid_t))visit)((pid_t)strtol(name, NULL, 10));
    return false;
}

void os_list_threads(void (*visit)(pid_t tid))
{
    int folder = file_open(TASKS);
    if (folder < 0)
        return;
    folder_read(folder, visit_task, &visit);
    file_close(folder);
}

void os_list_libc_threads(void (*visit)(pid_t tid))
{
    libc_list_threads(visit);
}

bool os_thread_exists(pid_t tid)
{
    return syscall(SYS_tgkill, getpid(), tid, 0) == 0 || errno != ESRCH;
}

static pid_t sought_tid;

static void cross_off(pid_t tid)
{
    if (tid == sought_tid)
        sought_tid = 0;
}

static bool is_unknown_to_libc(pid_t tid)
{
    sought_tid = tid;
    return libc_list_threads(cross_off) && sought_tid != 0;
}

/* The line is "tid (name) state", five numbers and the kernel's flags. */
static bool shows_inert_thread(char *line, void *tid)
{
    const unsigned long io_worker_flag = 0x10;
    char *field = strrchr(line, ')');
    if (field == NULL || strlen(field) < sizeof ") S")
        return false;
    char state = field[2];
    field += 3;
    unsigned long flags = 0;
    for (int i = 0; i < 6; i++)
        flags = strtoul(field, &field, 10);
    /* One that sleeps through the signal, and that libc never started, is an emulator's own. */
    return state == 'Z' || flags & io_worker_flag ||
           (state == 'S' && is_unknown_to_libc(*(pid_t *)tid));
}

enum os_thread_fate os_thread_fate(pid_t tid)
{
    if (!os_thread_exists(tid))
        return OS_THREAD_GONE;
    char path[64];
    snprintf(path, sizeof path, TASKS "/%d/stat", tid);
    return file_find_line(path, shows_inert_thread, &tid) ? OS_THREAD_INERT : OS_THREAD_LIVES;
}

bool os_start_thread(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, MIB);

    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}
