// Decisions that are pure functions: settings, heap size, layout, team arithmetic and atomics.
#include "base/settings.hpp"
#include "collectives/team.hpp"
#include "harness/catch.hpp"
#include "heap/heap_size.hpp"
#include "job/layout.hpp"
#include "transport/atomic_policy.hpp"
#include "transport/ucx/capabilities.hpp"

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
}

TEST_CASE("huge pages take a small part of a PE's memory", "[policy]") {
    CHECK(default_huge_page_budget({24 * gib, 2, 2, std::nullopt, false}) == 128 * mib);
    CHECK(default_huge_page_budget({4 * gib, 16, 16, std::nullopt, false}) == 8 * mib);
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

TEST_CASE("atomics go to the NIC only if every PE's can do them, or the user says so", "[policy]") {
    const std::vector<NicReport> all = {{true, false}, {true, true}};
    const std::vector<NicReport> some = {{true, false}, {false, false}};
    CHECK(choose_atomic_policy({}, all).by_nic);
    CHECK_FALSE(choose_atomic_policy({}, some).by_nic);
    CHECK_FALSE(choose_atomic_policy(settings_from({{"SHMEM_ATOMICS", "cpu"}}), all).by_nic);
    CHECK_FALSE(choose_atomic_policy(settings_from({{"SHMEM_TRANSPORT", "am"}}), all).by_nic);
    CHECK(choose_atomic_policy(settings_from({{"SHMEM_TRANSPORT", "rma"}}), some).by_nic);
    const Settings conflicting = settings_from({{"SHMEM_TRANSPORT", "am"}, {"SHMEM_ATOMICS", "nic"}});
    CHECK(error_from([&] { choose_atomic_policy(conflicting, all); }).starts_with("SHMEM_ATOMICS=nic"));
}

TEST_CASE("offload is read from UCX's descriptions", "[policy]") {
    const std::string tcp = "#  lane[0]:  1:tcp/eth0.0 md[1] -> md[1]/tcp/sysdev[255] rma_bw#0 am am_bw#0\n";
    const std::string rc = "#  lane[1]:  4:rc_mlx5/mlx5_0:1.0 md[4] -> md[4]/ib/sysdev[0] rma_bw#0 amo#0\n";
    CHECK(transport_does_rdma("dc_mlx5"));
    CHECK(transport_does_rdma("srd"));
    CHECK_FALSE(transport_does_rdma("tcp"));
    CHECK_FALSE(transport_does_rdma("ud_verbs"));
    CHECK_FALSE(endpoint_does_rdma(tcp));
    CHECK(endpoint_does_rdma(tcp + rc));
    CHECK_FALSE(
        endpoint_does_rdma(tcp + "#  lane[1]:  4:rc_verbs/rxe0:1.0 md[4] -> md[4]/ib/sysdev[0] am\n"));

    CHECK_FALSE(endpoint_has_own_cpu_atomics(rc + "#  lane[0]:  0:self/memory.0 md[0] -> md[0]/self am\n"));
    CHECK(endpoint_has_own_cpu_atomics("#  lane[0]:  0:self/memory.0 md[0] -> md[0]/self amo#0 am\n"));

    CHECK(worker_has_nic_atomics("#  atomics: 4:rc_verbs/mlx5_0:1, 6:dc_mlx5/mlx5_0:1\n"));
    CHECK_FALSE(worker_has_nic_atomics("#  atomics: 0:self/memory, 2:sysv/memory\n" + rc));

    const std::string software = "#  resource 0  :  md 0  dev 0  flags -- self/memory\n"
                                 "#  resource 1  :  md 1  dev 1  flags -- tcp/lo\n";
    CHECK_FALSE(context_has_rdma_device(software));
    CHECK(context_has_rdma_device(software + "#  resource 2  :  md 2  dev 2  flags -- ud_verbs/rxe0:1\n"));
    CHECK(context_has_rdma_device("a form that is not known"));
}
