// Decisions that are pure functions: settings, heap size, layout, team arithmetic and atomics.
#include "atomics/policy.hpp"
#include "base/settings.hpp"
#include "collectives/teams/team.hpp"
#include "fabric/ucx/capabilities.hpp"
#include "harness/catch.hpp"
#include "heap/heap_size.hpp"
#include "job/layout.hpp"

#include <map>

using namespace isoshmem;

namespace {

Settings settings_from(const std::map<std::string, std::string>& variables) {
    return read_settings([&](const char* name) {
        const auto variable = variables.find(name);
        return variable != variables.end() ? variable->second.c_str() : nullptr;
    });
}

std::string error_from(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

} // namespace

TEST_CASE("sizes are read as the specification says", "[policy]") {
    CHECK(parse_size("0") == 0U);
    CHECK(parse_size("20m") == 20 * mib);
    CHECK(parse_size(".5m") == 512 * kib);
    CHECK(parse_size("3.1M") == 3250586U);
    CHECK(parse_size("20kk") == 20 * kib);
    CHECK(parse_size("2GB") == 2 * gib);
    CHECK(parse_size("1T") == 1024 * gib);
    for (const char* bad : {"", "m", "-1", "-0", "1x", "1 G", "nan", "inf", "1e30", "99999999999t", "1,5G"}) {
        CAPTURE(bad);
        CHECK_FALSE(parse_size(bad));
    }
}

TEST_CASE("settings come from their names, or else their old ones", "[policy]") {
    CHECK_FALSE(settings_from({}).symmetric_size);
    CHECK(settings_from({{"SMA_SYMMETRIC_SIZE", "1k"}}).symmetric_size == kib);
    CHECK(settings_from({{"SMA_SYMMETRIC_SIZE", "junk"}, {"SHMEM_SYMMETRIC_SIZE", "2k"}}).symmetric_size ==
          2 * kib);
    CHECK(settings_from({{"SHMEM_DEBUG", "0"}}).debug);
    CHECK(settings_from({{"SMA_INFO", ""}}).info);
    CHECK(settings_from({{"SHMEM_TRANSPORT", "am"}}).transport == TransportChoice::am);
    CHECK(settings_from({{"SHMEM_ATOMICS", "nic"}}).atomics == AtomicsChoice::nic);
    CHECK(settings_from({{"SHMEM_PEER_TIMEOUT", "0"}}).peer_timeout == 0);
}

TEST_CASE("a malformed setting is named with its value", "[policy]") {
    const std::map<std::string, std::string> bad = {
        {"SMA_SYMMETRIC_SIZE", "lots"}, {"SHMEM_SYMMETRIC_SIZE", "17T"}, {"SHMEM_TRANSPORT", "tcp"},
        {"SHMEM_ATOMICS", ""},          {"SHMEM_AM_BATCH_SIZE", "100"},  {"SHMEM_PEER_TIMEOUT", "5s"},
        {"SHMEM_VIRTUAL_NODES", "0"}};
    for (const auto& variable : bad) {
        const std::string error = error_from([&] { settings_from({variable}); });
        CAPTURE(error);
        CHECK(error.starts_with(variable.first + "=\"" + variable.second + "\" is not valid. Set it to "));
    }
}

TEST_CASE("the default heap is a share of memory, within limits", "[policy]") {
    CHECK(default_heap_size({24 * gib, 2, 2, std::nullopt, false}) == 12 * gib);
    CHECK(default_heap_size({4 * gib, 16, 16, std::nullopt, false}) == 2 * gib);
    CHECK(default_heap_size({24 * gib, 2, 2, 8 * gib, false}) == gib);
    CHECK(default_heap_size({256 * gib, 2, 2, std::nullopt, true}) == 2 * gib);
    CHECK(default_heap_size({4 * gib, 4, 4, std::nullopt, true}) == 256 * mib);
    CHECK(default_heap_size({256 * gib, 4, 2, std::nullopt, false, true}) == 256 * mib); // under Valgrind
    CHECK(default_heap_size({.memory = 24 * gib, .address_space = {}, .longest_file = gib}) == gib);
    CHECK(default_heap_size({.memory = 24 * gib, .address_space = {}, .pinned = true, .lockable = gib}) ==
          256 * mib);
}

TEST_CASE("huge pages commit little of a PE's memory ahead of its use, unless the user grants more",
          "[policy]") {
    const MemoryBudget ample{24 * gib, 2, 2, std::nullopt, false};
    const MemoryBudget tight{4 * gib, 16, 16, std::nullopt, false};
    CHECK(huge_page_rule(ample, std::nullopt).assumed_in_use == 128 * mib);
    CHECK(huge_page_rule(tight, std::nullopt).assumed_in_use == 8 * mib);
    CHECK(huge_page_rule(tight, std::nullopt).limit == 192 * mib);
    for (const std::size_t setting : {std::size_t{0}, 8 * gib}) {
        CHECK(huge_page_rule(ample, setting).limit == setting);
        CHECK(huge_page_rule(ample, setting).assumed_in_use == setting);
    }
}

TEST_CASE("nodes are numbered by their first PEs", "[policy]") {
    const std::vector<std::uint64_t> keys = {70, 30, 70, 70, 10, 30};
    const Layout layout(2, keys);
    CHECK(layout.n_nodes() == 3);
    CHECK(layout.node_of(5) == 1);
    CHECK(std::ranges::equal(layout.local_pes(), std::vector{0, 2, 3}));

    // Such a node follows no stride, and its teams can still be split.
    const PeRange reversed = PeRange(layout.local_pes()).select({2, -1, 3});
    CHECK(reversed.pe(0) == 3);
    CHECK(reversed.rank_of(0) == 2);
    CHECK(reversed.rank_of(1) == -1);
    CHECK(reversed.rank_of(9) == -1);
}

TEST_CASE("a progression fits exactly when its terms are distinct and in range", "[policy]") {
    constexpr int limit = 6;
    for (int start = -1; start <= limit; ++start) {
        for (int stride = -limit; stride <= limit; ++stride) {
            for (int size = 0; size <= limit + 1; ++size) {
                const Progression terms{start, stride, size};
                std::map<int, int> indices;
                for (int i = 0; i < size; ++i) {
                    if (terms.at(i) >= 0 && terms.at(i) < limit) {
                        indices[terms.at(i)] = i;
                    }
                }
                CAPTURE(start, stride, size);
                REQUIRE(terms.fits_within(limit) == (size > 0 && std::ssize(indices) == size));
                for (int value = 0; terms.fits_within(limit) && value < limit; ++value) {
                    REQUIRE(terms.index_of(value) == (indices.contains(value) ? indices[value] : -1));
                }
            }
        }
    }
    CHECK_FALSE(Progression{0, 1 << 30, 5}.fits_within(limit));
}

TEST_CASE("a grid may be narrower than asked, and have a short last row", "[policy]") {
    CHECK(row_and_column(9, 10, 3) == std::array{Progression{9, 1, 1}, Progression{0, 3, 4}});
    CHECK(row_and_column(5, 10, 3) == std::array{Progression{3, 1, 3}, Progression{2, 3, 3}});
    CHECK(row_and_column(1, 2, 100) == std::array{Progression{0, 1, 2}, Progression{1, 2, 1}});
}

TEST_CASE("atomics go to the NIC only if all PEs have the same kind, or the user says so", "[policy]") {
    const std::vector<NicReport> all = {{7, false}, {7, true}};
    const std::vector<NicReport> none = {{0, false}, {0, false}};
    CHECK(choose_atomic_policy({}, all).by_nic);
    CHECK(choose_atomic_policy({}, all).offloaded);
    CHECK_FALSE(choose_atomic_policy({}, none).by_nic);
    CHECK_FALSE(choose_atomic_policy(settings_from({{"SHMEM_ATOMICS", "cpu"}}), all).by_nic);
    CHECK_FALSE(choose_atomic_policy(settings_from({{"SHMEM_TRANSPORT", "am"}}), all).by_nic);

    const Settings by_rma = settings_from({{"SHMEM_TRANSPORT", "rma"}});
    CHECK(choose_atomic_policy(by_rma, none).by_nic);
    CHECK_FALSE(choose_atomic_policy(by_rma, none).offloaded);
    for (const std::vector<NicReport>& unlike : {std::vector<NicReport>{{7}, {7}, {0}}, {{7}, {8}}}) {
        CHECK_FALSE(choose_atomic_policy({}, unlike).by_nic);
        CHECK_FALSE(choose_atomic_policy(by_rma, unlike).by_nic);
        CHECK(choose_atomic_policy(settings_from({{"SHMEM_ATOMICS", "nic"}}), unlike).offloaded);
    }
    const Settings conflicting = settings_from({{"SHMEM_TRANSPORT", "am"}, {"SHMEM_ATOMICS", "nic"}});
    CHECK(error_from([&] { choose_atomic_policy(conflicting, all); }).starts_with("SHMEM_ATOMICS=nic"));
}

TEST_CASE("transports and devices are read from UCX's descriptions", "[policy]") {
    const std::string endpoint =
        "#  lane[0]:  1:tcp/eth0.100.0 md[1] -> md[1]/tcp/sysdev[255] rma_bw#1 am am_bw#0\n"
        "#  lane[1]:  4:rc_mlx5/mlx5_0:1.0 md[4] -> md[4]/ib/sysdev[0] rma_bw#0 amo#0 "
        "wireup{ud_mlx5/mlx5_0:1}\n"
        "#  put[1]: 0..<short>..2047..<bcopy>..16384..<zcopy>..(inf) am/bcopy\n";
    CHECK(resources_in(endpoint, " lane[") == Resources{"tcp/eth0.100", "rc_mlx5/mlx5_0:1"});
    CHECK(resources_in(endpoint, " amo#") == Resources{"rc_mlx5/mlx5_0:1"});
    CHECK(resources_in("#  atomics: 4:rc_verbs/mlx5_0:1, 6:dc_mlx5/mlx5_0:1\n", "atomics:") ==
          Resources{"rc_verbs/mlx5_0:1", "dc_mlx5/mlx5_0:1"});
    CHECK(resources_in("#  resource 0  :  md 0  dev 0  flags -- self/memory\n"
                       "#  resource 2  :  md 2  dev 2  flags -- ud_verbs/rxe0:1\n",
                       " resource ") == Resources{"self/memory", "ud_verbs/rxe0:1"});
}

TEST_CASE("a NIC's abilities follow from its transports", "[policy]") {
    CHECK(with_rdma({"tcp/eth0", "ud_verbs/rxe0:1", "srd/efa_0:1"}) == Resources{"srd/efa_0:1"});
    CHECK(has_one_ordered_lane({"tcp/eth0", "dc_mlx5/mlx5_0:1"}));
    CHECK_FALSE(has_one_ordered_lane({"rc_mlx5/mlx5_0:1", "rc_mlx5/mlx5_1:1"}));
    CHECK_FALSE(has_one_ordered_lane({"srd/efa_0:1"}));
    CHECK_FALSE(has_one_ordered_lane({"tcp/eth0"}));

    CHECK(rdma_lacks_events({"tcp/eth0", "ud_verbs/efa_0:1", "srd/efa_0:1"}));
    CHECK_FALSE(rdma_lacks_events({"srd/efa_0:1", "rc_mlx5/mlx5_0:1"}));
    CHECK_FALSE(rdma_lacks_events({"tcp/eth0"}));

    CHECK(atomics_signature({"self/memory", "sysv/memory"}) == 0);
    CHECK(atomics_signature({"rc_mlx5/mlx5_0:1"}) == atomics_signature({"rc_mlx5/ibp59s0:1"}));
    CHECK(atomics_signature({"rc_mlx5/mlx5_0:1"}) != atomics_signature({"rc_verbs/bnxt_re0:1"}));

    CHECK_FALSE(has_hardware_transport({"self/memory", "tcp/lo"}));
    CHECK(has_hardware_transport({"tcp/lo", "ud_verbs/rxe0:1"}));
    CHECK(has_hardware_transport({})); // a description in a form that is not known
}
