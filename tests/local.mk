## The collector's tests.  Included by Makefile.am.

# Each test program is one source file.  One rule builds each group, so adding a name is enough.
unit_tests = tests/unit/caches.test tests/unit/containers.test tests/unit/descriptors.test \
    tests/unit/graphs.test tests/unit/hblk.test tests/unit/kept_marks.test tests/unit/mark.test \
    tests/unit/meta.test tests/unit/nursery.test tests/unit/pacer.test tests/unit/page_size.test \
    tests/unit/pool.test tests/unit/settings.test tests/unit/size_classes.test \
    tests/unit/sweep.test tests/unit/verifier.test
api_tests = tests/api/allocation.test tests/api/bad_input.test tests/api/batches.test \
    tests/api/client_guile.test tests/api/client_habits.test \
    tests/api/collection.test tests/api/debug.test tests/api/disclaim.test tests/api/dump.test \
    tests/api/environment.test tests/api/events.test tests/api/finalizer_order.test \
    tests/api/finalizers.test tests/api/gcj.test tests/api/interior.test tests/api/kinds.test \
    tests/api/leak_detector.test tests/api/leaks.test tests/api/links.test \
    tests/api/mark_bits.test tests/api/pointer_checks.test tests/api/roots.test \
    tests/api/settings.test tests/api/stacks.test tests/api/statistics.test tests/api/threads.test \
    tests/api/toggle_refs.test tests/api/typed.test
if !LIBC_MUSL
api_tests += tests/api/client_crystal.test
endif
safety_tests = tests/safety/awkward_moments.test tests/safety/before_main.test \
    tests/safety/descriptors.test tests/safety/fibers.test tests/safety/fork.test \
    tests/safety/fragmentation.test tests/safety/generations.test tests/safety/handover.test \
    tests/safety/incremental.test tests/safety/late_load.test tests/safety/loader.test \
    tests/safety/memory_limits.test tests/safety/registers.test tests/safety/shapes.test \
    tests/safety/signals.test tests/safety/stacks.test tests/safety/taken_apart.test \
    tests/safety/thread_locals.test tests/safety/threads.test tests/safety/waits.test
if BUILD_CXX
cpp_tests = tests/cpp/allocators.test tests/cpp/classes.test tests/cpp/exceptions.test \
    tests/cpp/global_new.test
endif
test_programs = $(unit_tests) $(api_tests) $(safety_tests) $(cpp_tests)
test_scripts = tests/headers/compile.sh tests/api/coverage.sh tests/safety/asan.sh \
    tests/safety/gdb.sh tests/safety/cgroup.sh tests/unit/races.sh
TESTS += $(test_programs) $(test_scripts)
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

.SECONDARY: $(test_programs) $(api_tests:=.o) $(safety_tests:=.o) $(frame) $(plugins) \
    tests/api/support.test.o tests/unit/fixture.test.o
# Under -flto, C++ tests would assume that no exception passes through these C helpers.
%.test.o: %.c $(test_headers)
	$(build_c_test) -c -fno-lto
tests/unit/fixture.test.o: libcollector.la

# Unit tests see the modules' internal names; the others use the library as programs do.
tests/unit/%.test: tests/unit/%.c tests/support/suite.test.o tests/unit/fixture.test.o
	$(build_c_test) .libs/libcollector.a $(CHECK_LIBS)
tests/api/%.test: tests/api/%.test.o $(frame) tests/api/support.test.o | libgleaner.la
	$(build_c_test) $(use_built_libraries) -lgleaner $(CHECK_LIBS)
tests/safety/%.test: tests/safety/%.test.o $(frame) | libgleaner.la $(plugins)
	$(build_c_test) $(use_built_libraries) -lgleaner $(CHECK_LIBS)
tests/safety/late_load.test: tests/safety/late_load.c tests/support/suite.test.o | libgleaner.la
	$(build_c_test) $(CHECK_LIBS)
tests/safety/plugin.so: tests/safety/plugin.c
	$(build_c_test) -shared -fPIC
tests/safety/initial_exec_plugin.so: tests/safety/plugin.c
	$(build_c_test) -shared -fPIC -ftls-model=initial-exec

# The same tests in fully static programs, but for those about loading libraries.
static_tests = $(patsubst %.test,%.static.test, \
    $(filter-out %/late_load.test %/loader.test,$(api_tests) $(safety_tests)))
tests/api/%.static.test: tests/api/%.test.o $(frame) tests/api/support.test.o libgleaner.a
	$(build_c_test) -static libgleaner.a $(CHECK_LIBS)
tests/safety/%.static.test: tests/safety/%.test.o $(frame) libgleaner.a | $(plugins)
	$(build_c_test) -static libgleaner.a $(CHECK_LIBS)
check-static:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(static_tests)'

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

.PHONY: check-static check-peer check-clients stress

EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/tests/*/*.,c cc h sh)) tests/clients
CLEANFILES += $(test_programs) $(static_tests) $(peer_programs) $(plugins) tests/*/*.test.o \
    tests/stress/stress.test _drop_in/libgc.so.1
