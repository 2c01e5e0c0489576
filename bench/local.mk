## The benchmarks.  Included by Makefile.am.
##
##     make bench BENCH_FLAGS='--runs 5 list queue'      (BENCH_FLAGS=--help names the options)

bench_harness = bench/harness.c bench/harness.h
bench_collector = $(bench_harness) bench/collector.c bench/collector.h
bench_workloads = bench/main.c bench/allocators.c bench/services.c bench/shapes.c bench/threads.c
bench_programs = bench/out/gc bench/out/static-libgc bench/out/static-gleaner bench/out/cpp \
    bench/out/malloc bench/out/libgc.so.1

# The headers are the system's, so that each program is an ordinary client of libgc.
bench_cppflags = -D_GNU_SOURCE -DGC_THREADS -DGC_NO_THREAD_REDIRECTS -I$(srcdir)
bench_link = $(CC) $(bench_cppflags) $(AM_CFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^)

bench: all $(bench_programs)
	python3 -B $(srcdir)/bench/run.py $(BENCH_FLAGS)

bench-folder:
	@test -e "$$($(CC) -print-file-name=libgc.a)" || \
	    { echo "libgc is missing; install the Debian package libgc-dev" >&2; exit 1; }
	@$(MKDIR_P) bench/out
$(bench_programs): | bench-folder

bench/out/gc: $(bench_collector) $(bench_workloads)
	$(AM_V_GEN)$(bench_link) -lgc
bench/out/static-libgc: $(bench_collector) $(bench_workloads)
	$(AM_V_GEN)$(bench_link) -l:libgc.a
bench/out/static-gleaner: $(bench_collector) $(bench_workloads) libgleaner.a
	$(AM_V_GEN)$(bench_link) libgleaner.a
bench/out/cpp: $(bench_collector) bench/containers.cc
	$(AM_V_GEN)$(CXX) $(bench_cppflags) $(AM_CXXFLAGS) $(CXXFLAGS) -c -o $@.o $(filter %.cc,$^)
	$(AM_V_at)$(bench_link) $@.o -lgc -lstdc++
# Without -fno-builtin, the compiler may drop a malloc and its free.
bench/out/malloc: $(bench_harness) bench/malloc.c
	$(AM_V_GEN)$(bench_link) -fno-builtin
bench/out/libgc.so.1: | libgleaner.la
	$(AM_V_GEN)ln -sf ../../.libs/libgleaner.so $@

.PHONY: bench bench-folder
CLEANFILES += $(bench_programs) bench/out/cpp.o bench/out/results.md bench/out/results.svg
EXTRA_DIST += $(bench_collector) $(bench_workloads) bench/containers.cc bench/malloc.c \
    bench/rows.txt bench/measure.py bench/report.py bench/rows.py bench/run.py
