// A sequence of which each member holds consecutive elements, in its private memory.
#pragma once

#include "array.hpp"
#include "detail/collectives/values.hpp"

namespace shmem {

/// Member 0's elements, then member 1's, and so on. It takes results to shmem::sort and to a file.
template <storable T>
    requires(!std::same_as<T, bool>)
class sequence {
public:
    /// The type of an element.
    using value_type = T;

    /// Collective. Each member passes its own elements, as many as it likes.
    sequence(shmem::team members, std::vector<T> own) : team_(std::move(members)), own_(std::move(own)) {
        detail::check_call<T>(team_.handle(), "shmem::sequence");
        for (const auto [count] : detail::values_of_all(team_, own_.size())) {
            starts_.push_back(starts_.back() + count);
        }
    }

    /// The same, on the world.
    explicit sequence(std::vector<T> own) : sequence(shmem::team::world(), std::move(own)) {}

    /// The members, the number of elements in all, and the index of this member's first.
    ///@{
    const shmem::team& team() const noexcept { return team_; }
    std::size_t size() const noexcept { return starts_.back(); }
    std::size_t first_index() const noexcept { return starts_[static_cast<std::size_t>(team_.my_pe())]; }
    ///@}

    /// This member's elements.
    ///@{
    std::span<T> local() noexcept { return own_; }
    std::span<const T> local() const noexcept { return own_; }
    ///@}

    /// Gives up this member's elements. The sequence can then only be assigned to or destroyed.
    [[nodiscard]] std::vector<T> release() && noexcept { return std::move(own_); }

    /// Collective. All elements, in order. With a root, the other members get none.
    [[nodiscard]] std::vector<T> collect(std::optional<int> root = {}) const {
        return detail::collect_values<T>(team_, own_, root);
    }

    /// Collective. A copy that any member can index.
    [[nodiscard]] auto to_array(distribution how = distribution::block()) const
        requires transferable<T>
    {
        array<T> copy(team_, size(), how);
        copy.put(first_index(), own_);
        team_.barrier();
        return copy;
    }

private:
    shmem::team team_;
    std::vector<T> own_;
    std::vector<std::size_t> starts_{0};
};

} // namespace shmem
