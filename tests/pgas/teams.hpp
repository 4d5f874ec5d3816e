// What the tests that run in a job share.
#pragma once

#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <shmem/pgas.hpp>

namespace isoshmem::test {

/// Runs `test` on the world, and then at once on two teams that interleave, one of them in reverse order.
inline void on_each_team(const std::function<void(const shmem::team&)>& test) {
    const shmem::team world = shmem::team::world();
    test(world);
    if (const int pes = world.n_pes(); pes > 2) {
        const auto even = world.split(0, 2, (pes + 1) / 2);
        const auto odd = world.split(pes / 2 * 2 - 1, -2, pes / 2);
        test(even ? even.value() : odd.value()); // NOLINT(bugprone-unchecked-optional-access): value checks
        world.barrier();
    }
}

inline std::size_t me_in(const shmem::team& team) {
    return static_cast<std::size_t>(team.my_pe());
}

inline std::size_t size_of(const shmem::team& team) {
    return static_cast<std::size_t>(team.n_pes());
}

/// How many round trips each PE makes, given how many it would as one of two on a node.
inline std::size_t round_trips(long count) {
    return static_cast<std::size_t>(scaled(count) * 2 / std::max(layout().pes, 2));
}

/// A text that stands for `key`, of up to `longest` bytes. Short ones can be equal for different keys.
inline std::string text_for(std::uint64_t key, std::size_t longest) {
    std::string text(scramble(key) % (longest + 1), '\0');
    fill(std::as_writable_bytes(std::span(text)), key);
    return text;
}

} // namespace isoshmem::test
