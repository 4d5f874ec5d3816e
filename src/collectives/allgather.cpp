#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"

namespace isoshmem {

void allgather(Group& group, Signature::Kind kind, std::byte* dest, const std::byte* source,
               std::size_t size) {
    group.begin(Signature::of(kind, size));
    const auto share_of = [&](int rank) { return static_cast<std::size_t>(rank) * size; };
    for (std::size_t done = 0; done < size; done += Post::capacity) {
        const std::span piece(source + done, std::min(Post::capacity, size - done));
        const auto read_posts = [&](std::byte* = nullptr) {
            for (int peer = 0; peer < group.local_size(); ++peer) {
                std::memcpy(dest + share_of(group.first_rank_of(group.my_node_group()) + peer) + done,
                            group.posted_by(peer), piece.size());
            }
        };
        if (group.is_flat()) {
            group.exchange(piece);
            read_posts();
        } else {
            group.through_leader(piece, read_posts);
        }
    }
    if (group.is_flat()) {
        return;
    }

    if (group.local_rank() == 0) {
        run_schedule(group, allgather_schedule(group.my_node_group(), group.n_node_groups()), dest,
                     [&](int node_group) { return share_of(group.first_rank_of(node_group)); });
    }
    const std::size_t total = share_of(group.size());
    for (std::size_t done = 0; done < total && group.local_size() > 1; done += Post::capacity) {
        const std::span piece(dest + done, std::min(Post::capacity, total - done));
        const std::byte* const posted =
            group.through_leader(piece.first(group.local_rank() == 0 ? piece.size() : 0), [](std::byte*) {});
        std::memcpy(piece.data(), posted, piece.size());
    }
}

} // namespace isoshmem
