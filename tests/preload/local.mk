## The malloc replacement's tests.  Included by src/preload/local.mk.

preload_tests = tests/preload/bad_frees.test tests/preload/bounded.test \
    tests/preload/contract.test tests/preload/hiding.test tests/preload/modes.test \
    tests/preload/process.test tests/preload/rules.test tests/preload/threads.test
if !LIBC_MUSL
TESTS += $(preload_tests) tests/preload/collectors.sh tests/preload/programs.sh
endif

preload_frame = tests/support/suite.test.o tests/preload/frame.test.o
.PRECIOUS: %.test.o tests/preload/%.test
tests/preload/%.test: tests/preload/%.c $(preload_frame) | libgleaner-malloc.la
	$(build_c_test) $(CHECK_LIBS)
tests/preload/contract.test: | tests/preload/deep_library.so
tests/preload/deep_library.so: tests/preload/deep_library.c
	$(build_c_test) -shared -fPIC
tests/preload/rules.test: tests/preload/rules.c src/preload/verdict.c src/preload/verdict.h \
    src/preload/wide.h tests/support/suite.test.o
	$(build_c_test) $(CHECK_LIBS)

EXTRA_DIST += tests/preload/integer_addresses.py
CLEANFILES += $(preload_tests) tests/preload/deep_library.so
