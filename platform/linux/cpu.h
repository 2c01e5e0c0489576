/* cpu.h - how Linux and libc lay out stacks and threads on this CPU. */
#ifndef PLATFORM_LINUX_CPU_H
#define PLATFORM_LINUX_CPU_H

#if defined(__x86_64__)
#include "platform/x86_64/layout.h"
#elif defined(__aarch64__)
#include "platform/aarch64/layout.h"
#endif

#endif
