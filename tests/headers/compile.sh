#!/bin/sh
# Every public header compiles alone and without warnings, in each language and configuration.
set -eu

include=${srcdir:-.}/include
: "${CC:=cc}" "${CXX:=c++}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# One source file for each header.  ISO C forbids an empty one, hence the typedef.
for path in "$include"/*.h "$include"/gc/*.h; do
    header=${path#"$include"/}
    source=$scratch/$(echo "$header" | tr / -)
    printf '#include <%s>\ntypedef int not_empty;\n' "$header" >"$source.cc"
    case $header in
    *gc_cpp.h | *gc_allocator.h) ;;
    *) cp "$source.cc" "$source.c" ;;
    esac
done

# A macro is checked only where it is expanded.
cat >"$scratch/macros.c" <<'END'
#define GC_INITIAL_HEAP_SIZE (1 << 20)
#define GC_MAXIMUM_HEAP_SIZE (1 << 30)
#define GC_FREE_SPACE_DIVISOR 4
#define GC_MAX_RETRIES 2
#define GC_FULL_FREQ 10
#define GC_TIME_LIMIT 5
#define GC_ALLOCD_BYTES_PER_FINALIZER 0
#define GC_MARKERS 2
#define GC_SIG_SUSPEND 10
#define GC_SIG_THR_RESTART 12
#define GC_DONT_GC
#define GC_DONT_EXPAND
#define GC_FORCE_UNMAP_ON_GCOLLECT
#define GC_IGNORE_WARN
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

struct pair {
    void *first, *second;
};

void expand(void **out, void **lists, struct GC_ms_entry **top, struct pair *pair)
{
    GC_word bitmap[GC_BITMAP_SIZE(struct pair)] = {GC_MAKE_PROC(1, 2)};

    GC_INIT();
    GC_set_bit(bitmap, GC_WORD_OFFSET(struct pair, second));
    *out++ = GC_NEW(struct pair);
    *out++ = GC_NEW_ATOMIC(int);
    *out++ = GC_NEW_UNCOLLECTABLE(int);
    *out++ = GC_MALLOC_ATOMIC_UNCOLLECTABLE(8);
    *out++ = GC_MALLOC_IGNORE_OFF_PAGE(8);
    *out++ = GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(8);
    *out++ = GC_REALLOC(GC_STRDUP("text"), 8);
    *out++ = GC_STRNDUP("text", 2);
    *out++ = GC_GCJ_MALLOC_IGNORE_OFF_PAGE(8, pair);
    *out++ = GC_GENERIC_OR_SPECIAL_MALLOC(8, GC_I_NORMAL);
    *out++ = GC_CALLOC_EXPLICITLY_TYPED(2, 16, GC_get_bit(bitmap, 1));
    *out++ = GC_USR_PTR_FROM_BASE(GC_REVEAL_POINTER(GC_HIDE_POINTER(pair)));
    *out++ = GC_PTR_ADD(pair, 1);
    *out++ = GC_PRE_INCR(pair, 1);
    *out++ = GC_POST_INCR(pair);
    *out++ = GC_POST_DECR(pair);
    GC_MALLOC_WORDS(out[0], 3, lists);
    GC_MALLOC_ATOMIC_WORDS(out[1], 3, lists);
    GC_CONS(out[2], pair, out[2], lists);
    GC_PTR_STORE(out, pair);
    GC_PTR_STORE_AND_DIRTY(out, pair);
    GC_END_STUBBORN_CHANGE(out);
    GC_REGISTER_DISPLACEMENT(1);
    GC_REGISTER_FINALIZER(pair, NULL, NULL, NULL, NULL);
    GC_REGISTER_FINALIZER_IGNORE_SELF(pair, NULL, NULL, NULL, NULL);
    GC_REGISTER_FINALIZER_NO_ORDER(pair, NULL, NULL, NULL, NULL);
    GC_REGISTER_FINALIZER_UNREACHABLE(pair, NULL, NULL, NULL, NULL);
    GC_GENERAL_REGISTER_DISAPPEARING_LINK(out, pair);
    GC_REGISTER_LONG_LINK(out, pair);
    *top = GC_MARK_AND_PUSH(pair, top[0], top[1], out);
    GC_FREE(pair);
}
END
cp "$scratch/macros.c" "$scratch/macros.cc"

# check COMPILER FLAGS FILE...
check() {
    command="$1 $2 -Wall -Wextra -pedantic -Werror -fsyntax-only"
    shift 2
    $command -I"$include" "$@" || {
        echo "failed: $command" >&2
        exit 1
    }
}

for switches in "" -DGC_THREADS -DGC_DEBUG "-DGC_THREADS -DGC_DEBUG"; do
    for standard in c99 c11; do
        check "$CC" "-std=$standard $switches" "$scratch"/*.c
    done
    for standard in c++11 c++17 c++20; do
        check "$CXX" "-std=$standard $switches" "$scratch"/*.cc
    done
done

for switches in "-DGC_NAMESPACE -DGC_NAME_CONFLICT -DGC_ATOMIC_UNCOLLECTABLE -DGC_INCLUDE_NEW" \
    "-DGC_NO_FINALIZATION -DGC_NO_OPERATOR_NEW_ARRAY -DGC_NEW_ABORTS_ON_OOM" -fno-exceptions; do
    check "$CXX" "-std=c++11 $switches" "$scratch"/gc-gc_cpp.h.cc "$scratch"/gc-gc_allocator.h.cc
done
