// The PEs of a team or an active set.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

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

/// A progression over the world's PEs, or over a list of them that follows no rule.
class PeRange {
public:
    explicit PeRange(Progression pes) : terms_(pes) {}

    /// There is at least one PE, and none is there twice.
    explicit PeRange(std::span<const int> pes)
        : terms_{pes[0], pes.size() > 1 ? pes[1] - pes[0] : 1, static_cast<int>(pes.size())} {
        const auto breaks_rule = [&](int one, int next) { return next - one != terms_.stride; };
        if (std::ranges::adjacent_find(pes, breaks_rule) != pes.end()) {
            terms_ = {0, 1, terms_.size};
            auto list = std::make_shared<List>(List{{pes.begin(), pes.end()}, std::vector<int>(pes.size())});
            std::iota(list->in_order.begin(), list->in_order.end(), 0);
            std::ranges::sort(list->in_order, {}, [&](int index) { return list->at(index); });
            list_ = std::move(list);
        }
    }

    int size() const { return terms_.size; }

    /// They are the PEs themselves, unless there is a list.
    const Progression& terms() const { return terms_; }
    bool has_list() const { return list_ != nullptr; }

    bool has_rank(int rank) const { return static_cast<unsigned>(rank) < static_cast<unsigned>(size()); }

    int pe(int rank) const { return has_list() ? list_->at(terms_.at(rank)) : terms_.at(rank); }

    /// -1 for a PE that is not a member.
    int rank_of(int pe) const {
        if (!has_list()) {
            return terms_.index_of(pe);
        }
        const auto entry =
            std::ranges::lower_bound(list_->in_order, pe, {}, [&](int index) { return list_->at(index); });
        return entry != list_->in_order.end() && list_->at(*entry) == pe ? terms_.index_of(*entry) : -1;
    }

    /// `ranks` fits within this range's size.
    PeRange select(Progression ranks) const {
        PeRange selected = *this;
        selected.terms_ = {terms_.at(ranks.start), ranks.size == 1 ? 1 : terms_.stride * ranks.stride,
                           ranks.size};
        return selected;
    }

    bool is_world(int n_pes) const { return !has_list() && terms_ == Progression{0, 1, n_pes}; }

private:
    struct List {
        std::vector<int> pes;
        std::vector<int> in_order; ///< their indices, by PE

        int at(int index) const { return pes[static_cast<std::size_t>(index)]; }
    };

    Progression terms_;
    std::shared_ptr<const List> list_;
};

} // namespace isoshmem
