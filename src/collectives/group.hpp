// A plain group of PEs, on which the collective algorithms work.
//
// A group is cut into node groups: stretches of consecutive ranks that share a node. A node group
// synchronises through its sync slots. Its first member is its leader, and the leaders exchange messages over
// the network.
#pragma once

#include "collectives/sync_slot.hpp"
#include "context/context.hpp"

namespace isoshmem {

/// What all of a PE's groups have in common.
struct GroupResources {
    Context& context; ///< the default one
    SyncSlotTable& sync_slots;
};

class Group {
public:
    /// `key` is the same on all members, and `sync slot` was claimed for it.
    Group(const GroupResources& resources, PeRange members, std::uint64_t key,
          SyncSlotTable::Claim sync_slot);

    Context& context() const { return context_; }
    const PeRange& members() const { return members_; }
    std::uint64_t key() const { return key_; }
    int rank() const { return rank_; }
    int size() const { return members_.size(); }

    int n_node_groups() const { return static_cast<int>(first_ranks_.size()) - 1; }
    int my_node_group() const { return my_node_group_; }
    int first_rank_of(int node_group) const { return first_ranks_[static_cast<std::size_t>(node_group)]; }
    int size_of(int node_group) const { return first_rank_of(node_group + 1) - first_rank_of(node_group); }
    int node_group_of(int rank) const;
    int largest_node_group() const { return largest_node_group_; }

    // The members of my node group are its local peers, numbered from 0, the leader.
    int local_size() const { return static_cast<int>(slots_.size()); }
    int local_rank() const { return local_rank_; }
    int local_pe(int peer) const { return members_.pe(rank_ - local_rank_ + peer); }

    /// Whether everyone should read everyone's post. Beyond some size it is cheaper to go through a leader.
    bool is_flat() const { return n_node_groups() == 1 && local_size() <= largest_flat_group; }

    /// Starts a collective.
    void begin(Signature signature) {
        signature_ = signature;
        // Between nodes, the first PEs can be through with these before the last have begun.
        const bool one_way = n_node_groups() > 1 && (signature.kind == Signature::Kind::broadcast ||
                                                     signature.kind == Signature::Kind::device_broadcast ||
                                                     signature.kind == Signature::Kind::scan);
        awaited_ = has_every_pe_ && !one_way ? Awaited::every_pe : Awaited::some_pe;
    }

    /// A round in which every local peer posts and waits for all. Their payloads are then in posted_by.
    void exchange(std::span<const std::byte> payload = {}) {
        start_round(local_size());
        post(payload);
        await_local_peers();
    }

    /// A round in which the leader waits for its local peers' posts, calls `lead`, and then releases them.
    /// `lead` finds its own payload in the buffer that it is given, and leaves there what is returned to
    /// every local peer.
    template <class Lead>
    const std::byte* through_leader(std::span<const std::byte> payload, const Lead& lead) {
        start_round(local_rank_ != 0 ? 1 : local_size());
        if (local_rank_ != 0) {
            post(payload);
            await(0);
        } else {
            await_local_peers();
            std::ranges::copy(payload, own_post().payload.begin());
            lead(own_post().payload.data());
            post({});
        }
        return posted_by(0);
    }

    /// A barrier among the local peers.
    void sync_node_group() {
        if (local_size() <= largest_flat_group) {
            exchange();
        } else {
            through_leader({}, [](std::byte*) {});
        }
    }

    /// The same, with something to do while this PE's post is on its way.
    void sync_node_group(const auto& meanwhile) {
        if (!is_flat()) {
            meanwhile();
            return sync_node_group();
        }
        start_round(local_size());
        post({});
        meanwhile();
        await_local_peers();
    }

    /// Valid until the next round.
    const std::byte* posted_by(int peer) const { return slot_of(peer).post(round_).payload.data(); }

    template <class Condition>
    void wait_until(const Condition& done) {
        context_.progress().wait_until(done, awaited_);
    }

    /// Counts a collective that some PEs can finish before others start it. True every so often, when the
    /// leaders should hold a barrier so that unread messages do not pile up.
    bool has_run_far_ahead() { return ++one_way_collectives_ % 64 == 0; }

    /// The last collective. Afterwards no local peer reads this PE's sync slot, so it can serve another
    /// group.
    void leave();

    /// The message for a PE that turns out to be in another collective.
    std::string disagreement(int pe, std::optional<Signature> theirs) const;

private:
    static constexpr int largest_flat_group = 32;

    // A sync slot is looked up only if it will be read, since in a long node group most PEs read only their
    // leader's. That happens before this PE posts, because afterwards its owner may be through and give it
    // up.
    void find_slots(int count) {
        for (; slots_found_ < count; ++slots_found_) {
            slots_[static_cast<std::size_t>(slots_found_)] = sync_slots_.find(local_pe(slots_found_), slot_);
        }
    }

    void start_round(int slots_to_read) {
        find_slots(slots_to_read);
        ++round_;
    }

    const SyncSlotView& slot_of(int peer) const { return slots_[static_cast<std::size_t>(peer)]; }
    Post& own_post() const { return slot_of(local_rank_).post(round_); }

    void post(std::span<const std::byte> payload) {
        Post& mine = own_post();
        mine.signature = signature_;
        std::ranges::copy(payload, mine.payload.begin());
        // The release publishes this PE's stores too. It pairs with the acquire in await.
        std::atomic_ref(mine.round).store(slot_of(local_rank_).base + round_, std::memory_order_release);
    }

    void await(int peer) {
        Post& theirs = slot_of(peer).post(round_);
        const std::uint64_t round = slot_of(peer).base + round_;
        wait_until([&] { return std::atomic_ref(theirs.round).load(std::memory_order_acquire) >= round; });
        if (theirs.signature != signature_) [[unlikely]] {
            throw Error(disagreement(local_pe(peer), theirs.signature));
        }
    }

    void await_local_peers() {
        for (int peer = 0; peer < local_size(); ++peer) {
            if (peer != local_rank_) {
                await(peer);
            }
        }
    }

    Context& context_;
    PeRange members_;
    std::uint64_t key_;
    int rank_;
    int local_rank_ = 0;
    int my_node_group_ = 0;
    int largest_node_group_ = 0;
    bool has_every_pe_;
    Awaited awaited_ = Awaited::some_pe;
    std::uint64_t round_ = 0;
    Signature signature_{};
    SyncSlotTable& sync_slots_;
    std::vector<SyncSlotView> slots_;
    int slots_found_ = 0;
    std::vector<int> first_ranks_; ///< and the group's size
    SyncSlotTable::Claim slot_;
    unsigned one_way_collectives_ = 0;
};

} // namespace isoshmem
