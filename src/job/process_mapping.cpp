// The format is in Flux's RFC 13: "(vector,(first host,hosts,ranks on each),...)". Hydra gives only one turn
// of a pattern that repeats.
#include "job/process_mapping.hpp"

#include <cstdio>
#include <vector>

namespace isoshmem {

std::optional<int> ranks_on_host(const std::string& mapping, int rank, int size) {
    const std::string_view start = "(vector";
    if (!mapping.starts_with(start)) {
        return std::nullopt;
    }
    std::vector<long> pattern; // the host of each rank
    for (const char* rest = &mapping[start.size()]; rest != std::string_view(")");) {
        int first = 0;
        int hosts = 0;
        int each = 0;
        int length = 0;
        if (std::sscanf(rest, ",(%9d,%9d,%9d)%n", &first, &hosts, &each, &length) != 3 || length == 0 ||
            hosts < 0 || each < 0) {
            return std::nullopt;
        }
        for (long index = 0; index < long{hosts} * each && std::ssize(pattern) < size; ++index) {
            pattern.push_back(first + index / each);
        }
        rest += length;
    }
    if (pattern.empty()) {
        return std::nullopt;
    }
    const auto host_of = [&](int one) { return pattern[static_cast<std::size_t>(one) % pattern.size()]; };
    int count = 0;
    for (int other = 0; other < size; ++other) {
        count += host_of(other) == host_of(rank) ? 1 : 0;
    }
    return count;
}

} // namespace isoshmem
