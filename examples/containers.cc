// containers.cc - a graph with cycles, held in standard containers and never deleted.
//
// The collector does not scan what std::allocator returns, so a container of pointers to
// collected objects needs one of the two allocators below.
#define GC_INCLUDE_NEW // Throws std::bad_alloc without libgccpp or libgctba.
#include <gc/gc_allocator.h>
#include <gc/gc_cpp.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

namespace
{

constexpr int rings = 2000, ring_size = 200, rings_kept = 10;

// gc_allocator: the vector's storage is collected with the node, and no destructor has to run.
struct Node : gc {
    int ring;
    std::vector<Node *, gc_allocator<Node *>> edges;

    explicit Node(int ring) : ring(ring)
    {
    }
};

// traceable_allocator: the map frees its own storage, and is a root wherever it lives.
using Index = std::map<int, Node *, std::less<>, traceable_allocator<std::pair<const int, Node *>>>;

Node *make_ring(int ring)
{
    Node *first = new Node(ring), *last = first;
    for (int i = 1; i < ring_size; i++) {
        last->edges.push_back(new Node(ring));
        last = last->edges.front();
    }
    last->edges.push_back(first);
    return first;
}

bool is_intact(const Node *first, int ring)
{
    const Node *node = first;
    for (int i = 0; i < ring_size; i++, node = node->edges.front())
        if (node->ring != ring)
            return false;
    return node == first;
}

} // namespace

int main()
{
    GC_INIT();
    Index index;
    for (int ring = 0; ring < rings; ring++) {
        index[ring] = make_ring(ring);
        if (ring % (rings / rings_kept) != 0)
            index.erase(ring);
    }

    int intact = 0;
    for (auto [ring, first] : index)
        intact += is_intact(first, ring);
    std::printf("%d of the %d rings kept are intact, after %lu collections\n", intact, rings_kept,
                static_cast<unsigned long>(GC_get_gc_no()));
    return intact == rings_kept && GC_get_gc_no() > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
