/* list.h - an intrusive doubly linked list that is empty when zeroed.
 *
 * Job:       add at the front and remove from anywhere in constant time.
 * Invariant: `back` is the address of the pointer that leads to the node.
 * Locking:   that of the list's owner.
 */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stddef.h>

/* It must be the first member of its struct, so that one converts to the other. */
struct list_node {
    struct list_node *next, **back;
};

static inline void list_push(struct list_node **head, struct list_node *node)
{
    *node = (struct list_node){*head, head};
    if (*head != NULL)
        (*head)->back = &node->next;
    *head = node;
}

static inline void list_remove(struct list_node *node)
{
    *node->back = node->next;
    if (node->next != NULL)
        node->next->back = node->back;
}

/* Moves one list to the end of another, in time that follows the length of the latter. */
static inline void list_append(struct list_node **head, struct list_node **other)
{
    if (*other == NULL)
        return;
    while (*head != NULL)
        head = &(*head)->next;
    *head = *other;
    (*head)->back = head;
    *other = NULL;
}

#endif
