ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra
AM_CPPFLAGS = -D_GNU_SOURCE -DGC_THREADS -DGC_NO_THREAD_REDIRECTS -I$(srcdir) -I$(srcdir)/include
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
AM_CXXFLAGS = -std=c++17 -fsized-deallocation -pthread $(WARNINGS)

## The collector

platform_sources = platform/compiler.h platform/dirty.h platform/memory.h platform/process.h \
    platform/roots.h platform/threads.h platform/glibc/descriptors.c platform/glibc/internals.h \
    platform/glibc/objects.c platform/linux/context.h platform/linux/dirty.c \
    platform/linux/fake_stacks.c platform/linux/limits.c platform/linux/memory.c \
    platform/linux/probe.c platform/linux/process.c platform/linux/stop.c platform/linux/tasks.c \
    platform/linux/text_file.c platform/linux/text_file.h platform/x86_64/bytes.h \
    platform/x86_64/frames.c platform/x86_64/waits.c
base_sources = src/base/address_map.c src/base/address_map.h src/base/alloc_lock.c \
    src/base/alloc_lock.h src/base/list.h src/base/lock.c src/base/lock.h src/base/message.c \
    src/base/message.h src/base/meta.c src/base/meta.h src/base/settings.c src/base/settings.h \
    src/base/table.c src/base/table.h src/base/vector.c src/base/vector.h
heap_sources = src/heap/hblk.c src/heap/hblk.h src/heap/kind.c src/heap/kind.h src/heap/pool.c \
    src/heap/pool.h src/heap/size_class.c src/heap/size_class.h src/heap/spans.c src/heap/spans.h \
    src/heap/sweep.c src/heap/sweep.h
mark_sources = src/mark/descriptor.c src/mark/descriptor.h src/mark/mark.c src/mark/mark.h \
    src/mark/marker.c src/mark/marker.h src/mark/team.c src/mark/team.h
runtime_sources = src/runtime/cache.c src/runtime/cache.h src/runtime/finalizers.c \
    src/runtime/finalizers.h src/runtime/guards.c src/runtime/guards.h src/runtime/helper_thread.c \
    src/runtime/helper_thread.h src/runtime/links.c src/runtime/links.h src/runtime/roots.c \
    src/runtime/roots.h src/runtime/stacks.c src/runtime/stacks.h src/runtime/thread.c \
    src/runtime/thread.h src/runtime/toggle_refs.c src/runtime/toggle_refs.h src/runtime/world.c \
    src/runtime/world.h
collect_sources = src/collect/allocate.c src/collect/allocate.h src/collect/cards.c \
    src/collect/cards.h src/collect/ceiling.c src/collect/ceiling.h src/collect/condemned.c \
    src/collect/condemned.h src/collect/cycle.c src/collect/cycle.h src/collect/dump.c \
    src/collect/dump.h src/collect/environment.c src/collect/environment.h \
    src/collect/finalizing.c src/collect/finalizing.h src/collect/growth.c src/collect/growth.h \
    src/collect/helpers.c src/collect/helpers.h src/collect/incremental.c \
    src/collect/incremental.h src/collect/nursery.c src/collect/nursery.h src/collect/pacer.c \
    src/collect/pacer.h src/collect/pause.c src/collect/pause.h src/collect/prefault.c \
    src/collect/prefault.h src/collect/reference.c src/collect/reference.h src/collect/release.c \
    src/collect/release.h src/collect/schedule.c src/collect/schedule.h src/collect/startup.c \
    src/collect/startup.h
api_sources = src/api/allocation.c src/api/allocation.h src/api/collection.c src/api/debug.c \
    src/api/disclaim.c src/api/finalization.c src/api/gcj.c src/api/incremental.c \
    src/api/lifecycle.c src/api/marking.c src/api/pointer_checks.c src/api/pthreads.c \
    src/api/roots.c src/api/setting.h src/api/statistics.c src/api/threads.c src/api/typed.c

noinst_LTLIBRARIES = libcollector.la
libcollector_la_SOURCES = $(platform_sources) $(base_sources) $(heap_sources) $(mark_sources) \
    $(runtime_sources) $(collect_sources) $(api_sources)
libcollector_la_CPPFLAGS = $(AM_CPPFLAGS) -DGC_BUILD
libcollector_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-semantic-interposition -fno-plt \
    -fasynchronous-unwind-tables -falign-functions=64

# Signal handlers must not wait for the loader, and outlive any dlclose.  libgc exports _end.
lib_LTLIBRARIES = libgleaner.la
libgleaner_la_SOURCES =
libgleaner_la_LIBADD = libcollector.la
libgleaner_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,now,-z,nodelete,-Bsymbolic-functions,-u,_end

# One object with its internal names made local, so that none clashes with a program's.
archivedir = $(libdir)
archive_DATA = libgleaner.a
libgleaner.a: libcollector.la
	$(AM_V_GEN)$(CC) $(CFLAGS) -r -nostdlib -o gleaner.o -Wl,--whole-archive .libs/libcollector.a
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

pkglib_LTLIBRARIES = libgccpp.la libgctba.la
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
	cd "$(DESTDIR)$(pkglibdir)" && for name in $(drop_in_names); do \
	    rm -f $$name && $(LN_S) ../libgleaner.so.0 $$name || exit; done
uninstall-hook:
	cd "$(DESTDIR)$(pkglibdir)" && rm -f $(drop_in_names)

## The demo

noinst_PROGRAMS = examples/demo
examples_demo_LDADD = libgleaner.la
examples_demo_LDFLAGS = -no-install

demo: examples/demo
	examples/demo

## Tests

# Each test program is one source file.  One rule builds each group, so adding a name is enough.
unit_tests = tests/unit/caches.test tests/unit/containers.test tests/unit/descriptors.test \
    tests/unit/graphs.test tests/unit/hblk.test tests/unit/kept_marks.test tests/unit/mark.test \
    tests/unit/meta.test tests/unit/nursery.test tests/unit/pacer.test tests/unit/pool.test \
    tests/unit/settings.test tests/unit/size_classes.test tests/unit/sweep.test \
    tests/unit/verifier.test
api_tests = tests/api/allocation.test tests/api/bad_input.test tests/api/batches.test \
    tests/api/client_crystal.test tests/api/client_guile.test tests/api/client_habits.test \
    tests/api/collection.test tests/api/debug.test tests/api/disclaim.test tests/api/dump.test \
    tests/api/environment.test tests/api/events.test tests/api/finalizer_order.test \
    tests/api/finalizers.test tests/api/gcj.test tests/api/interior.test tests/api/kinds.test \
    tests/api/leak_detector.test tests/api/leaks.test tests/api/links.test \
    tests/api/mark_bits.test tests/api/pointer_checks.test tests/api/roots.test \
    tests/api/settings.test tests/api/stacks.test tests/api/statistics.test tests/api/threads.test \
    tests/api/toggle_refs.test tests/api/typed.test
safety_tests = tests/safety/awkward_moments.test tests/safety/before_main.test \
    tests/safety/descriptors.test tests/safety/fibers.test tests/safety/fork.test \
    tests/safety/fragmentation.test tests/safety/generations.test tests/safety/handover.test \
    tests/safety/incremental.test tests/safety/late_load.test tests/safety/loader.test \
    tests/safety/memory_limits.test tests/safety/registers.test tests/safety/shapes.test \
    tests/safety/signals.test tests/safety/stacks.test tests/safety/thread_locals.test \
    tests/safety/threads.test tests/safety/waits.test
cpp_tests = tests/cpp/allocators.test tests/cpp/classes.test tests/cpp/exceptions.test \
    tests/cpp/global_new.test
test_programs = $(unit_tests) $(api_tests) $(safety_tests) $(cpp_tests)
test_scripts = tests/headers/compile.sh tests/api/coverage.sh tests/safety/asan.sh \
    tests/safety/gdb.sh tests/safety/cgroup.sh tests/unit/races.sh
TEST_EXTENSIONS = .test .sh
TESTS = $(test_programs) $(test_scripts)
AM_TESTS_ENVIRONMENT = export CC='$(CC)' CXX='$(CXX)';

test_flags = $(AM_CPPFLAGS) $(CPPFLAGS) $(CHECK_CFLAGS) -Wno-deprecated-declarations \
    -DGLEANER_LIBRARY='"$(abs_builddir)/.libs/libgleaner.so"' \
    -DPLUGIN_PATH='"$(abs_builddir)/tests/safety/plugin.so"' \
    -DINITIAL_EXEC_PLUGIN_PATH='"$(abs_builddir)/tests/safety/initial_exec_plugin.so"'
build_c_test = $(AM_V_CCLD)$(MKDIR_P) $(@D) && \
    $(CC) $(AM_CFLAGS) $(test_flags) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^)
use_built_libraries = -L.libs -Wl,-rpath,$(abs_builddir)/.libs -Wl,--as-needed
test_headers = $(wildcard $(srcdir)/tests/*/*.h $(srcdir)/include/gc/*.h)
frame = tests/support/suite.test.o tests/support/garbage.test.o
plugins = tests/safety/plugin.so tests/safety/initial_exec_plugin.so

.SECONDARY: $(test_programs) $(frame) $(plugins) tests/api/support.test.o tests/unit/fixture.test.o
%.test.o: %.c $(test_headers)
	$(build_c_test) -c
tests/unit/fixture.test.o: libcollector.la

# Unit tests see the modules' internal names; the others use the library as programs do.
tests/unit/%.test: tests/unit/%.c tests/support/suite.test.o tests/unit/fixture.test.o
	$(build_c_test) .libs/libcollector.a $(CHECK_LIBS)
tests/api/%.test: tests/api/%.c $(frame) tests/api/support.test.o | libgleaner.la
	$(build_c_test) $(use_built_libraries) -lgleaner $(CHECK_LIBS)
tests/safety/%.test: tests/safety/%.c $(frame) | libgleaner.la $(plugins)
	$(build_c_test) $(use_built_libraries) -lgleaner $(CHECK_LIBS)
tests/safety/late_load.test: tests/safety/late_load.c tests/support/suite.test.o | libgleaner.la
	$(build_c_test) $(CHECK_LIBS)
tests/safety/plugin.so: tests/safety/plugin.c
	$(build_c_test) -shared -fPIC
tests/safety/initial_exec_plugin.so: tests/safety/plugin.c
	$(build_c_test) -shared -fPIC -ftls-model=initial-exec

cpp_test_library = -lgctba
tests/cpp/global_new.test: cpp_test_library = -lgccpp
tests/cpp/%.test: tests/cpp/%.cc $(frame) | $(pkglib_LTLIBRARIES)
	$(AM_V_CXXLD)$(MKDIR_P) $(@D) && $(CXX) $(AM_CXXFLAGS) $(test_flags) $(CXXFLAGS) $(LDFLAGS) \
	    -o $@ $< $(frame) $(use_built_libraries) $(cpp_test_library) -lgleaner $(CHECK_LIBS)

# The same API tests on the system's libgc, to check that they ask only what it promises.
peer_programs = $(api_tests:.test=.peer.test)
tests/api/%.peer.test: tests/api/%.c $(frame) tests/api/support.c
	$(build_c_test) -DPEER_LIBGC -lgc $(CHECK_LIBS)
check-peer: $(peer_programs)
	@for program in $(peer_programs); do ./$$program || exit; done

check-clients: libgleaner.la
	@$(MKDIR_P) _drop_in && rm -f _drop_in/libgc.so.1
	@$(LN_S) ../.libs/libgleaner.so.0 _drop_in/libgc.so.1
	$(srcdir)/tests/clients/run.sh $(abs_builddir)/_drop_in

STRESS_SECONDS = 10
stress_sources = $(addprefix tests/stress/,main.c objects.c graph.c actors.c driver.c faults.c)
failing_calls = mmap mremap munmap madvise open pthread_create
tests/stress/stress.test: $(stress_sources) libcollector.la $(test_headers)
	$(build_c_test) .libs/libcollector.a $(failing_calls:%=-Wl,--wrap=%)
stress: tests/stress/stress.test
	@for collector in full minor incremental; do for mode in plain collect overflow syscalls; do \
	    ./$< --collector $$collector --mode $$mode --seconds $(STRESS_SECONDS) \
	        $(if $(SEED),--seed $(SEED)) || exit; done; done

.PHONY: demo check-peer check-clients stress

EXTRA_DIST = bootstrap LICENSE docs $(wildcard $(addprefix $(srcdir)/tests/*/*.,c cc h sh)) \
    tests/clients
CLEANFILES = libgleaner.a $(test_programs) $(peer_programs) $(plugins) tests/*/*.test.o \
    tests/stress/stress.test _drop_in/libgc.so.1
