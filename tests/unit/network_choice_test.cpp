// Which fabric a job tries, which NIC a PE takes, and how a provider's writes become visible.
#include "base/descriptor.hpp"
#include "fabric/choice.hpp"
#include "fabric/ofi/providers.hpp"
#include "harness/catch.hpp"
#include "unit/fabrics.hpp"

#include <sys/mman.h>

using namespace isoshmem;

namespace {

std::string tried(NicKinds kinds, const Settings& settings = {}, const char* devices = nullptr) {
    std::string text;
    for (const fabric::Candidate& one :
         fabric::candidates_for(settings, fabric::wish_of(settings, devices), kinds)) {
        text += (one.network == NetworkChoice::ucx ? "ucx" : "ofi:" + one.provider) +
                (one.is_required ? "! " : " ");
    }
    return text;
}

/// While it lives, hwloc sees two packages, each with two NUMA nodes of two CPUs.
struct PretendedMachine {
    /// Has a NIC on each of these NUMA nodes.
    explicit PretendedMachine(const std::vector<int>& places) {
        const auto object = [](std::string_view type, int index, int cpus, int nodes,
                               const std::string& inside) {
            return fmt::format(
                R"(<object type="{0}" os_index="{1}" cpuset="{2:#x}" complete_cpuset="{2:#x}" )"
                R"(nodeset="{3:#x}" complete_nodeset="{3:#x}">{4}</object>)",
                type, index, cpus, nodes, inside);
        };
        std::array<std::string, 4> devices;
        for (const int node : places) {
            nics.push_back({"nic", fmt::format("0000:{:02x}:00.0", nics.size() + 1), 200, "one"});
            devices.at(std::size_t(node)) += fmt::format(
                R"(<object type="PCIDev" pci_busid="{}" pci_type="0207 [15b3:101b] [15b3:0007] 00"/>)",
                nics.back().bus_id);
        }
        const auto group = [&](int node) {
            return object("Group", node, 3 << 2 * node, 1 << node,
                          object("NUMANode", node, 3 << 2 * node, 1 << node, "") +
                              object("PU", 2 * node, 1 << 2 * node, 1 << node, "") +
                              object("PU", 2 * node + 1, 2 << 2 * node, 1 << node, "") +
                              devices.at(std::size_t(node)));
        };
        const std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>)"
                                "\n"
                                R"(<topology version="2.0">)" +
                                object("Machine", 0, 0xff, 0xf,
                                       object("Package", 0, 0x0f, 0x3, group(0) + group(1)) +
                                           object("Package", 1, 0xf0, 0xc, group(2) + group(3))) +
                                "</topology>\n";
        REQUIRE(write(file.number(), xml.data(), xml.size()) == std::ssize(xml));
        setenv("HWLOC_XMLFILE", fmt::format("/proc/self/fd/{}", file.number()).c_str(), 1);
    }
    PretendedMachine(const PretendedMachine&) = delete;
    PretendedMachine& operator=(const PretendedMachine&) = delete;
    ~PretendedMachine() { unsetenv("HWLOC_XMLFILE"); }

    /// A digit for each PE.
    std::string choices(const std::vector<CpuSet>& pes = {1, 2, 4, 8, 16, 32, 64, 128}) const {
        std::string text;
        for (std::size_t count = 1; count <= pes.size(); ++count) {
            text += std::to_string(choose_nic(nics, std::span(pes).first(count)));
        }
        return text;
    }

    isoshmem::Descriptor file{memfd_create("topology", 0)};
    std::vector<Nic> nics;
};

} // namespace

TEST_CASE("A job tries the networks for which all PEs have a NIC, and never libfabric's TCP", "[policy]") {
    CHECK(tried({}).empty());
    CHECK(tried({.slingshot = true}) == "ofi:cxi ");
    CHECK(tried({.slingshot = true, .verbs = true}) == "ofi:cxi ucx ");
    CHECK(tried({.omni_path = true, .verbs = true}) == "ofi:opx ofi:psm3 ucx ");
    CHECK(tried({.efa = true, .verbs = true}) == "ofi:efa ucx ");
    CHECK(tried({.verbs = true}) == "ucx ");
}

TEST_CASE("Settings force a network", "[policy]") {
    CHECK(tried({.slingshot = true}, test::settings_with("SHMEM_NETWORK", "sockets")).empty());
    CHECK(tried({.slingshot = true}, test::settings_with("SHMEM_NETWORK", "ucx")) == "ucx! ");
    CHECK(tried({}, test::settings_with("SHMEM_NETWORK", "ofi")) == "ofi:! ");
    CHECK(tried({.slingshot = true}, test::settings_with("SHMEM_TRANSPORT", "rma")) == "ofi:cxi ucx! ");
    CHECK(tried({}, {}, "mlx5_0:1,eth1") == "ucx! ");
    CHECK(fabric::wish_of({}, "all").allows_nics);
    CHECK_FALSE(fabric::wish_of({}, "eth1").allows_nics);
}

TEST_CASE("PEs take their nearest NICs, and share them evenly", "[policy]") {
    CHECK(PretendedMachine({3}).choices() == "00000000");
    CHECK(PretendedMachine({3, 0}).choices() == "11110000");
    CHECK(PretendedMachine({0, 0}).choices() == "01010101");
    CHECK(PretendedMachine({2, 3, 1, 0}).choices() == "33220011");
    CHECK(PretendedMachine({0, 0, 2, 2}).choices() == "01012323");
    CHECK(PretendedMachine({0, 0, 1, 1, 2, 2, 3, 3}).choices() == "01234567");
    CHECK(PretendedMachine({0, 0, 1, 1, 2, 2, 3, 3}).choices({1, 16, 4, 64, 2, 32}) == "042615");
    CHECK(PretendedMachine({0, 1, 2, 3}).choices({255, 255, 255, 255, 255}) == "01230");
}

TEST_CASE("PEs leave out slower NICs, and those that may be on another rail", "[policy]") {
    PretendedMachine machine({0, 1, 2, 3});
    machine.nics[0].rate = 25;
    machine.nics[3].subnet = "another";
    CHECK(machine.choices() == "11112222");
    for (Nic& nic : machine.nics) {
        nic.subnet = "";
    }
    CHECK(machine.choices() == "11111111");
}

TEST_CASE("A flush relies on delivery completion, unless the provider lacks or ignores it", "[policy]") {
    using namespace ofi;
    CHECK(visibility_for(provider_named("cxi"), true, false) == Visibility::delivery);
    CHECK(visibility_for(provider_named("efa"), true, false) == Visibility::delivery);
    CHECK(visibility_for(provider_named("verbs;ofi_rxm"), true, true) == Visibility::read_behind);
    CHECK((provider_named("verbs;ofi_rxm").does_rdma && !provider_named("verbs;ofi_rxd").does_rdma));
    CHECK(visibility_for(provider_named("verbs;ofi_rxm"), true, false) == Visibility::read_after);
    CHECK(visibility_for(provider_named("unheard-of"), false, true) == Visibility::read_behind);
}
