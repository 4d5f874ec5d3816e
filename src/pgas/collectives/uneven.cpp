#include <shmem/collectives/uneven.hpp>

namespace shmem::detail {

void check_counts(const char* routine, const team& members, std::span<const std::size_t> counts,
                  std::size_t size) {
    if (counts.size() != static_cast<std::size_t>(members.n_pes())) {
        raise<std::invalid_argument>(routine, ": there are ", counts.size(), " counts for ", members.n_pes(),
                                     " members.");
    }
    std::size_t left = size;
    for (const std::size_t count : counts) {
        if (count > left) {
            raise<std::invalid_argument>(routine, ": the counts add up to more than the ", size,
                                         " elements of the source.");
        }
        left -= count;
    }
    if (left != 0) {
        raise<std::invalid_argument>(routine, ": the counts add up to ", size - left, ", and the source has ",
                                     size, " elements.");
    }
}

} // namespace shmem::detail
