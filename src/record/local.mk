## Call stacks and recordings.  Included by Makefile.am.

libcore_la_SOURCES += platform/calls.h platform/report.h platform/requests.h \
    platform/linux/disown.c \
    platform/linux/report.c platform/linux/requests.c \
    platform/linux/unwind.c src/record/call_stacks.c src/record/call_stacks.h \
    src/record/definitions.c src/record/definitions.h src/record/listener.c src/record/listener.h \
    src/record/modules.c src/record/modules.h src/record/paths.c src/record/paths.h \
    src/record/recorder.c src/record/recorder.h src/record/recording.c src/record/recording.h \
    src/record/root_names.c src/record/root_names.h src/record/sampler.c src/record/sampler.h \
    src/record/snapshot.c src/record/snapshot.h src/record/timeline.c src/record/timeline.h
libcollector_la_SOURCES += src/collect/observer.c src/collect/observer.h
