/* bad_alloc.cc - throw on behalf of gc_cpp.h, which thereby need not include <new>.
 *
 * This is all of libgctba, for programs that keep the standard operator new, and part of libgccpp.
 */
#include <gc/gc_cpp.h>

#include <new>

void GC_throw_bad_alloc()
{
    throw std::bad_alloc();
}
