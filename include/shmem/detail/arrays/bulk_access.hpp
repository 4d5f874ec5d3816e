// Gather and scatter-add on the memory of an array.
#pragma once

#include "../../aggregator.hpp"
#include "../../containers/distribution.hpp"

namespace shmem::detail {

/// The collective operations on many scattered elements. `Offset` is what offsets and positions travel as:
/// half the bytes are saved where 32 bits hold them.
template <transferable T>
class bulk_access {
public:
    bulk_access(const char* routine, const team_block& block, const partition& layout)
        : routine_(routine), block_(block), layout_(layout), mine_(block.mine<T>()) {}

    /// What the members find out about each other before they start.
    struct agreement {
        bool lengths_agree;
        bool all_mapped;
        bool is_narrow;
    };

    /// Collective, and a barrier.
    agreement agree(std::size_t indices, std::size_t values) {
        mapped_.reserve(static_cast<std::size_t>(members().n_pes()));
        bool all_mapped = members().n_pes() <= team::node().n_pes();
        for (int member = 0; all_mapped && member < members().n_pes(); ++member) {
            mapped_.push_back(static_cast<const T*>(shmem_ptr(block_.at(member), block_.pe(member))));
            all_mapped = mapped_.back() != nullptr;
        }
        const agreement own{indices == values, all_mapped,
                            std::max(indices, layout_.size_on(0)) <=
                                std::numeric_limits<std::uint32_t>::max()};
        shmem_quiet();
        const agreement all = shmem::reduce(members(), own, [](agreement a, agreement b) {
            return agreement{a.lengths_agree && b.lengths_agree, a.all_mapped && b.all_mapped,
                             a.is_narrow && b.is_narrow};
        });
        if (!all.lengths_agree) {
            raise<std::invalid_argument>(routine_, ": a PE passed unequal numbers of indices and values.");
        }
        return all;
    }

    void gather_by_loads(const auto& indices, T* values) {
        const T* const* const mapped = mapped_.data();
        for_each_place(indices, [=](std::size_t position, partition::place place) {
            values[position] = mapped[place.pe][place.offset];
        });
        report_bad_index();
    }

    template <class Offset>
    void gather(const auto& indices, T* values) {
        using reply = std::pair<Offset, boxed<T>>;
        using request = std::pair<Offset, Offset>;
        {
            aggregator<reply> replies(members(),
                                      [values](const reply& r) { values[r.first] = r.second.value; });
            aggregator<request> requests(members(), [&replies, mine = mine_](request r, int from) {
                replies.push(from, {r.first, {mine[r.second]}});
            });
            for_each_place(indices, [&](std::size_t position, partition::place place) {
                requests.push(place.pe, {static_cast<Offset>(position), static_cast<Offset>(place.offset)});
            });
            finish(requests, replies);
        }
        report_bad_index();
    }

    template <class Offset, class Op>
    void scatter(const auto& indices, const T* values, Op op) {
        using update = std::pair<Offset, boxed<T>>;
        {
            aggregator<update> updates(members(), [&op, mine = mine_](const update& u) {
                mine[u.first] = combined<T>(op, mine[u.first], u.second.value);
            });
            for_each_place(indices, [&](std::size_t position, partition::place place) {
                updates.push(place.pe, {static_cast<Offset>(place.offset), {values[position]}});
            });
            updates.finish();
        }
        report_bad_index();
    }

    /// Each member's one amount travels once, ahead of its offsets.
    template <class Offset>
    void add_to_each(const auto& indices, const T& amount) {
        const std::vector<boxed<T>> amounts = values_of_all(members(), amount);
        {
            aggregator<Offset> offsets(members(),
                                       [amounts = amounts.data(), mine = mine_](Offset offset, int from) {
                                           mine[offset] = static_cast<T>(mine[offset] + amounts[from].value);
                                       });
            for_each_place(indices, [&](std::size_t, partition::place place) {
                offsets.push(place.pe, static_cast<Offset>(place.offset));
            });
            offsets.finish();
        }
        report_bad_index();
    }

private:
    const team& members() const noexcept { return block_.members(); }

    /// Passes over an index that is out of range: to throw here would leave the others waiting.
    void for_each_place(const auto& indices, const auto& visit) {
        const partition layout = layout_; // a copy, which stores cannot alias
        std::size_t position = 0;
        for (const auto given : indices) {
            if (const auto index = static_cast<std::size_t>(given); index < layout.size()) [[likely]] {
                visit(position, layout.place_of(index));
            } else {
                bad_index_ = index;
            }
            ++position;
        }
    }

    /// Collective, and a barrier. Aggregators must be gone by now, or its exception would seem to be one
    /// PE's.
    void report_bad_index() const {
        const auto found = values_of_all(members(), bad_index_);
        for (std::size_t member = 0; member < found.size(); ++member) {
            if (const std::optional<std::size_t> index = found[member].value) {
                block_.name().raise<std::out_of_range>(routine_, ": PE ", member, " passed index ", *index,
                                                       ", which is not below the size, ", layout_.size(),
                                                       ".");
            }
        }
    }

    const char* routine_;
    const team_block& block_;
    const partition& layout_;
    T* mine_;
    std::vector<const T*> mapped_;
    std::optional<std::size_t> bad_index_;
};

} // namespace shmem::detail
