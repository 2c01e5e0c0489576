/* registers.c - a stopped thread's registers and red zone are roots.
 *
 * Each holder copies words from the parcel to one kind of place, sets `holders`, and spins until
 * `holders_released` is set.  It makes no call meanwhile, so nothing is spilled to its stack.
 */
#include "tests/safety/holding.h"

#include <stdbool.h>
#include <stdlib.h>

struct place {
    void (*hold)(void);
    int words;
    bool (*exists)(void);
};

#if defined(__x86_64__)

#define SPIN "movq $1, %0\n 1: pause\n cmpq $0, %1\n je 1b\n"
#define OPERANDS "=m"(holders) : "m"(holders_released), "a"(parcel) : "memory", "cc"
#define LOW_VECTORS                                                                                \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",       \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#define FOR_16 ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

static NOINLINE void hold_in_general_registers(void)
{
    __asm__ volatile(".irp n, 8,9,10,11,12,13,14,15\n movq 8*(\\n-8)(%2), %%r\\n\n .endr\n"
                     "movq 64(%2), %%rbx\n movq 72(%2), %%rcx\n movq 80(%2), %%rdx\n"
                     "movq 88(%2), %%rsi\n movq 96(%2), %%rdi\n" SPIN
                     : OPERANDS, "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
                       "r13", "r14", "r15");
}

static NOINLINE void hold_in_red_zone(void)
{
    __asm__ volatile(FOR_16 "movq 8*\\n(%2), %%rcx\n movq %%rcx, -8-8*\\n(%%rsp)\n .endr\n"
                            "xorl %%ecx, %%ecx\n" SPIN
                     : OPERANDS, "rcx");
}

static NOINLINE void hold_in_sse_registers(void)
{
    __asm__ volatile(FOR_16 "movdqu 16*\\n(%2), %%xmm\\n\n .endr\n" SPIN : OPERANDS, LOW_VECTORS);
}

static NOINLINE void hold_in_avx_registers(void)
{
    __asm__ volatile(FOR_16 "vmovdqu 32*\\n(%2), %%ymm\\n\n .endr\n" SPIN : OPERANDS, LOW_VECTORS);
}

static NOINLINE void hold_in_avx512_registers(void)
{
    __asm__ volatile(".irp n, 8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"
                     "31\n vmovdqu64 64*(\\n-8)(%2), %%zmm\\n\n .endr\n" SPIN
                     : OPERANDS, LOW_VECTORS);
}

static bool has_avx(void)
{
    return __builtin_cpu_supports("avx");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

static const struct place places[] = {
    {hold_in_general_registers, 13, NULL},          {hold_in_red_zone, 16, NULL},
    {hold_in_sse_registers, 16 * 2, NULL},          {hold_in_avx_registers, 16 * 4, has_avx},
    {hold_in_avx512_registers, 24 * 8, has_avx512},
};

#elif defined(__aarch64__)

#define SPIN "mov x16, #1\n stlr x16, [%0]\n 1: ldar x16, [%1]\n cbz x16, 1b\n"
#define OPERANDS : "r"(&holders), "r"(&holders_released), "r"(parcel) : "memory", "x16"
#define FOR_16 ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

static NOINLINE void hold_in_general_registers(void)
{
    __asm__ volatile(FOR_16 "ldr x\\n, [%2, #8*\\n]\n .endr\n" SPIN
                     : OPERANDS, "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10",
                       "x11", "x12", "x13", "x14", "x15");
}

static NOINLINE void hold_in_vector_registers(void)
{
    __asm__ volatile(FOR_16 "ldr q\\n, [%2, #16*\\n]\n .endr\n" SPIN
                     : OPERANDS, "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10",
                       "v11", "v12", "v13", "v14", "v15");
}

static const struct place places[] = {
    {hold_in_general_registers, 16, NULL},
    {hold_in_vector_registers, 16 * 2, NULL},
};

#else

static const struct place places[] = {{NULL, 0, NULL}};

#endif

static void *hold_in_place(void *place)
{
    ((const struct place *)place)->hold();
    return NULL;
}

static NOINLINE void fill_parcel(int count)
{
    for (int i = 0; i < count; i++)
        parcel[i] = new_watched(40);
}

START_TEST(object_held_only_in_a_register_or_the_red_zone_survives)
{
    enum origin origin = _i % ORIGINS;
    const struct place *place = &places[_i / ORIGINS];
    fill_parcel(place->words);
    pthread_t thread = start_thread(origin, hold_in_place, (void *)place);
    await_holders(1);
    drop(parcel);
    assert_held_until_thread_ends(origin, thread, place->words);
}
END_TEST

void add_tests(TCase *tests)
{
    enum { EXIT_SKIPPED = 77 };
    if (places[0].hold == NULL)
        exit(EXIT_SKIPPED);
    for (int i = 0; i < COUNT_OF(places); i++)
        if (places[i].exists == NULL || places[i].exists())
            tcase_add_loop_test(tests, object_held_only_in_a_register_or_the_red_zone_survives,
                                i * ORIGINS, (i + 1) * ORIGINS);
}
