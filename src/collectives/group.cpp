#include "collectives/group.hpp"

namespace isoshmem {

Group::Group(const GroupTerms& terms, PeRange members, std::uint64_t key, BoardDirectory::Claim board)
    : context_(terms.context), members_(members), key_(key),
      rank_(members.rank_of(context_.terms().layout.my_pe())),
      has_every_pe_(members.size() == context_.pes().size()), boards_(terms.boards),
      board_(std::move(board)) {
    const Layout& layout = context_.terms().layout;
    for (int rank = 0; rank < size(); ++rank) {
        if (rank == 0 || layout.node_of(members.pe(rank)) != layout.node_of(members.pe(rank - 1))) {
            run_starts_.push_back(rank);
        }
    }
    run_starts_.push_back(size());
    for (int run = 0; run < n_runs(); ++run) {
        longest_run_ = std::max(longest_run_, run_size(run));
    }
    my_run_ = run_of(rank_);
    place_ = rank_ - run_start(my_run_);
    mates_.resize(static_cast<std::size_t>(run_size(my_run_)));
    mates_[static_cast<std::size_t>(place_)] = boards_.find(members.pe(rank_), key);
}

int Group::run_of(int rank) const {
    return static_cast<int>(std::ranges::upper_bound(run_starts_, rank) - run_starts_.begin()) - 1;
}

// Mates may still be watching this last post when the board is reused. They read only its round, which never
// goes back, so that is harmless.
void Group::leave() {
    begin({Signature::Kind::destroy});
    start_round(n_mates());
    post({});
    for (const BoardView& mate : mates_) {
        const std::atomic_ref round(mate.post(round_).round);
        wait_until(
            [&] { return round.load(std::memory_order_acquire) >= mate.base + round_; }); // as in await
    }
}

std::string Group::disagreement(int pe, std::optional<Signature> theirs) const {
    return fmt::format("this PE is in {}, but PE {} is in {}. All PEs must call the same collectives in the "
                       "same order, with the same sizes.",
                       signature_.describe(), pe,
                       theirs ? theirs->describe() : "another collective, or one of another size");
}

} // namespace isoshmem
