AC_INIT([Gleaner], [0.1.0], [], [gleaner])
AC_CONFIG_SRCDIR([src/mark/mark.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
m4_define([SUPPORTED], [Gleaner runs on 64-bit Linux, on x86-64 or aarch64, with glibc or musl])
AS_CASE([$host], [x86_64-*-linux* | aarch64-*-linux*], [],
        [AC_MSG_ERROR([SUPPORTED; $host is not supported])])

AC_PROG_CC

# The compiler knows better than the host's name does: it may be musl-gcc, or have been given -m32.
AC_DEFUN([IF_COMPILER_SAYS], [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <pthread.h>
#if !($1)
#error no
#endif]])], [$2], [$3])])
IF_COMPILER_SAYS([__LP64__ && (__x86_64__ || __AARCH64EL__)], [],
                 [AC_MSG_ERROR([SUPPORTED; "$CC $CFLAGS" compiles for something else])])
IF_COMPILER_SAYS([__aarch64__], [cpu=aarch64], [cpu=x86_64])
IF_COMPILER_SAYS([defined __DEFINED_pthread_t], [libc=musl], [libc=glibc])
AS_IF([test $libc = musl],
      [AC_CHECK_FUNC([gettid], [], [AC_MSG_ERROR([Gleaner needs musl 1.2.2 or later])])],
      [AC_CHECK_FUNC([_dl_find_object], [],
                     [AC_MSG_ERROR([Gleaner needs glibc 2.35 or later, or musl])])])
# musl-gcc leaves out the index by which call stacks are unwound.
AS_IF([test $libc = musl], [LDFLAGS="-Wl,--eh-frame-hdr $LDFLAGS"])
AM_CONDITIONAL([CPU_AARCH64], [test $cpu = aarch64])
AM_CONDITIONAL([LIBC_MUSL], [test $libc = musl])

AC_PROG_CXX
AM_CONDITIONAL([BUILD_CXX], [test "$CXX" != no])
AC_PROG_LN_S
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
LT_INIT([disable-static])

AC_CHECK_HEADER([atomic_ops.h], [],
                [AC_MSG_ERROR([libatomic_ops is missing; ./bootstrap installs it])])
AC_CHECK_HEADER([linux/userfaultfd.h], [], [AC_MSG_ERROR([the kernel's headers are missing])])
PKG_CHECK_MODULES([CHECK], [check], [],
                  [AC_MSG_WARN([Check is missing, so "make check" will not build])])

PKG_CHECK_MODULES([TOOL], [libdw jansson], [have_tool=yes], [have_tool=no
                  AC_MSG_WARN([libdw or Jansson is missing, so the gleaner command is not built])])
AM_CONDITIONAL([BUILD_TOOL], [test $have_tool = yes])

AC_CONFIG_FILES([Makefile gleaner.pc bdw-gc.pc])
AC_OUTPUT
