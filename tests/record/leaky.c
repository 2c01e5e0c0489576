/* A program that leaks known blocks, in ways that could hide them; or with "clean", none. */
#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE __attribute__((noinline))
/* The compiler must assume that the block is used. */
#define USE(block) __asm__ volatile("" : : "r"(block) : "memory")

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.UnixAPI) */

void *volatile kept[8];
_Thread_local void *volatile kept_by_thread;

SITE void **new_block(size_t bytes)
{
    void **block = malloc(bytes);
    if (block == NULL)
        abort();
    return block;
}

SITE void lose_many(void)
{
    for (int i = 0; i < 1000; i++)
        USE(new_block(10));
}

SITE void *new_leaf(void)
{
    void *leaf = new_block(7);
    USE(leaf);
    return leaf;
}

SITE void lose_tree(void)
{
    void *first = new_leaf(), **root = new_block(48);
    root[0] = first;
    root[1] = new_leaf();
    USE(root);
}

SITE void lose_cycle(void)
{
    void **first = new_block(200), **second = new_block(24);
    *first = second;
    *second = first;
    USE(first);
}

SITE void lose_large(void)
{
    USE(realloc(new_block(100000), 5000001));
}

SITE void lose_behind_reused_block(void)
{
    void *lost = new_block(33), **holder = new_block(400);
    holder[20] = lost;
    USE(holder);
    free(holder);
    kept[0] = new_block(400);
}

SITE void lose_behind_regrown_block(void)
{
    void **holder = new_block(600);
    holder[70] = new_block(34);
    USE(holder);
    kept[1] = realloc(realloc(holder, 500), 600);
}

SITE void lose_but_for_its_end(void)
{
    kept[2] = (char *)new_block(35) + 35;
}

SITE void lose_in_dead_frame(void)
{
    void *volatile copies[512];
    copies[0] = new_block(36);
    for (int i = 1; i < 512; i++)
        copies[i] = copies[0];
}

SITE void *lose_in_thread(void *argument)
{
    USE(argument);
    kept_by_thread = new_block(37);
    lose_in_dead_frame();
    return NULL;
}

SITE void lose_with_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lose_in_thread, new_block(38));
    pthread_join(thread, NULL);
}

SITE void keep_list(void)
{
    for (int i = 0; i < 100; i++) {
        void **node = new_block(1000);
        *node = kept[3];
        kept[3] = node;
    }
}

static pthread_barrier_t started;

static void *keep_on_stack(void *unused)
{
    void *volatile block = new_block(50);
    pthread_barrier_wait(&started);
    while (block != NULL)
        pause();
    return unused;
}

static void *return_block(void *argument)
{
    free(argument);
    return new_block(51);
}

/* Blocks that are never freed, and yet are not lost. */
static void keep_all(void)
{
    pthread_t thread;
    void *result;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, keep_on_stack, NULL);
    pthread_barrier_wait(&started);
    pthread_create(&thread, NULL, return_block, new_block(52));
    pthread_join(thread, &result);
    free(result);
    keep_list();
    kept_by_thread = new_block(53);
    kept[4] = (char *)new_block(54) + 20;
    kept[5] = new_block(0);
    void **roomy = kept[6] = new_block(260);
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = new_block(55);
    USE(dlopen("libm.so.6", RTLD_NOW));
    USE(dlopen("libstdc++.so.6", RTLD_NOW));
    USE(dlopen("no such library", RTLD_NOW));
    USE(fopen("/dev/null", "r"));
    USE(setlocale(LC_ALL, "C.UTF-8"));
    setenv("LEAKY", "no", 1);
}

int main(int argc, char **argv)
{
    const char *action = argc > 1 ? argv[1] : "";
    keep_all();
    if (strcmp(action, "clean") == 0) {
        void *volatile in_frame = new_block(56);
        exit(in_frame ? 3 : 1);
    }
    lose_many();
    lose_tree();
    lose_cycle();
    lose_large();
    lose_behind_reused_block();
    lose_behind_regrown_block();
    lose_but_for_its_end();
    lose_with_thread();
    if (strcmp(action, "serve") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        sleep(60);
    }
    lose_in_dead_frame();
    return 3;
}

/* NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.UnixAPI) */
