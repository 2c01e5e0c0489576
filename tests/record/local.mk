## The recorder's tests.  Included by Makefile.am.

record_tests = tests/record/call_stacks.test tests/record/lines.test
TESTS += $(record_tests) tests/record/collector.sh tests/record/leaks.sh tests/record/processes.sh
CLEANFILES += $(record_tests)

.SECONDARY: $(record_tests)
tests/record/%.test: tests/record/%.c tests/support/suite.test.o libcollector.la
	$(build_c_test) .libs/libcollector.a $(CHECK_LIBS)
