/* gc_cpp.h - lets <gc_cpp.h> stand for <gc/gc_cpp.h>. */
#include "gc/gc_cpp.h"
