// The pure parts of the containers, at sizes that no test job could have.
#include "harness/catch.hpp"

#include <shmem/containers/distribution.hpp>
#include <shmem/detail/aggregator/grid.hpp>

#include <random>

namespace {

using shmem::detail::grid;

/// Whether an item gets from `from` to `to` in two hops, over links whose ends agree about each other.
bool arrives(int pes, int columns, int from, int to) {
    for (int hops = 0; hops < 2; ++hops) {
        const grid here(pes, columns, from);
        const grid::hop hop = here.towards(to);
        const int next = here.pe_of(hop.neighbour);
        if (hop.neighbour >= here.neighbours() || next >= pes ||
            grid(pes, columns, next).pe_of(here.index_at(hop.neighbour)) != from) {
            return false;
        }
        if (hop.is_last) {
            return next == to;
        }
        from = next;
    }
    return false;
}

TEST_CASE("every item arrives in two hops, whatever the shape of the grid", "[arithmetic]") {
    int lost = 0;
    for (int pes = 1; pes <= 24; ++pes) {
        for (int columns = 1; columns <= pes + 1; ++columns) {
            for (int pair = 0; pair < pes * pes; ++pair) {
                lost += arrives(pes, columns, pair / pes, pair % pes) ? 0 : 1;
            }
        }
    }
    CHECK(lost == 0);
}

TEST_CASE("neighbours grow with the square root of the PEs, and rows fit nodes", "[arithmetic]") {
    for (const int pes : {33, 100, 1024, 4099, 100'000, 1'000'000}) {
        for (const int per_node : {1, 2, 7, 32, 64, 127, 256, 1024}) {
            const int columns = grid::best_columns(pes, std::min(per_node, pes));
            CAPTURE(pes, per_node, columns);
            CHECK(grid(pes, columns, 0).neighbours() <= 5 * std::sqrt(pes));
            CHECK(arrives(pes, columns, pes - 1, pes / 3));
            if (per_node < pes && per_node != 127) {
                CHECK((columns % per_node == 0 || per_node % columns == 0));
            }
        }
    }
    CHECK(grid::best_columns(16'384, 128) == 128);
}

TEST_CASE("a divisor divides as the operator does", "[arithmetic]") {
    std::mt19937_64 random(1);
    int wrong = 0;
    for (int trial = 0; trial < 100'000; ++trial) {
        const std::uint64_t by = std::max<std::uint64_t>(1, random() >> random() % 64);
        for (const std::uint64_t number : {random() >> random() % 64, by, by - 1, UINT64_MAX}) {
            const auto [quotient, remainder] = shmem::detail::divisor(by).divide(number);
            wrong += quotient == number / by && remainder == number % by ? 0 : 1;
        }
    }
    CHECK(wrong == 0);
}

TEST_CASE("a partition deals blocks in turn", "[arithmetic]") {
    using shmem::distribution;
    int wrong = 0;
    for (std::size_t size = 0; size < 40; ++size) {
        for (int pes = 1; pes <= 8; ++pes) {
            for (const distribution how :
                 {distribution::block(), distribution::cyclic(), distribution::block_cyclic(3),
                  distribution::block_cyclic(SIZE_MAX)}) {
                const shmem::partition layout(size, pes, how);
                std::vector<std::size_t> dealt(static_cast<std::size_t>(pes));
                for (std::size_t index = 0; index < size; ++index) {
                    const std::size_t turn = index / how.block_size(size, pes) % dealt.size();
                    const auto [pe, offset] = layout.place_of(index);
                    wrong += pe != static_cast<int>(turn) || offset != dealt[turn] ||
                             layout.index_of(pe, offset) != index || layout.count_before(index, pe) != offset;
                    ++dealt[turn];
                }
                for (int pe = 0; pe < pes; ++pe) {
                    wrong += layout.size_on(pe) != dealt[static_cast<std::size_t>(pe)];
                }
            }
        }
    }
    CHECK(wrong == 0);
}

} // namespace
