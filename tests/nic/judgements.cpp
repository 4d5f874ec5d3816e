// Jobs that are judged from outside: refusals on the model NIC, faults in start-up, and oshverify.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <nlohmann/json.hpp>

#include <regex>

using namespace isoshmem::test;

namespace {

Outcome run_on_model(const std::string& traits, const Words& program, const Words& settings = {},
                     const char* layout = "auto-2on2") {
    Words words{ON_MODEL_NIC, MODEL_NIC_LIBRARY, traits};
    words.insert(words.end(), program.begin(), program.end());
    return run(job(Layout::named(layout), words, settings));
}

// Whether one run shows the fault depends on how the PEs are scheduled.
void require_broken_order(const std::string& traits, const Words& settings) {
    Outcome outcome;
    for (int seed = 0; seed == 0 || (seed < 10 && outcome.status == 0); ++seed) {
        Words all_settings = settings;
        all_settings.push_back("MODEL_NIC_SEED=" + std::to_string(seed));
        outcome = run_on_model(traits, {API_TESTS_PROGRAM, "[ordering]"}, all_settings);
    }
    CAPTURE(traits, outcome);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "ordering.cpp"));
}

Words failed_checks(const nlohmann::json& report) {
    Words names;
    for (const nlohmann::json& check : report.at("checks")) {
        if (check.at("passed") == false) {
            names.push_back(check.at("name"));
            CHECK(check.at("remedy").get<std::string>().size() > 20);
        }
    }
    return names;
}

} // namespace

TEST_CASE("A link that would emulate atomics among NICs that offload them is refused", "[links]") {
    const Words program{NIC_PROGRAM, "all_add_to_one_word"};
    const auto [traits, settings] =
        GENERATE(table<std::string, Words>({{"emulating-link", {}}, {"tcp-link", {}}}));
    CAPTURE(traits);
    require_failure(run_on_model(traits, program, settings, "auto-3on3"),
                    {"cannot offload atomics", "SHMEM_ATOMICS=cpu"});
    CHECK(run_on_model(traits, program, {"SHMEM_ATOMICS=cpu"}, "auto-3on3").status == 0);
}

TEST_CASE("UCX gets one RDMA port, and beside it only the TCP devices that the user names", "[links]") {
    const auto devices = [](const std::string& setting) {
        const Outcome outcome = run_on_model("two-adapters", {NIC_PROGRAM, "print_devices"}, {setting});
        CAPTURE(outcome);
        REQUIRE(outcome.status == 0);
        return sorted_lines(outcome.out).at(0);
    };
    CHECK(devices("UCX_NET_DEVICES") == "mlx5_0:1");
    CHECK(devices("UCX_NET_DEVICES=lo") == "lo,mlx5_0:1");
}

TEST_CASE("With different NICs the CPUs perform the atomics", "[links]") {
    const Outcome outcome =
        run_on_model("other-driver", {NIC_PROGRAM, "all_add_to_one_word"}, {"SHMEM_INFO=1"}, "auto-3on3");
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.out, "data rma, atomics am"));
    CHECK(contains(outcome.out, "Atomic policy: cpu, because the PEs' NICs differ"));
}

TEST_CASE("A PE that does not answer during start-up is named, and none that waits for it", "[start-up]") {
    const std::string silent = GENERATE("0", "3");
    const Outcome outcome =
        run(job(Layout::named("am-6on2"), {SCALE_PROGRAM, "one_pe_falls_silent_in_start_up"},
                {"SHMEM_PEER_TIMEOUT=2", "SILENT_PE=" + silent}));
    require_failure(outcome, {"PE " + silent + " has not answered", "UCX_NET_DEVICES"});
    CHECK_FALSE(std::regex_search(outcome.err, std::regex("PE [^" + silent + "] has not answered")));
}

TEST_CASE("PEs that disagree on the virtual nodes say so", "[start-up]") {
    const std::string odd_pe = GENERATE("0", "1");
    const std::string script =
        "[ $PMIX_RANK = " + odd_pe + R"( ] && export SHMEM_VIRTUAL_NODES=2; exec "$0" "$1")";
    require_failure(
        run(job(Layout::named("direct-2"), {"sh", "-c", script, SCALE_PROGRAM, "start_up_is_not_linear"})),
        {"SHMEM_VIRTUAL_NODES", "differs"});
}

TEST_CASE("The ordering tests fail without the library's read-back, or without the NIC's fence",
          "[mutations]") {
    const auto [traits, settings] = GENERATE(table<std::string, Words>(
        {{"infiniband", {"SHMEM_READ_BACK=off"}}, {"ignores-fence,strong-order,roomy", {}}}));
    Words all_settings = settings;
    all_settings.emplace_back("TEST_LAYOUT=rma-2on2");
    require_broken_order(traits, all_settings);
}

#ifdef HAS_LIBFABRIC
TEST_CASE("On libfabric the ordering tests fail without delivery completion, or without the read-back",
          "[mutations]") {
    // A read-back is no substitute on Slingshot.
    const auto [traits, layout, setting] = GENERATE(table<std::string, std::string, std::string>(
        {{"slingshot,ignores-delivery", "rma-2on2", "SHMEM_READ_BACK=on"},
         {"verbs", "mixed-2on2", "SHMEM_READ_BACK=off"}}));
    require_broken_order(traits, {setting, "TEST_LAYOUT=" + layout});
}

TEST_CASE("oshverify passes on libfabric, and names the provider", "[ofi]") {
    const Outcome on_model = run_on_model("slingshot", {OSHVERIFY, "--checks-only"});
    const Outcome on_tcp =
        run(job(Layout::named(GENERATE("auto-2on2", "rma-2on2")), {OSHVERIFY, "--checks-only"},
                {"SHMEM_NETWORK=ofi", "FI_PROVIDER=tcp;ofi_rxm"}));
    CAPTURE(on_model, on_tcp);
    CHECK(on_model.status == 0);
    CHECK(contains(on_model.out, "Network: ofi on cxi, because SHMEM_NETWORK says so"));
    CHECK(contains(on_model.out, "Routes: data rma, atomics rma"));
    CHECK_FALSE(contains(on_model.out, "Warning"));
    CHECK(on_tcp.status == 0);
    CHECK(contains(on_tcp.out, "tcp;ofi_rxm/lo"));
}

TEST_CASE("A network that was asked for and cannot start gives one error, with the cause", "[ofi]") {
    const auto [setting, cause] = GENERATE(table<std::string, std::string>(
        {{"FI_PROVIDER", "finds no fast network"}, {"FI_PROVIDER=pigeon", "no pigeon provider"}}));
    const Words program{NIC_PROGRAM, "all_add_to_one_word"};
    for (const auto& [outcome, words] :
         {std::pair(run(job(Layout::named("auto-4on2"), program, {"SHMEM_NETWORK=ofi", setting})), cause),
          std::pair(run_on_model("slingshot,no-vni", program, {}, "auto-4on2"),
                    std::string("grant a VNI"))}) {
        require_failure(outcome, {words});
        CHECK(outcome.err.find("isoshmem:") == outcome.err.rfind("isoshmem:"));
    }
}
#endif

TEST_CASE("oshverify passes on one node and on virtual nodes", "[oshverify]") {
    const Layout layout = Layout::named(GENERATE("direct-1", "direct-3", "auto-5on2", "rma-2on2"));
    const Outcome outcome = run(job(layout, {OSHVERIFY}));
    CAPTURE(layout, outcome);
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.out, "Atomic policy: "));
    CHECK(contains(outcome.out, layout.nodes == 1      ? "Network: none"
                                : layout.data_by_rma() ? "Network: ucx, because"
                                                       : "Network: sockets, because"));
    CHECK(contains(outcome.out, "All checks passed."));
    CHECK(contains(outcome.out, "tcp/lo") == (layout.nodes > 1));
    CHECK(contains(outcome.out, "MB/s") == (layout.pes > 1));
}

TEST_CASE("oshverify reports a sound NIC as JSON", "[oshverify]") {
    const Outcome outcome = run_on_model("infiniband", {OSHVERIFY, "--json"});
    CAPTURE(outcome);
    REQUIRE(outcome.status == 0);
    const auto report = nlohmann::json::parse(outcome.out);
    CHECK(report.at("passed") == true);
    CHECK(report.at("checks").size() == 6);
    CHECK(report.at("warnings").empty());
    CHECK(report.at("network").at("link") == "rc_mlx5/mlx5_0:1");
    CHECK(report.at("network").at("atomic_route") == "rma");
    CHECK(report.at("measurements").at(0).at("value") > 0);
}

TEST_CASE("oshverify names the guarantee that a NIC breaks, and its remedy works", "[oshverify]") {
    const auto [traits, check, remedy] = GENERATE(table<std::string, std::string, std::string>(
        {{"ignores-fence,strong-order", "fence", "SHMEM_NIC_FENCE=off"},
         {"loses-atomics", "atomics", "SHMEM_ATOMICS=cpu"}}));
    const Outcome outcome = run_on_model(traits, {OSHVERIFY, "--json", "--checks-only"});
    CAPTURE(traits, outcome);
    CHECK(outcome.status == 1);
    CHECK(failed_checks(nlohmann::json::parse(outcome.out)) == Words{check});
    CHECK(contains(outcome.out, remedy));
    CHECK(run_on_model(traits, {OSHVERIFY, "--checks-only"}, {remedy}).status == 0);
}

TEST_CASE("oshverify warns of TCP on a machine with an RDMA device", "[oshverify]") {
    const Outcome outcome = run_on_model("tcp-link", {OSHVERIFY, "--checks-only"}, {"SHMEM_ATOMICS=cpu"});
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.out, "Warning: 2 of 2 PEs have an RDMA device but use TCP"));
}

TEST_CASE("oshverify refuses an option that it does not know, once", "[oshverify]") {
    const Outcome outcome = run(job(Layout::named("direct-2"), {OSHVERIFY, "--yaml"}));
    CAPTURE(outcome);
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, "--yaml"));
}
