#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"
#include "collectives/transfers.hpp"

namespace isoshmem {
namespace {

// Relaying sends each block log(node groups) / 2 times, which pays while a message's latency dwarfs its size.
constexpr std::size_t longest_relayed_block = 512;
constexpr std::size_t most_relayed_bytes = 16 * mib;

/// A leader's blocks on their way between node groups. A slot holds all from one node group to another, as if
/// every node group were as long as the longest.
class Relay {
public:
    Relay(Group& group, Blocks elements)
        : group_(group), elements_(elements), slot_size_(slot_size(group, elements)),
          slots_(slot_size_ * static_cast<std::size_t>(group.n_node_groups())) {}

    static std::size_t slot_size(const Group& group, Blocks elements) {
        return elements.bytes() * static_cast<std::size_t>(group.largest_node_group()) *
               static_cast<std::size_t>(group.largest_node_group());
    }

    void pack(Transfers& transfers, Strided<Location> source) {
        for_each_pair(+1, [&](int slot, int peer, int other, int other_rank) {
            transfers.get_strided({block(slot, peer, other), packed()},
                                  source.skip(first_element(other_rank)), elements_, group_.rank() + peer);
        });
        transfers.finish();
    }

    void travel() {
        std::vector<std::byte> sent;
        std::vector<std::byte> received;
        for (const Hop hop : alltoall_schedule(group_.my_node_group(), group_.n_node_groups())) {
            sent.clear();
            for (int slot = 0; slot < group_.n_node_groups(); ++slot) {
                sent.insert(sent.end(), block(slot, 0, 0),
                            block(slot, 0, 0) + (hop.carries(slot) ? slot_size_ : 0));
            }
            received.resize(sent.size());
            swap_with_leaders(group_, hop.to, sent, hop.from, received);
            const std::byte* next = received.data();
            for (int slot = 0; slot < group_.n_node_groups(); ++slot) {
                if (hop.carries(slot)) {
                    std::copy_n(std::exchange(next, next + slot_size_), slot_size_, block(slot, 0, 0));
                }
            }
        }
    }

    void unpack(Transfers& transfers, Strided<Location> dest) {
        for_each_pair(-1, [&](int slot, int peer, int other, int other_rank) {
            transfers.put_strided(dest.skip(first_element(other_rank)), {block(slot, other, peer), packed()},
                                  elements_, group_.rank() + peer);
        });
        transfers.finish();
    }

private:
    // Slot i is for the node group i ahead before it travels, and from the node group i behind afterwards.
    void for_each_pair(int direction, const auto& visit) {
        for (int slot = 0; slot < group_.n_node_groups(); ++slot) {
            const int node_group =
                (group_.my_node_group() + direction * slot + group_.n_node_groups()) % group_.n_node_groups();
            for (int peer = 0; peer < group_.local_size(); ++peer) {
                for (int other = 0; other < group_.size_of(node_group); ++other) {
                    visit(slot, peer, other, group_.first_rank_of(node_group) + other);
                }
            }
        }
    }

    std::byte* block(int slot, int sender, int receiver) {
        const int pair = sender * group_.largest_node_group() + receiver;
        return slots_.data() + static_cast<std::size_t>(slot) * slot_size_ +
               static_cast<std::size_t>(pair) * elements_.bytes();
    }

    std::size_t first_element(int rank) const { return static_cast<std::size_t>(rank) * elements_.count; }
    std::ptrdiff_t packed() const { return static_cast<std::ptrdiff_t>(elements_.size); }

    Group& group_;
    Blocks elements_;
    std::size_t slot_size_;
    std::vector<std::byte> slots_;
};

} // namespace

void alltoall(Group& group, Strided<Location> dest, Strided<Location> source, Blocks elements) {
    const bool on_device = dest.start.segment == Segment::device || source.start.segment == Segment::device;
    group.begin(Signature::of(on_device ? Signature::Kind::device_alltoall : Signature::Kind::alltoall,
                              elements.bytes()));
    Transfers transfers(group);
    if (group.n_node_groups() > 1 && !on_device && elements.bytes() <= longest_relayed_block &&
        Relay::slot_size(group, elements) <=
            most_relayed_bytes / static_cast<std::size_t>(group.n_node_groups())) {
        group.through_leader({}, [&](std::byte*) {
            Relay relay(group, elements);
            relay.pack(transfers, source);
            relay.travel();
            relay.unpack(transfers, dest);
        });
        return;
    }

    // Each member fetches its blocks, starting from a different neighbour so that none is swamped.
    const Strided<Location> for_me = source.skip(static_cast<std::size_t>(group.rank()) * elements.count);
    const auto fetch_from = [&](int rank) {
        const Location from_them = dest.skip(static_cast<std::size_t>(rank) * elements.count).start;
        transfers.get_strided({transfers.local(from_them), dest.stride}, for_me, elements, rank);
    };
    if (group.n_node_groups() == 1) {
        group.sync_node_group([&] { fetch_from(group.rank()); });
    } else {
        fetch_from(group.rank());
        sync_within_collective(group);
    }
    for (int step = 1; step < group.size(); ++step) {
        fetch_from(group.rank() + step - (group.rank() + step < group.size() ? 0 : group.size()));
    }
    transfers.finish();
    sync_within_collective(group);
}

} // namespace isoshmem
