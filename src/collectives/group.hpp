// A plain group of PEs, on which the collective algorithms work.
//
// The members that share a node form a node group, however the ranks are laid out. A node group synchronises
// in rounds, through its sync slots. Its first member is its leader. Between nodes, members exchange
// messages.
#pragma once

#include "base/scratch.hpp"
#include "collectives/node/staging.hpp"
#include "collectives/task.hpp"
#include "context/context.hpp"

namespace isoshmem {

struct Request;

/// What all of a PE's groups have in common.
struct GroupResources {
    Context& context; ///< the default one
    SyncSlotTable& sync_slots;
    StagingArea& staging;
};

class Group {
    /// The local peers from `next` up to `end` have posted in this round.
    struct HavePosted {
        const Group* group;
        int next;
        int end;

        bool operator()() {
            while (next < end && group->has_posted(next)) {
                ++next;
            }
            return next == end;
        }
    };

public:
    /// `key` is the same on all members, and `sync_slot` was claimed for it.
    Group(const GroupResources& resources, PeRange members, std::uint64_t key,
          SyncSlotTable::Claim sync_slot);

    Context& context() const { return resources_.context; }
    const GroupResources& resources() const { return resources_; }
    const PeRange& members() const { return members_; }
    std::uint64_t key() const { return key_; }
    int rank() const { return rank_; }
    int size() const { return members_.size(); }
    const GroupShape& shape() const { return shape_; }

    template <Collective collective>
    [[gnu::always_inline]] CollectiveAlgorithm algorithm_for(std::size_t bytes = 0) const {
        return select_algorithm<collective>(shape_, bytes, forced_);
    }

    // Node groups are numbered in the order of their leaders, and their members in the order of their ranks.
    int n_node_groups() const { return static_cast<int>(shape_.nodes); }
    int my_node_group() const { return my_node_group_; }
    int size_of(int node_group) const { return start_of(node_group + 1) - start_of(node_group); }
    int largest_node_group() const { return static_cast<int>(shape_.most_on_a_node); }
    int smallest_node_group() const { return smallest_node_group_; }
    int node_group_of(int rank) const;
    int rank_in(int node_group, int index) const {
        const int position = start_of(node_group) + index;
        return shape_.has_consecutive_ranks ? position : ranks_by_node_[static_cast<std::size_t>(position)];
    }

    // The members of my node group are its local peers, numbered from 0, the leader.
    int local_size() const { return static_cast<int>(slots_.size()); }
    int local_rank() const { return local_rank_; }
    bool is_leader() const { return local_rank_ == 0; }
    int rank_of_peer(int peer) const { return rank_in(my_node_group_, peer); }
    int local_pe(int peer) const { return members_.pe(rank_of_peer(peer)); }
    bool is_local(int rank) const { return context().layout().on_my_node(members_.pe(rank)); }

    /// The number of a local peer with this rank.
    int peer_of(int rank) const;

    /// Whether everyone can read everyone's post in one round.
    bool is_flat() const { return shape_.is_flat(); }

    /// Starts a collective.
    void begin(Signature signature) {
        signature_ = signature;
        awaited_ = has_every_pe_ && (n_node_groups() == 1 || !signature.lets_members_leave_early())
                       ? Awaited::every_pe
                       : Awaited::some_pe;
    }

    Signature signature() const { return signature_; }

    /// Where the payload of this PE's next post may be written in place.
    std::byte* next_payload() const { return slot_of(local_rank_).post(round_ + 1).payload.data(); }

    /// A round in which every local peer posts, and waits for all. Their payloads are then in posted_by.
    Until<HavePosted> exchange(std::span<const std::byte> payload = {}) {
        start_round(local_size(), payload);
        post();
        return {{this, 0, local_size()}};
    }

    /// A round in which the leader waits for the others' posts, and they wait for its. It may change its own
    /// payload until it calls release.
    Until<HavePosted> meet_leader(std::span<const std::byte> payload = {}) {
        start_round(is_leader() ? local_size() : 1, payload);
        if (is_leader()) {
            return {{this, 1, local_size()}};
        }
        post();
        return {{this, 0, 1}};
    }
    void release() { post(); }

    /// Waits for the local peers, as a step of the collective that has begun.
    Task sync_local_peers();

    /// Valid until the next round. Only its owner writes to it.
    std::byte* posted_by(int peer) const { return slot_of(peer).post(round_).payload.data(); }

    // For a blocking collective, which first waits for the non-blocking ones that were started before it.
    [[gnu::always_inline]] void run(Task task) {
        await_requests();
        if (!task.is_done()) {
            finish(task);
        }
    }
    [[gnu::always_inline]] void exchange_now(Signature signature, std::span<const std::byte> payload = {}) {
        exchange_now(signature, payload, [] {});
    }

    /// Calls `meanwhile` while its post is on the way.
    [[gnu::always_inline]] void exchange_now(Signature signature, std::span<const std::byte> payload,
                                             const auto& meanwhile) {
        await_requests();
        begin(signature);
        HavePosted all = exchange(payload).holds;
        static_cast<void>(meanwhile());
        context().progress().wait_until([&] { return all(); }, awaited_);
        prefetch_for_writing(next_payload()); // the peers have read it for the last time
    }

    /// Comes before a blocking collective writes its payload. The acquire pairs with the engine's release.
    void await_requests() {
        context().progress().wait_until(
            [&] { return unfinished_requests.load(std::memory_order_acquire) == 0; }, Awaited::some_pe);
    }

    /// Counts a collective that some PEs can finish before others start it. True every so often, when the
    /// leaders should hold a barrier so that unread messages do not pile up.
    bool has_run_far_ahead() { return ++one_way_collectives_ % 64 == 0; }

    /// The last collective. Afterwards no local peer reads this PE's sync slot, so it can serve another
    /// group.
    void leave();

    /// Ends the job, since a PE turns out to be in another collective.
    [[noreturn]] void report_disagreement(int pe, std::optional<Signature> theirs) const;

    Scratch scratch; ///< for the collective under way

    // For the engine.
    std::atomic<int> unfinished_requests = 0;
    Request* last_request = nullptr;

private:
    void finish(Task& task);
    int start_of(int node_group) const { return starts_[static_cast<std::size_t>(node_group)]; }
    const SyncSlotView& slot_of(int peer) const { return slots_[static_cast<std::size_t>(peer)]; }

    // A sync slot is looked up only if it will be read, since in a large node group most PEs read only their
    // leader's. That happens before this PE posts, because afterwards its owner may be through and give it
    // up.
    void start_round(int slots_to_read, std::span<const std::byte> payload) {
        for (; slots_found_ < slots_to_read; ++slots_found_) {
            slots_[static_cast<std::size_t>(slots_found_)] =
                resources_.sync_slots.find(local_pe(slots_found_), slot_);
        }
        copy_short(next_payload(), payload.data(), payload.size());
        ++round_;
    }

    // The release publishes this PE's stores too. It pairs with the acquire in has_posted.
    void post() const {
        Post& mine = slot_of(local_rank_).post(round_);
        mine.signature = signature_;
        std::atomic_ref(mine.round).store(slot_of(local_rank_).base + round_, std::memory_order_release);
    }

    bool has_posted(int peer) const {
        if (peer == local_rank_) {
            return true;
        }
        Post& theirs = slot_of(peer).post(round_);
        if (std::atomic_ref(theirs.round).load(std::memory_order_acquire) < slot_of(peer).base + round_) {
            return false;
        }
        if (theirs.signature != signature_) [[unlikely]] {
            report_disagreement(local_pe(peer), theirs.signature);
        }
        return true;
    }

    GroupResources resources_;
    PeRange members_;
    std::uint64_t key_;
    int rank_;
    int local_rank_ = 0;
    int my_node_group_ = 0;
    int smallest_node_group_ = 0;
    GroupShape shape_{};
    CollectiveAlgorithm forced_;
    bool has_every_pe_;
    Awaited awaited_ = Awaited::some_pe;
    std::uint64_t round_ = 0;
    Signature signature_{};
    std::vector<SyncSlotView> slots_;
    int slots_found_ = 0;
    std::vector<int> ranks_by_node_; ///< empty if that would be 0, 1, 2 and so on
    std::vector<int> starts_;        ///< of each node group in that order, and the end
    SyncSlotTable::Claim slot_;
    unsigned one_way_collectives_ = 0;
};

} // namespace isoshmem
