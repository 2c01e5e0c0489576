/* streams.c - glibc exports these, but no longer declares them. */
#include "platform/streams.h"

void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

void os_lock_streams(void)
{
    _IO_list_lock();
}

void os_unlock_streams(bool in_child)
{
    if (in_child)
        _IO_list_resetlock();
    else
        _IO_list_unlock();
}
