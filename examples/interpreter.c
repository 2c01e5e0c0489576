/* interpreter.c - a tiny Lisp with closures, and no code to manage memory.
 *
 * It has integers, (lambda NAME BODY), (if TEST THEN ELSE), (+ A B), (- A B), (< A B) and calls
 * of one argument.  Give it an expression, or it computes a Fibonacci number.
 */
#include <ctype.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 5000 };
enum type { NUMBER, SYMBOL, PAIR, CLOSURE };

/* A closure's head is its lambda and its tail is its scope, a list of (name . value) pairs. */
struct value {
    enum type type;
    long number;
    const char *name;
    struct value *head, *tail;
};

static _Noreturn void fail(const char *reason, const char *detail)
{
    fprintf(stderr, "interpreter: %s%s\n", reason, detail);
    exit(EXIT_FAILURE);
}

static struct value *make(struct value contents)
{
    struct value *value = GC_NEW(struct value);
    if (value == NULL)
        fail("out of memory", "");
    *value = contents;
    return value;
}

static struct value *cons(struct value *head, struct value *tail)
{
    return make((struct value){PAIR, .head = head, .tail = tail});
}

static struct value *parse_atom(const char **text)
{
    size_t length = strcspn(*text, "() \t\n\v\f\r");
    char *end, *name = GC_STRNDUP(*text, length);
    if (name == NULL)
        fail("out of memory", "");
    *text += length;
    long number = strtol(name, &end, 10);
    return make((struct value){*end == '\0' ? NUMBER : SYMBOL, .number = number, .name = name});
}

/* Reads the items of a list, up to the given character. */
static struct value *parse_list(const char **text, char closer, int depth)
{
    if (depth > MAX_DEPTH)
        fail("the expression is too long", "");
    while (isspace((unsigned char)**text))
        ++*text;
    if (**text == closer) {
        ++*text;
        return NULL;
    }
    if (**text == '\0' || **text == ')')
        fail("unbalanced parentheses", "");
    struct value *item =
        **text == '(' ? (++*text, parse_list(text, ')', depth + 1)) : parse_atom(text);
    return cons(item, parse_list(text, closer, depth + 1));
}

static struct value *nth(struct value *list, int index)
{
    if (list == NULL || list->head == NULL)
        fail("an expression is missing", "");
    return index == 0 ? list->head : nth(list->tail, index - 1);
}

static struct value *expect(enum type type, struct value *value)
{
    static const char *const names[] = {"number", "name", "list", "function"};
    if (value->type != type)
        fail("expected a ", names[type]);
    return value;
}

static struct value *look_up(const char *name, const struct value *scope)
{
    for (; scope != NULL; scope = scope->tail)
        if (strcmp(scope->head->head->name, name) == 0)
            return scope->head->tail;
    fail("nothing is named ", name);
}

static struct value *calculate(char sign, struct value *left, struct value *right)
{
    long a = expect(NUMBER, left)->number, b = expect(NUMBER, right)->number, result = a < b;
    if ((sign == '+' && __builtin_add_overflow(a, b, &result)) ||
        (sign == '-' && __builtin_sub_overflow(a, b, &result)))
        fail("a number is too large", "");
    return make((struct value){NUMBER, .number = result});
}

static struct value *eval(struct value *form, struct value *scope, int depth)
{
    if (++depth > MAX_DEPTH)
        fail("the recursion is too deep", "");
    if (form->type != PAIR)
        return form->type == SYMBOL ? look_up(form->name, scope) : form;

    const char *word = nth(form, 0)->type == SYMBOL ? form->head->name : "";
    if (strcmp(word, "lambda") == 0)
        return make((struct value){CLOSURE, .head = form, .tail = scope});
    struct value *argument = eval(nth(form, 1), scope, depth);
    if (strcmp(word, "if") == 0)
        return eval(nth(form, expect(NUMBER, argument)->number ? 2 : 3), scope, depth);
    if (strlen(word) == 1 && strchr("+-<", *word) != NULL)
        return calculate(*word, argument, eval(nth(form, 2), scope, depth));

    struct value *callee = expect(CLOSURE, eval(form->head, scope, depth));
    struct value *binding = cons(expect(SYMBOL, nth(callee->head, 1)), argument);
    return eval(nth(callee->head, 2), cons(binding, callee->tail), depth);
}

static long run(const char *text)
{
    long result = expect(NUMBER, eval(nth(parse_list(&text, '\0', 0), 0), NULL, 0))->number;
    printf("%ld, after %lu collections\n", result, (unsigned long)GC_get_gc_no());
    return result;
}

int main(int argc, char **argv)
{
    static const char fibonacci_of_25[] =
        "((lambda fib ((fib fib) 25))"
        " (lambda self (lambda n"
        "   (if (< n 2) n (+ ((self self) (- n 1)) ((self self) (- n 2)))))))";

    GC_INIT();
    if (argc == 1)
        return run(fibonacci_of_25) == 75025 ? EXIT_SUCCESS : EXIT_FAILURE;
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    return EXIT_SUCCESS;
}
