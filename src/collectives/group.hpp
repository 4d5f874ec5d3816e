// A plain group of PEs, on which the collective algorithms work.
//
// A group is cut into runs: stretches of consecutive ranks that share a node. A run meets on its boards. Its
// first member is its leader, and the leaders exchange messages over the network.
#pragma once

#include "collectives/board.hpp"
#include "context/context.hpp"

namespace isoshmem {

/// What all of a PE's groups have in common.
struct GroupTerms {
    Context& context; ///< the default one
    BoardDirectory& boards;
};

class Group {
public:
    /// `key` is the same on all members, and `board` was claimed for it.
    Group(const GroupTerms& terms, PeRange members, std::uint64_t key, BoardDirectory::Claim board);

    Context& context() const { return context_; }
    const PeRange& members() const { return members_; }
    std::uint64_t key() const { return key_; }
    int rank() const { return rank_; }
    int size() const { return members_.size(); }

    int n_runs() const { return static_cast<int>(run_starts_.size()) - 1; }
    int my_run() const { return my_run_; }
    int run_start(int run) const { return run_starts_[static_cast<std::size_t>(run)]; }
    int run_size(int run) const { return run_start(run + 1) - run_start(run); }
    int run_of(int rank) const;
    int longest_run() const { return longest_run_; }

    // The members of my run are its mates, numbered from 0, the leader.
    int n_mates() const { return static_cast<int>(mates_.size()); }
    int my_place() const { return place_; }
    int mate_pe(int mate) const { return members_.pe(rank_ - place_ + mate); }

    /// Whether everyone should read everyone's post. Beyond some size it is cheaper to go through a leader.
    bool is_flat() const { return n_runs() == 1 && n_mates() <= most_mates_read_by_all; }

    /// Starts a collective.
    void begin(Signature signature) {
        signature_ = signature;
        // Between nodes, the first PEs can be through with these before the last have begun.
        const bool one_way = n_runs() > 1 && (signature.kind == Signature::Kind::broadcast ||
                                              signature.kind == Signature::Kind::device_broadcast ||
                                              signature.kind == Signature::Kind::scan);
        awaited_ = has_every_pe_ && !one_way ? Awaited::every_pe : Awaited::some_pe;
    }

    /// A round in which every mate posts and waits for all. Their payloads are then in posted_by.
    void exchange(std::span<const std::byte> payload = {}) {
        start_round(n_mates());
        post(payload);
        await_mates();
    }

    /// A round in which the leader waits for its mates' posts, calls `lead`, and then releases them. `lead`
    /// finds its own payload in the buffer that it is given, and leaves there what is returned to every mate.
    template <class Lead>
    const std::byte* through_leader(std::span<const std::byte> payload, const Lead& lead) {
        start_round(place_ != 0 ? 1 : n_mates());
        if (place_ != 0) {
            post(payload);
            await(0);
        } else {
            await_mates();
            std::ranges::copy(payload, own_post().payload.begin());
            lead(own_post().payload.data());
            post({});
        }
        return posted_by(0);
    }

    /// A barrier among the mates.
    void sync_run() {
        if (n_mates() <= most_mates_read_by_all) {
            exchange();
        } else {
            through_leader({}, [](std::byte*) {});
        }
    }

    /// The same, with something to do while this PE's post is on its way.
    void sync_run(const auto& meanwhile) {
        if (!is_flat()) {
            meanwhile();
            return sync_run();
        }
        start_round(n_mates());
        post({});
        meanwhile();
        await_mates();
    }

    /// Valid until the next round.
    const std::byte* posted_by(int mate) const { return board_of(mate).post(round_).payload.data(); }

    template <class Condition>
    void wait_until(const Condition& done) {
        context_.terms().waiting.until(done, awaited_);
    }

    /// Counts a collective that some PEs can finish before others start it. True every so often, when the
    /// leaders should hold a barrier so that unread messages do not pile up.
    bool has_run_far_ahead() { return ++one_way_collectives_ % 64 == 0; }

    /// The last collective. Afterwards no mate reads this PE's board, so it can serve another group.
    void leave();

    /// The message for a PE that turns out to be in another collective.
    std::string disagreement(int pe, std::optional<Signature> theirs) const;

private:
    static constexpr int most_mates_read_by_all = 32;

    // A board is looked up only if it will be read, since in a long run most PEs read only their leader's.
    // That happens before this PE posts, because afterwards its owner may be through and give it up.
    void find_boards(int count) {
        for (; boards_found_ < count; ++boards_found_) {
            mates_[static_cast<std::size_t>(boards_found_)] = boards_.find(mate_pe(boards_found_), key_);
        }
    }

    void start_round(int boards_to_read) {
        find_boards(boards_to_read);
        ++round_;
    }

    const BoardView& board_of(int mate) const { return mates_[static_cast<std::size_t>(mate)]; }
    Post& own_post() const { return board_of(place_).post(round_); }

    void post(std::span<const std::byte> payload) {
        Post& mine = own_post();
        mine.signature = signature_;
        std::ranges::copy(payload, mine.payload.begin());
        // The release publishes this PE's stores too. It pairs with the acquire in await.
        std::atomic_ref(mine.round).store(board_of(place_).base + round_, std::memory_order_release);
    }

    void await(int mate) {
        Post& theirs = board_of(mate).post(round_);
        const std::uint64_t round = board_of(mate).base + round_;
        wait_until([&] { return std::atomic_ref(theirs.round).load(std::memory_order_acquire) >= round; });
        if (theirs.signature != signature_) [[unlikely]] {
            throw Error(disagreement(mate_pe(mate), theirs.signature));
        }
    }

    void await_mates() {
        for (int mate = 0; mate < n_mates(); ++mate) {
            if (mate != place_) {
                await(mate);
            }
        }
    }

    Context& context_;
    PeRange members_;
    std::uint64_t key_;
    int rank_;
    int place_ = 0;
    int my_run_ = 0;
    int longest_run_ = 0;
    bool has_every_pe_;
    Awaited awaited_ = Awaited::some_pe;
    std::uint64_t round_ = 0;
    Signature signature_{};
    BoardDirectory& boards_;
    std::vector<BoardView> mates_;
    int boards_found_ = 0;
    std::vector<int> run_starts_; ///< and the group's size
    BoardDirectory::Claim board_;
    unsigned one_way_collectives_ = 0;
};

} // namespace isoshmem
