/* gc.h - lets <gc.h> stand for <gc/gc.h>. */
#include "gc/gc.h"
