/* frames.c - a frame loop that collects in short steps, in the time left after each frame. */
#include <gc.h>
#include <gc/gleaner.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 2000, LIFETIME = 200, PARTICLES_PER_FRAME = 1000, STEP_MILLISECONDS = 1 };

struct particle {
    struct particle *next;
    int born;
};

/* Each frame's burst of particles replaces the one from LIFETIME frames ago. */
static struct particle *bursts[LIFETIME];

static struct particle *emit_burst(int frame)
{
    struct particle *burst = NULL;
    for (int i = 0; i < PARTICLES_PER_FRAME; i++) {
        struct particle *particle = GC_NEW(struct particle);
        if (particle == NULL)
            GC_abort_on_oom();
        *particle = (struct particle){burst, frame}; /* A plain store: there is no barrier. */
        burst = particle;
    }
    return burst;
}

static int is_intact(const struct particle *burst, int born)
{
    int count = 0;
    for (; burst != NULL && burst->born == born; burst = burst->next)
        count++;
    return count == PARTICLES_PER_FRAME;
}

int main(void)
{
    GC_INIT();
    GC_set_time_limit(STEP_MILLISECONDS);
    GC_enable_incremental();
    if (!GC_is_incremental_mode())
        puts("writes cannot be tracked here, so each collection takes one pause");

    for (int frame = 0; frame < FRAMES; frame++) {
        struct particle **burst = &bursts[frame % LIFETIME];
        if (frame >= LIFETIME && !is_intact(*burst, frame - LIFETIME)) {
            fputs("frames: a live particle was damaged\n", stderr);
            return EXIT_FAILURE;
        }
        *burst = emit_burst(frame);
        GC_collect_a_little();
    }

    struct gleaner_stats stats;
    gleaner_get_stats(&stats);
    printf("%d frames, %lu incremental and %lu full collections, %lu pauses, the longest %.2f ms\n",
           FRAMES, stats.incremental_collections, stats.full_collections, stats.pauses,
           (double)stats.longest_pause_nanoseconds / 1e6);
    return stats.pauses > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
