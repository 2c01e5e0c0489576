ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra
AM_CPPFLAGS = -D_GNU_SOURCE -DGC_THREADS -DGC_NO_THREAD_REDIRECTS -I$(srcdir) -I$(srcdir)/include
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
AM_CXXFLAGS = -std=c++17 -fsized-deallocation -pthread $(WARNINGS)

## The collector

if CPU_AARCH64
cpu_sources = platform/aarch64/bytes.h platform/aarch64/layout.h platform/aarch64/waits.c
else
cpu_sources = platform/x86_64/bytes.h platform/x86_64/layout.h platform/x86_64/waits.c
endif
if LIBC_MUSL
libc_sources = platform/musl/descriptors.c platform/musl/extensions.h platform/musl/loader.c \
    platform/musl/lookup.c
libc_stand_ins = platform/musl/creation.c
else
libc_sources = platform/glibc/descriptors.c platform/glibc/internals.h platform/glibc/loader.c \
    platform/glibc/lookup.c
endif
platform_sources = platform/alone.h platform/compiler.h platform/dirty.h platform/memory.h \
    platform/process.h platform/roots.h platform/threads.h platform/linux/context.h \
    platform/linux/cpu.h platform/linux/dirty.c platform/linux/fake_stacks.c platform/linux/libc.h \
    platform/linux/limits.c platform/linux/main_stack.c platform/linux/memory.c \
    platform/linux/objects.c platform/linux/pagemap.c platform/linux/pagemap.h \
    platform/linux/probe.c platform/linux/process.c platform/linux/stack_switch.c \
    platform/linux/stop.c platform/linux/tasks.c platform/linux/text_file.c \
    platform/linux/text_file.h $(cpu_sources) $(libc_sources)
base_sources = src/base/address_map.c src/base/address_map.h src/base/alloc_lock.c \
    src/base/alloc_lock.h src/base/list.h src/base/lock.c src/base/lock.h src/base/message.c \
    src/base/message.h src/base/meta.c src/base/meta.h src/base/range_set.c src/base/range_set.h \
    src/base/settings.c src/base/settings.h src/base/table.c src/base/table.h src/base/vector.c \
    src/base/vector.h
heap_sources = src/heap/hblk.c src/heap/hblk.h src/heap/kind.c src/heap/kind.h \
    src/heap/page_size.c src/heap/page_size.h src/heap/pool.c src/heap/pool.h \
    src/heap/size_class.c src/heap/size_class.h src/heap/spans.c src/heap/spans.h \
    src/heap/sweep.c src/heap/sweep.h src/heap/trim.c src/heap/trim.h
mark_sources = src/mark/descriptor.c src/mark/descriptor.h src/mark/mark.c src/mark/mark.h \
    src/mark/marker.c src/mark/marker.h src/mark/reached.h src/mark/team.c src/mark/team.h
runtime_sources = src/runtime/cache.c src/runtime/cache.h src/runtime/finalizers.c \
    src/runtime/finalizers.h src/runtime/guards.c src/runtime/guards.h src/runtime/helper_thread.c \
    src/runtime/helper_thread.h src/runtime/links.c src/runtime/links.h src/runtime/need.c \
    src/runtime/need.h src/runtime/roots.c src/runtime/roots.h src/runtime/stacks.c \
    src/runtime/stacks.h src/runtime/thread.c src/runtime/thread.h src/runtime/toggle_refs.c \
    src/runtime/toggle_refs.h src/runtime/world.c src/runtime/world.h
collect_sources = src/collect/allocate.c src/collect/allocate.h src/collect/cards.c \
    src/collect/cards.h src/collect/ceiling.c src/collect/ceiling.h src/collect/condemned.c \
    src/collect/condemned.h src/collect/cycle.c src/collect/cycle.h src/collect/dump.c \
    src/collect/dump.h src/collect/environment.c src/collect/environment.h \
    src/collect/finalizing.c src/collect/finalizing.h src/collect/growth.c src/collect/growth.h \
    src/collect/heap_size.c src/collect/heap_size.h src/collect/helpers.c src/collect/helpers.h \
    src/collect/incremental.c src/collect/incremental.h src/collect/nursery.c \
    src/collect/nursery.h src/collect/pacer.c src/collect/pacer.h src/collect/pause.c \
    src/collect/pause.h src/collect/prefault.c src/collect/prefault.h src/collect/reference.c \
    src/collect/reference.h src/collect/release.c src/collect/release.h src/collect/schedule.c \
    src/collect/schedule.h src/collect/shrink.c src/collect/shrink.h src/collect/startup.c \
    src/collect/startup.h
api_sources = src/api/allocation.c src/api/allocation.h src/api/collection.c src/api/debug.c \
    src/api/disclaim.c src/api/finalization.c src/api/gcj.c src/api/incremental.c \
    src/api/lifecycle.c src/api/marking.c src/api/pointer_checks.c src/api/pthreads.c \
    src/api/roots.c src/api/setting.h src/api/statistics.c src/api/threads.c src/api/typed.c

library_cppflags = $(AM_CPPFLAGS) -DGC_BUILD
# Pairing words in vector registers lengthens the marker's and the allocator's critical paths.
library_cflags = $(AM_CFLAGS) -fvisibility=hidden -fno-semantic-interposition -fno-plt \
    -fasynchronous-unwind-tables -falign-functions=64 -fno-tree-slp-vectorize

# The core is what the collector shares with the malloc replacement.
noinst_LTLIBRARIES = libcore.la libcollector.la
libcore_la_SOURCES = $(platform_sources) $(base_sources) $(heap_sources) $(mark_sources) \
    $(runtime_sources)
libcore_la_CPPFLAGS = $(library_cppflags)
libcore_la_CFLAGS = $(library_cflags)
libcollector_la_SOURCES = $(collect_sources) $(api_sources) $(libc_stand_ins)
libcollector_la_CPPFLAGS = $(library_cppflags)
libcollector_la_CFLAGS = $(library_cflags)
libcollector_la_LIBADD = libcore.la

# Signal handlers must not wait for the loader, and outlive any dlclose.  libgc exports _end.
lib_LTLIBRARIES = libgleaner.la
libgleaner_la_SOURCES =
libgleaner_la_LIBADD = libcollector.la
libgleaner_la_LDFLAGS = -version-info 0:0:0 -Wc,-static-libgcc \
    -Wl,-z,now,-z,nodelete,-Bsymbolic-functions,-u,_end \
    -Wl,--version-script=$(srcdir)/src/api/exports.map

# One object with its internal names made local, so that none clashes with a program's.
archivedir = $(libdir)
archive_DATA = libgleaner.a
libgleaner.a: libcollector.la
	$(AM_V_GEN)$(CC) $(CFLAGS) $(partial_link) -o gleaner.o -Wl,--whole-archive .libs/libcollector.a
	$(AM_V_at)$(OBJCOPY) --localize-hidden gleaner.o && rm -f $@ && $(AR) crs $@ gleaner.o

gleanerincludedir = $(includedir)/gleaner
gleanerinclude_HEADERS = include/gc.h include/gc_cpp.h
gcincludedir = $(includedir)/gleaner/gc
gcinclude_HEADERS = include/gc/gc.h include/gc/gc_allocate.h include/gc/gc_allocator.h \
    include/gc/gc_base.h include/gc/gc_collect.h include/gc/gc_config_macros.h include/gc/gc_cpp.h \
    include/gc/gc_debug.h include/gc/gc_disclaim.h include/gc/gc_finalize.h include/gc/gc_gcj.h \
    include/gc/gc_inline.h include/gc/gc_mark.h include/gc/gc_pthread_redirects.h \
    include/gc/gc_roots.h include/gc/gc_stats.h include/gc/gc_threads.h include/gc/gc_tiny_fl.h \
    include/gc/gc_typed.h include/gc/gc_version.h include/gc/gleaner.h include/gc/javaxfc.h \
    include/gc/leak_detector.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gleaner.pc

## The private folder, where Gleaner goes by libgc's names

if BUILD_CXX
pkglib_LTLIBRARIES = libgccpp.la libgctba.la
endif
libgccpp_la_SOURCES = src/cpp/new_delete.cc src/cpp/bad_alloc.cc
libgccpp_la_LIBADD = libgleaner.la
libgccpp_la_LDFLAGS = -version-info 1:0:0
libgctba_la_SOURCES = src/cpp/bad_alloc.cc
libgctba_la_LDFLAGS = -version-info 1:0:0
dropinconfigdir = $(pkglibdir)/pkgconfig
dropinconfig_DATA = bdw-gc.pc

# libgccpp is linked again as it is installed, against the installed collector.
install_private_libraries = install-pkglibLTLIBRARIES
$(install_private_libraries): install-libLTLIBRARIES

drop_in_names = libgc.so libgc.so.1 libgleaner.so.0
install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(pkglibdir)"
	cd "$(DESTDIR)$(pkglibdir)" && for name in $(drop_in_names); do \
	    rm -f $$name && $(LN_S) ../libgleaner.so.0 $$name || exit; done
uninstall-hook:
	cd "$(DESTDIR)$(pkglibdir)" && rm -f $(drop_in_names)

## The other parts add to these

bin_PROGRAMS =
noinst_PROGRAMS =
TEST_EXTENSIONS = .test .sh
TESTS =
EXTRA_DIST = bootstrap LICENSE docs src/api/exports.map
CLEANFILES = libgleaner.a

include src/record/local.mk
include src/preload/local.mk
include src/tool/local.mk
include examples/local.mk
include tests/local.mk
include tests/record/local.mk
include bench/local.mk
include packaging.mk
