## The examples.  Included by Makefile.am.

noinst_PROGRAMS += examples/demo
examples_demo_LDADD = libgleaner.la
examples_demo_LDFLAGS = -no-install

demo: examples/demo
	examples/demo

# Each checks its own result.  They are built on request, as a user would build them.
c_examples = examples/threads examples/finalizers examples/frames examples/interpreter
if !LIBC_MUSL
c_examples += examples/fibers
endif
if BUILD_CXX
cxx_examples = examples/containers
endif
TESTS += $(c_examples) $(cxx_examples)

example_arguments = -I$(srcdir)/include $(WARNINGS) $(CPPFLAGS) $(LDFLAGS) -o $@ $< -pthread \
    $(use_built_libraries) -lgleaner
$(c_examples): %: %.c libgleaner.la
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(CFLAGS) $(example_arguments)
$(cxx_examples): %: %.cc libgleaner.la
	$(AM_V_CXXLD)$(MKDIR_P) $(@D) && $(CXX) -std=c++17 $(CXXFLAGS) $(example_arguments)

examples: $(c_examples) $(cxx_examples)

.PHONY: demo examples

EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/examples/*.,c cc))
CLEANFILES += $(c_examples) $(cxx_examples)
