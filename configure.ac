AC_INIT([Gleaner], [0.1.0], [], [gleaner])
AC_CONFIG_SRCDIR([src/mark/mark.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux-gnu], [],
        [AC_MSG_ERROR([Gleaner runs on x86-64 Linux with glibc; $host is not supported])])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
LT_INIT([disable-static])

AC_CHECK_HEADER([atomic_ops.h], [],
                [AC_MSG_ERROR([libatomic_ops is missing; ./bootstrap installs it])])
AC_CHECK_FUNC([_dl_find_object], [], [AC_MSG_ERROR([Gleaner needs glibc 2.35 or later])])
PKG_CHECK_MODULES([CHECK], [check], [],
                  [AC_MSG_WARN([Check is missing, so "make check" will not build])])

PKG_CHECK_MODULES([TOOL], [libdw jansson], [have_tool=yes], [have_tool=no
                  AC_MSG_WARN([libdw or Jansson is missing, so the gleaner command is not built])])
AM_CONDITIONAL([BUILD_TOOL], [test $have_tool = yes])

AC_CONFIG_FILES([Makefile gleaner.pc bdw-gc.pc])
AC_OUTPUT
