## The gleaner command.  Included by Makefile.am.

tool_page = src/tool/page.html src/tool/page.css src/tool/page.js
tool_scripts = tests/tool/errors.sh tests/tool/exports.sh tests/tool/leaks.sh tests/tool/page.sh \
    tests/tool/passing_through.sh tests/tool/record.sh tests/tool/report.sh tests/tool/requests.sh \
    tests/tool/valgrind.sh
EXTRA_DIST += $(tool_page) src/tool/gleaner.1 $(wildcard $(srcdir)/tests/tool/*.jsonl)

if BUILD_TOOL

# All but main(), so that tests can call it.
noinst_LIBRARIES = libcommand.a
libcommand_a_SOURCES = src/tool/ask.c src/tool/ask.h src/tool/built.h src/tool/census.c \
    src/tool/census.h src/tool/commands.h src/tool/environment.c src/tool/environment.h \
    src/tool/exports.h src/tool/family.c src/tool/family.h src/tool/launch_commands.c \
    src/tool/leaks.c src/tool/leaks.h src/tool/leaks_command.c src/tool/options.c \
    src/tool/options.h src/tool/page.c src/tool/pprof.c src/tool/program.c src/tool/program.h \
    src/tool/recording.c src/tool/recording.h src/tool/report_commands.c src/tool/stacks.c \
    src/tool/stacks.h src/tool/statistics.c src/tool/statistics.h src/tool/supervise.c \
    src/tool/supervise.h src/tool/suppressions.c src/tool/suppressions.h src/tool/symbols.c \
    src/tool/symbols.h src/tool/text.c src/tool/text.h src/tool/trace.c src/tool/values.c \
    src/tool/values.h
nodist_libcommand_a_SOURCES = _tool/built.c
libcommand_a_CPPFLAGS = $(AM_CPPFLAGS) $(TOOL_CFLAGS)
libcommand_a_AR = $(AR) cr

# The C++ library demangles names.
tool_libraries = libcommand.a $(TOOL_LIBS) -lstdc++
bin_PROGRAMS += gleaner
gleaner_SOURCES = src/tool/main.c
gleaner_CPPFLAGS = $(libcommand_a_CPPFLAGS)
gleaner_LDADD = $(tool_libraries)
gleaner_DEPENDENCIES = libcommand.a .libs/tool/gleaner/libgc.so.1
man1_MANS = src/tool/gleaner.1

# $(call c_string,NAME) turns its input into the definition of a string.
c_string = { echo 'const char $(1)[] = ""' && od -An -v -to1 | sed 's/ /\\/g; s/.*/"&"/' && echo ';'; }
_tool/built.c: $(tool_page) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	    printf %s '$(VERSION)' | $(call c_string,built_version) && \
	    realpath -msz --relative-to='$(bindir)' '$(libdir)' | $(call c_string,built_library_folder) && \
	    for part in html css js; do \
	        $(call c_string,built_page_'$$part') <$(srcdir)/src/tool/page.$$part || exit; done; \
	} >$@.new && mv $@.new $@

# In the build tree, the command finds this likeness of the installed libraries.
.libs/tool/gleaner/libgc.so.1: | libgleaner.la
	$(AM_V_GEN)rm -rf .libs/tool && $(MKDIR_P) $(@D) && \
	    $(LN_S) ../libgleaner-malloc.so .libs/tool && \
	    $(LN_S) ../../libgleaner.so.0 ../../libgccpp.so.1 ../../libgctba.so.1 $(@D) && \
	    $(LN_S) ../../libgleaner.so.0 $@

tests/tool/fuzz.test: tests/tool/fuzz.c tests/support/suite.test.o libcommand.a
	$(build_c_test) $(TOOL_CFLAGS) $(tool_libraries) $(CHECK_LIBS)
TESTS += tests/tool/fuzz.test $(tool_scripts)
CLEANFILES += _tool/built.c tests/tool/fuzz.test

endif
