## Call stacks and recordings.  Included by Makefile.am.

libcore_la_SOURCES += platform/calls.h platform/glibc/lookup.c platform/linux/unwind.c \
    src/record/call_stacks.c src/record/call_stacks.h src/record/modules.c src/record/modules.h
