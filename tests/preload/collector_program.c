/* collector_program.c - threads that use the collector and malloc at once.  See collectors.sh. */
#include <gc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 30, LENGTH = 400, TEXT_BYTES = 500 };

/* The only pointer to the text is in the collector's heap. */
struct node {
    struct node *next;
    char *text;
};

static void require(int condition, const char *complaint)
{
    if (condition)
        return;
    (void)fprintf(stderr, "%s\n", complaint);
    exit(EXIT_FAILURE);
}

static struct node *new_list(void)
{
    struct node *list = NULL;
    for (int i = 0; i < LENGTH; i++) {
        struct node *node = GC_malloc(sizeof *node);
        require(node != NULL, "the collector has no memory");
        *node = (struct node){list, malloc(TEXT_BYTES)};
        require(node->text != NULL, "malloc has no memory");
        memset(node->text, i, TEXT_BYTES);
        list = node;
    }
    return list;
}

static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct node *node = new_list();
        if (round % 3 == 0)
            GC_gcollect();
        for (int i = LENGTH - 1; i >= 0; i--, node = node->next) {
            require(node != NULL && node->text[TEXT_BYTES - 1] == (char)i, "a block was lost");
            if (i % 2)
                free(node->text);
        }
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    GC_INIT();
    for (int i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, work, NULL) == 0, "no thread could be started");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    require(GC_get_gc_no() >= ROUNDS / 3, "the collector did not run");
    return EXIT_SUCCESS;
}
