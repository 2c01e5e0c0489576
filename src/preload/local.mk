## The malloc replacement.  Included by Makefile.am.

if !LIBC_MUSL
lib_LTLIBRARIES += libgleaner-malloc.la
endif
libgleaner_malloc_la_SOURCES = platform/mappings.h platform/streams.h platform/glibc/streams.c \
    platform/linux/kernel_words.c platform/linux/mappings.c platform/redirect.h \
    platform/glibc/redirect.c src/preload/blocks.c src/preload/blocks.h src/preload/careful.c \
    src/preload/careful.h src/preload/guard.c src/preload/guard.h src/preload/malloc.c \
    src/preload/notes.h src/preload/room.c src/preload/room.h src/preload/scan.c \
    src/preload/scan.h src/preload/setup.c src/preload/setup.h src/preload/stash.c src/preload/stash.h \
    src/preload/statistics.c \
    src/preload/survey.c src/preload/survey.h src/preload/trace.c src/preload/trace.h \
    src/preload/verdict.c src/preload/verdict.h src/preload/watched_calls.c \
    src/preload/watched_calls.h src/preload/wide.h
libgleaner_malloc_la_SOURCES += platform/frames.h platform/linux/exit_call.c src/preload/census.c \
    src/preload/census.h src/preload/leaks.c src/preload/leaks.h src/preload/leaks_trace.c \
    src/preload/leaks_trace.h
libgleaner_malloc_la_CPPFLAGS = $(library_cppflags)
# The list of exports decides what is visible.  Builtins would turn calloc into a call of itself.
libgleaner_malloc_la_CFLAGS = $(library_cflags) -fvisibility=default -fno-builtin-malloc \
    -fno-builtin-calloc -fno-builtin-free
libgleaner_malloc_la_LIBADD = libcore.la
libgleaner_malloc_la_LDFLAGS = -avoid-version -Wc,-static-libgcc \
    -Wl,-z,now,-z,nodelete,-z,initfirst,-Bsymbolic-functions \
    -Wl,--version-script=$(srcdir)/src/preload/exports.map
EXTRA_DIST += src/preload/exports.map

include tests/preload/local.mk
