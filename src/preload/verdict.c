#include "src/preload/verdict.h"

static size_t weight_against(const struct suspect *suspect)
{
    bool stands_trial = suspect->leaked_now && suspect->leaky_scans >= SCANS_OF_EVIDENCE &&
                        !suspect->trusted && !suspect->condemned;
    return stands_trial ? max_size(suspect->dead_bytes, suspect->held_bytes) : 0;
}

void verdict_reach(struct suspect *suspects, size_t count)
{
    size_t total = 0, accused = 0;
    for (struct suspect *suspect = suspects; suspect < suspects + count; suspect++) {
        suspect->leaky_scans += suspect->leaked_now;
        suspect->condemned &= !suspect->trusted;
        total += weight_against(suspect);
        accused += weight_against(suspect) > 0;
    }
    if (accused == 0 || total <= TOLERATED_BYTES)
        return;
    /* Those that are spared then hold less than half of the total. */
    for (struct suspect *suspect = suspects; suspect < suspects + count; suspect++)
        suspect->condemned |= weight_against(suspect) > total / accused / 2;
}
