// What the collectives on private memory are made of.
#pragma once

#include "../../core/concepts.hpp"
#include "../core/team_block.hpp"

namespace shmem::detail {

/// A copy of each member's elements, from which the others get what they need. Collective.
template <transferable T>
class snapshot {
public:
    snapshot(const team& members, const char* name, std::span<const T> elements,
             std::initializer_list<std::uint64_t> arguments = {})
        : block_(members, {name, elements.size_bytes(), alignof(T), arguments}, [&](std::byte* block) {
              std::uninitialized_copy(elements.begin(), elements.end(), reinterpret_cast<T*>(block));
          }) {}

    T* mine() const { return block_.mine<T>(); }

    /// Starts to fill `dest` from a member's elements. It is complete after quiet.
    void get(std::span<T> dest, int member, std::size_t first) const {
        if (!dest.empty()) {
            shmem_getmem_nbi(dest.data(), block_.at<T>(member) + first, dest.size_bytes(), block_.pe(member));
        }
    }

private:
    team_block block_;
};

/// Calls `visit` for each member, starting with this one, so that all do not turn to the same at once.
void for_each_member(const team& members, const auto& visit) {
    for (int step = 0; step < members.n_pes(); ++step) {
        visit((members.my_pe() + step) % members.n_pes());
    }
}

/// A member's share of `size` elements, as its first and its length.
inline std::pair<std::size_t, std::size_t> share_of(std::size_t size, const team& members, int member) {
    const std::size_t length = divide_up(size, static_cast<std::size_t>(members.n_pes()));
    const std::size_t first = std::min(size, length * static_cast<std::size_t>(member));
    return {first, std::min(length, size - first)};
}

} // namespace shmem::detail
