#include "src/collect/environment.h"

#include "platform/process.h"
#include "src/base/message.h"
#include "src/base/settings.h"
#include "src/collect/ceiling.h"
#include "src/collect/cycle.h"
#include "src/collect/dump.h"
#include "src/collect/helpers.h"
#include "src/collect/incremental.h"
#include "src/collect/shrink.h"
#include "src/mark/team.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

struct client_settings client_settings;
int GC_full_freq = 19;

static bool dump_regularly, print_address_map;

static void apply_switch(const char *name, int *variable)
{
    bool value;
    if (setting_switch(name, &value))
        *variable = value;
}

static void open_log(void)
{
    static UNSCANNED char path[PATH_MAX];
    if (!setting_text("GC_LOG_FILE", path, sizeof path))
        return;
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log < 0) {
        print(CHANNEL_ERROR, "gleaner: ignoring GC_LOG_FILE: cannot open %.300s: %m\n", path);
        return;
    }
    messages.descriptors[CHANNEL_LOG] = log;
    if (!setting_is_on("GC_ONLY_LOG_TO_FILE"))
        messages.descriptors[CHANNEL_OUT] = messages.descriptors[CHANNEL_ERROR] = log;
}

static void inspect(void)
{
    if (dump_regularly)
        dump_heap(NULL);
    if (print_address_map)
        os_write_address_map(messages.descriptors[CHANNEL_ERROR]);
}

static void apply_debugging(void)
{
    open_log();
    setting_switch("GC_PRINT_STATS", &messages.log_collections);
    messages.log_collections |= setting_is_on("GC_PRINT_VERBOSE_STATS");
    setting_switch("GC_LOOP_ON_ABORT", &messages.wait_on_abort);
    setting_switch("GC_DUMP_REGULARLY", &dump_regularly);
    setting_switch("GC_PRINT_ADDRESS_MAP", &print_address_map);
    cycle_options.inspect = inspect;
    apply_switch("GC_FIND_LEAK", &GC_find_leak);
    setting_switch("GC_FINDLEAK_DELAY_FREE", &client_settings.delay_debug_free);
    setting_switch("GC_ABORT_ON_LEAK", &cycle_options.abort_on_leak);
    setting_switch("GC_IGNORE_GCJ_INFO", &client_settings.ignore_gcj_descriptors);
    setting_switch("GLEANER_VERIFY", &cycle_options.verify);
}

static void apply_pacing(void)
{
    size_t number;
    GC_dont_gc += setting_is_on("GC_DONT_GC");
    apply_switch("GC_USE_ENTIRE_HEAP", &GC_use_entire_heap);
    if (setting_size("GC_MAXIMUM_HEAP_SIZE", &number))
        ceiling_set_max_heap(number);
    setting_number("GC_FREE_SPACE_DIVISOR", 1, INT_MAX, &GC_free_space_divisor);
    incremental_options.limit_was_chosen |=
        setting_number("GC_PAUSE_TIME_TARGET", 1, GC_TIME_UNLIMITED, &GC_time_limit);
    setting_switch("GC_DISABLE_INCREMENTAL", &incremental_options.forbidden);
    setting_switch("GLEANER_GENERATIONAL", &growth_options.generational);
    if (setting_number("GC_FULL_FREQUENCY", 0, INT_MAX, &number))
        GC_full_freq = (int)number;
    if (setting_number("GC_UNMAP_THRESHOLD", 0, INT_MAX, &number))
        shrink_is_disabled = number == 0;
    setting_switch("GC_FORCE_UNMAP_ON_GCOLLECT", &client_settings.unmap_on_gcollect);
}

void environment_apply(void)
{
    apply_debugging();
    apply_pacing();
    apply_switch("GC_ALL_INTERIOR_POINTERS", &GC_all_interior_pointers);
    size_t markers;
    if (setting_number("GC_MARKERS", 1, MAX_MARKERS, &markers) ||
        setting_number("GC_NPROCS", 1, INT_MAX, &markers))
        helpers_set_markers((unsigned)markers);
}

static void find_leaks_at_exit(void)
{
    if (GC_find_leak)
        GC_gcollect();
}

void environment_finish(void)
{
    size_t bytes;
    if (setting_is_on("GC_ENABLE_INCREMENTAL"))
        incremental_enable();
    if (setting_size("GC_INITIAL_HEAP_SIZE", &bytes) && !growth_expand(bytes))
        print(CHANNEL_ERROR, "gleaner: ignoring GC_INITIAL_HEAP_SIZE: %zu bytes cannot be had\n",
              bytes);
    if (GC_find_leak)
        atexit(find_leaks_at_exit);
    if (dump_regularly)
        dump_heap(NULL);
}
