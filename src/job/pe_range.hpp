// The PEs of a team or an active set.
#pragma once

#include <algorithm>
#include <span>

namespace isoshmem {

/// An arithmetic progression. Selecting one from another always gives a third.
struct Progression {
    int start = 0;
    int stride = 1;
    int size = 0;

    int at(int index) const { return start + index * stride; }

    /// Whether the terms are distinct and all in [0, limit).
    bool fits_within(int limit) const {
        const long long last = start + (size - 1LL) * stride;
        return size > 0 && (stride != 0 || size == 1) && start >= 0 && start < limit && last >= 0 &&
               last < limit;
    }

    /// -1 for a value that is not a term.
    int index_of(int value) const {
        const int step = size == 1 ? 1 : stride;
        const int index = (value - start) / step;
        return (value - start) % step == 0 && index >= 0 && index < size ? index : -1;
    }

    bool operator==(const Progression&) const = default;
};

/// A progression over the world's PEs, or over a list of them: those of a node follow no rule.
class PeRange {
public:
    explicit PeRange(Progression pes) : terms_(pes) {}

    /// The list is ascending, and outlives this.
    explicit PeRange(std::span<const int> pes) : terms_{0, 1, static_cast<int>(pes.size())}, list_(pes) {}

    int size() const { return terms_.size; }

    /// They are the PEs themselves, unless there is a list.
    const Progression& terms() const { return terms_; }
    bool has_list() const { return !list_.empty(); }

    bool has_rank(int rank) const { return static_cast<unsigned>(rank) < static_cast<unsigned>(size()); }

    int pe(int rank) const {
        return list_.empty() ? terms_.at(rank) : list_[static_cast<std::size_t>(terms_.at(rank))];
    }

    /// -1 for a PE that is not a member.
    int rank_of(int pe) const {
        if (list_.empty()) {
            return terms_.index_of(pe);
        }
        const auto entry = std::ranges::lower_bound(list_, pe);
        return entry != list_.end() && *entry == pe ? terms_.index_of(static_cast<int>(entry - list_.begin()))
                                                    : -1;
    }

    /// `ranks` fits within this range's size.
    PeRange select(Progression ranks) const {
        PeRange selected = *this;
        selected.terms_ = {terms_.at(ranks.start), ranks.size == 1 ? 1 : terms_.stride * ranks.stride,
                           ranks.size};
        return selected;
    }

    bool is_world(int n_pes) const { return terms_ == Progression{0, 1, n_pes}; }

private:
    Progression terms_;
    std::span<const int> list_;
};

} // namespace isoshmem
