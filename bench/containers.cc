// containers.cc - C++ containers of `size` elements on gc_allocator.  A step adds one element.
extern "C" {
#include "bench/collector.h"
}

#include <gc/gc_allocator.h>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

using Text = std::basic_string<char, std::char_traits<char>, gc_allocator<char>>;
using EntryAllocator = gc_allocator<std::pair<const size_t, size_t>>;
using TreeMap = std::map<size_t, size_t, std::less<>, EntryAllocator>;
using HashMap =
    std::unordered_map<size_t, size_t, std::hash<size_t>, std::equal_to<>, EntryAllocator>;

uint64_t run_strings(const job *job)
{
    uint64_t checksum = 0, seed = job->seed;
    for (size_t step = 0; step < job->count; step += job->share) {
        std::vector<Text, gc_allocator<Text>> texts;
        for (size_t i = 0; i < job->share; i++)
            texts.emplace_back(16 + random_below(&seed, 100), static_cast<char>('a' + i % 26));
        for (const Text &text : texts)
            checksum = fold(checksum, text.size() + static_cast<size_t>(text.back()));
    }
    return checksum;
}

template <typename Map>
uint64_t run_map(const job *job)
{
    uint64_t checksum = 0, seed = job->seed;
    for (size_t step = 0; step < job->count; step += job->share) {
        Map map;
        for (size_t i = 0; i < job->share; i++)
            map[random_below(&seed, 4 * job->share)] += i;
        for (const auto &[key, value] : map)
            checksum = fold(checksum, key + value);
    }
    return checksum;
}

const workload workloads[] = {
    {"strings", run_strings},
    {"map", run_map<TreeMap>},
    {"hash-map", run_map<HashMap>},
    {nullptr, nullptr},
};

} // namespace

int main(int argc, char **argv)
{
    const workload *const tables[] = {workloads, nullptr};
    collector_run(tables, argc, argv);
}
