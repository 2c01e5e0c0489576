/* pprof.c - the text heap profile, which both the Perl and the Go pprof read.
 *
 * pprof looks up names itself, so the profile gives each module a made-up place in memory.
 */
#include "src/tool/exports.h"

#include "src/tool/census.h"
#include "src/tool/stacks.h"
#include "src/tool/symbols.h"
#include "src/tool/text.h"

#include <inttypes.h>

enum { MODULE_SPACING_BITS = 36, PAGE_BYTES = 4096 };

static uint64_t bias_of(const json_t *module)
{
    struct code_segment segment;
    if (module == NULL || (symbols_code_segment(module, &segment) && !segment.is_relocatable))
        return 0;
    return (uint64_t)number_of(module, "id") << MODULE_SPACING_BITS;
}

/* The second pair would count all that was ever allocated, which is not recorded. */
static void print_amount(FILE *out, int64_t blocks, int64_t bytes)
{
    fprintf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "] @", blocks, bytes, blocks,
            bytes);
}

static void print_sample(FILE *out, const struct recording *recording, const json_t *holder)
{
    print_amount(out, number_of(holder, "blocks"), number_of(holder, "bytes"));
    json_auto_t *frames = stack_frames(recording, number_of(holder, "stack"));
    json_t *frame;
    FOR_EACH_ITEM (frame, frames) {
        uint64_t address = bias_of(table_get(recording->modules, number_at(frame, 0))) +
                           (uint64_t)number_at(frame, 1);
        /* pprof steps back into the call for every frame but the first. */
        fprintf(out, " 0x%" PRIx64, frame_index == 0 ? address - 1 : address);
    }
    /* pprof drops a sample that has no address. */
    fputs(json_array_size(frames) == 0 ? " 0x1\n" : "\n", out);
}

static void print_mapping(FILE *out, const json_t *module)
{
    struct code_segment segment;
    if (!symbols_code_segment(module, &segment))
        return;
    uint64_t start = bias_of(module) + segment.address, slack = segment.address % PAGE_BYTES;
    print_line(out, "%08" PRIx64 "-%08" PRIx64 " r-xp %08" PRIx64 " 00:00 0 %s", start - slack,
               start + segment.size, segment.offset - slack, text_of(module, "path"));
}

void export_pprof(FILE *out, const struct subject *subject)
{
    json_auto_t *holders = census_holders(subject->recording, subject->snapshot);
    fputs("heap profile: ", out);
    print_amount(out, sum_of(holders, "blocks"), sum_of(holders, "bytes"));
    fputs(" heapprofile\n", out);

    json_t *item;
    FOR_EACH_ITEM (item, holders)
        print_sample(out, subject->recording, item);

    fputs("\nMAPPED_LIBRARIES:\n", out);
    const char *id;
    json_object_foreach (subject->recording->modules, id, item)
        print_mapping(out, item);
}
