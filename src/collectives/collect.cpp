#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"
#include "collectives/transfers.hpp"

#include <numeric>

namespace isoshmem {
namespace {

// What a member posts: its share, followed by the data if that fits.
class Offer {
public:
    Offer(Share share, const Transfers& transfers)
        : size_(sizeof share + (is_enclosed(share) ? share.size : 0)) {
        std::memcpy(bytes_.data(), &share, sizeof share);
        std::copy_n(transfers.local(share.source), size_ - sizeof share, bytes_.data() + sizeof share);
    }

    static bool is_enclosed(Share share) {
        return share.size <= Post::capacity - sizeof share && share.source.segment != Segment::device;
    }

    std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }

private:
    std::array<std::byte, Post::capacity> bytes_;
    std::size_t size_;
};

Share share_of(const Group& group, int peer) {
    Share share{};
    std::memcpy(&share, group.posted_by(peer), sizeof share);
    return share;
}

std::size_t size_of_node_group(const Group& group) {
    std::size_t total = 0;
    for (int peer = 0; peer < group.local_size(); ++peer) {
        total += share_of(group, peer).size;
    }
    return total;
}

// Joins the node group's shares at `dest`, and returns whether that took reading the local peers' sources.
bool join_node_group(const Group& group, Transfers& transfers, Location at) {
    std::byte* dest = transfers.local(at);
    bool read_sources = false;
    for (int peer = 0; peer < group.local_size(); ++peer) {
        const Share share = share_of(group, peer);
        if (share.size == 0 || (Offer::is_enclosed(share) && at.segment != Segment::device)) {
            copy_bytes(dest, group.posted_by(peer) + sizeof share, share.size);
        } else {
            transfers.get(dest, share.source, share.size, group.first_rank_of(group.my_node_group()) + peer);
            read_sources = true;
        }
        dest += share.size;
    }
    transfers.finish();
    return read_sources;
}

Location locate_dest(const Group& group, void* dest, std::size_t size) {
    return size != 0 ? group.context().segments().locate_data("dest", dest, size, Access::write) : Location{};
}

// Where each node group's data starts in dest, and the end.
std::vector<std::size_t> offsets_of_node_groups(Group& group, Share share, Shares shares) {
    std::vector<std::size_t> offsets(static_cast<std::size_t>(group.n_node_groups()) + 1);
    const std::span sizes = std::span(offsets).subspan(1);
    if (shares == Shares::equal) {
        for (int node_group = 0; std::size_t& size : sizes) {
            size = share.size * static_cast<std::size_t>(group.size_of(node_group++));
        }
    } else {
        sizes[static_cast<std::size_t>(group.my_node_group())] = size_of_node_group(group);
        run_schedule(group, allgather_schedule(group.my_node_group(), group.n_node_groups()),
                     std::as_writable_bytes(sizes).data(), even_blocks(group, sizes.size(), sizeof sizes[0]));
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return offsets;
}

} // namespace

void collect(Group& group, void* dest, Share share, Shares shares) {
    group.begin(Signature::of(Signature::Kind::collect, shares == Shares::equal ? share.size : 0));
    Transfers transfers(group);
    const Offer offer(share, transfers);
    if (group.n_node_groups() == 1) {
        group.exchange(offer.bytes());
        if (join_node_group(group, transfers, locate_dest(group, dest, size_of_node_group(group)))) {
            group.sync_node_group();
        }
        return;
    }

    const std::byte* const verdict = group.through_leader(offer.bytes(), [&](std::byte* reply) {
        const std::vector<std::size_t> offsets = offsets_of_node_groups(group, share, shares);
        const BlockOffsets offset_of = [&](int node_group) {
            return offsets[static_cast<std::size_t>(node_group)];
        };
        const Location all = locate_dest(group, dest, offsets.back());
        join_node_group(group, transfers, all + offset_of(group.my_node_group()));
        const Schedule schedule = allgather_schedule(group.my_node_group(), group.n_node_groups());
        if (all.segment == Segment::device) {
            run_schedule_by_gets(group, schedule, [&](int) { return all; }, offset_of);
        } else {
            run_schedule(group, schedule, transfers.local(all), offset_of);
        }
        std::memcpy(reply, &offsets.back(), sizeof offsets.back());
    });
    if (group.local_rank() != 0) {
        std::size_t total = 0;
        std::memcpy(&total, verdict, sizeof total);
        const Location all = locate_dest(group, dest, total);
        transfers.get(transfers.local(all), all, total, group.first_rank_of(group.my_node_group()));
        transfers.finish();
    }
    group.sync_node_group();
}

} // namespace isoshmem
