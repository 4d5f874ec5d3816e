#include "collectives/select/table.hpp"
#include "harness/catch.hpp"
#include "schedule_model.hpp"

using isoshmem::Collective;
using isoshmem::GroupShape;
using isoshmem::kib;
using isoshmem::mib;
using isoshmem::test::Algorithm;
using isoshmem::test::find_fault;

namespace {

constexpr std::array algorithms = {
    Algorithm::short_reduce,   Algorithm::long_reduce, Algorithm::allgather, Algorithm::short_broadcast,
    Algorithm::long_broadcast, Algorithm::scan,        Algorithm::alltoall};

constexpr GroupShape one_node{4, 1, 4, true};
constexpr GroupShape large_node{33, 1, 33, true};
constexpr GroupShape four_nodes{8, 4, 2, true};
constexpr GroupShape full_nodes{512, 4, 128, true};
constexpr GroupShape interleaved{4, 2, 2, false};

template <Collective collective>
isoshmem::CollectiveAlgorithm chosen(const GroupShape& group, std::size_t bytes,
                                     const char* forced = nullptr) {
    const isoshmem::Settings settings = isoshmem::read_settings(
        [&](std::string_view name) { return name == "SHMEM_COLLECTIVE_ALGORITHM" ? forced : nullptr; });
    return isoshmem::select_algorithm<collective>(group, bytes, settings.collective_algorithm);
}

} // namespace

TEST_CASE("schedules are right for every size to 300", "[schedule]") {
    for (const Algorithm algorithm : algorithms) {
        for (int size = 1; size <= 300; ++size) {
            CAPTURE(algorithm, size);
            REQUIRE_THAT(find_fault(algorithm, size, size / 3, 1), Catch::Matchers::Equals(""));
        }
    }
}

TEST_CASE("broadcasts are right from every root", "[schedule]") {
    for (const Algorithm algorithm : {Algorithm::short_broadcast, Algorithm::long_broadcast}) {
        for (int size = 1; size <= 33; ++size) {
            for (int root = 0; root < size; ++root) {
                CAPTURE(algorithm, size, root);
                REQUIRE_THAT(find_fault(algorithm, size, root, 1), Catch::Matchers::Equals(""));
            }
        }
    }
}

TEST_CASE("schedules are right for 100,000 ranks", "[schedule]") {
    for (const Algorithm algorithm : algorithms) {
        CAPTURE(algorithm);
        REQUIRE_THAT(find_fault(algorithm, 100'000, 77'777, 33'333), Catch::Matchers::Equals(""));
    }
}

TEST_CASE("each collective changes its algorithm where the table says", "[schedule]") {
    using enum isoshmem::CollectiveAlgorithm;
    CHECK(chosen<Collective::sync>(one_node, 0) == flat);
    CHECK(chosen<Collective::sync>(large_node, 0) == leaders);
    CHECK(chosen<Collective::sync>(four_nodes, 0) == leaders);

    CHECK(chosen<Collective::reduce>(one_node, 1008) == flat);
    CHECK(chosen<Collective::reduce>(one_node, 1009) == direct);
    CHECK(chosen<Collective::reduce>(one_node, 8 * kib) == direct);
    CHECK(chosen<Collective::reduce>(one_node, 8 * kib + 1) == pipeline);
    CHECK(chosen<Collective::reduce>(one_node, 64 * mib) == pipeline);
    CHECK(chosen<Collective::reduce>(four_nodes, 1008) == leaders);
    CHECK(chosen<Collective::reduce>(four_nodes, 128 * kib - 1) == pipeline);
    CHECK(chosen<Collective::reduce>(four_nodes, 128 * kib) == scatter);
    CHECK(chosen<Collective::reduce>(full_nodes, 64 * mib) == pipeline);

    CHECK(chosen<Collective::broadcast>(one_node, 32 * kib) == direct);
    CHECK(chosen<Collective::broadcast>(one_node, 32 * kib + 1) == pipeline);
    CHECK(chosen<Collective::broadcast>(large_node, 8) == leaders);
    CHECK(chosen<Collective::broadcast>(four_nodes, 256 * kib - 1) == pipeline);
    CHECK(chosen<Collective::broadcast>(four_nodes, 256 * kib) == scatter);
    CHECK(chosen<Collective::broadcast>(interleaved, 64 * mib) == pipeline);
    CHECK(chosen<Collective::device_broadcast>(four_nodes, 128 * kib - 1) == leaders);
    CHECK(chosen<Collective::device_broadcast>(four_nodes, 128 * kib) == scatter);

    CHECK(chosen<Collective::collect>(large_node, 0) == direct);
    CHECK(chosen<Collective::collect>(four_nodes, 0) == circulant);

    CHECK(chosen<Collective::alltoall>(one_node, 32 * kib) == direct);
    CHECK(chosen<Collective::alltoall>(one_node, 32 * kib + 1) == pairwise);
    CHECK(chosen<Collective::alltoalls>(one_node, 8) == pairwise);
    CHECK(chosen<Collective::alltoall>(four_nodes, 512) == bruck);
    CHECK(chosen<Collective::alltoall>(four_nodes, 513) == pairwise);
    CHECK(chosen<Collective::alltoall>(full_nodes, 512) == pairwise);

    CHECK(chosen<Collective::reduce_scatter>(four_nodes, 8 * kib - 1) == allreduce);
    CHECK(chosen<Collective::reduce_scatter>(four_nodes, 8 * kib) == pairwise);

    CHECK(chosen<Collective::scan>(one_node, 1008) == flat);
    CHECK(chosen<Collective::scan>(four_nodes, 8) == pipeline);
    CHECK(chosen<Collective::scan>(interleaved, 8) == allgather);
}

TEST_CASE("a forced algorithm is taken wherever it can run, and nowhere else", "[schedule]") {
    using enum isoshmem::CollectiveAlgorithm;
    CHECK(chosen<Collective::reduce>(four_nodes, 8, "scatter") == scatter);
    CHECK(chosen<Collective::reduce>(one_node, 8, "scatter") == flat);
    CHECK(chosen<Collective::reduce>(one_node, 8, "bruck") == flat);
    CHECK(chosen<Collective::reduce>(one_node, 8, "leaders") == leaders);
    CHECK(chosen<Collective::reduce>(one_node, 2 * kib, "flat") == direct);
    CHECK(chosen<Collective::broadcast>(large_node, mib, "direct") == direct);
    CHECK(chosen<Collective::collect>(one_node, 0, "circulant") == circulant);
    CHECK(chosen<Collective::alltoall>(four_nodes, 4 * kib, "bruck") == bruck);
    CHECK(chosen<Collective::alltoall>(one_node, 8, "pairwise") == pairwise);
    CHECK(chosen<Collective::reduce_scatter>(one_node, mib, "allreduce") == allreduce);
    CHECK(chosen<Collective::scan>(one_node, 8, "allgather") == allgather);
    CHECK(chosen<Collective::scan>(one_node, 8, "pipeline") == pipeline);
    CHECK(chosen<Collective::scan>(interleaved, 8, "pipeline") == allgather);
    CHECK_THROWS_WITH(chosen<Collective::sync>(one_node, 0, "ring"),
                      Catch::Matchers::StartsWith(
                          "SHMEM_COLLECTIVE_ALGORITHM=\"ring\" is not valid. Set it to auto, flat,"));
}

TEST_CASE("a collective's rows follow each other, and the last takes every case", "[schedule]") {
    using isoshmem::selection::always;
    using isoshmem::selection::table;
    CHECK(std::ranges::is_sorted(table, {}, &isoshmem::selection::Row::collective));
    for (std::size_t row = 0; row < table.size(); ++row) {
        if (row + 1 == table.size() || table.at(row + 1).collective != table.at(row).collective) {
            CHECK((table.at(row).can_run == always && table.at(row).pays == always));
        }
    }
}
