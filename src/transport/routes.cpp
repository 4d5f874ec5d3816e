#include "transport/routes.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

namespace isoshmem {
namespace {

bool any_line(std::string_view text, const auto& matches) {
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        if (matches(line)) {
            return true;
        }
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return false;
}

// An endpoint or a worker prints a resource as "3:rc_mlx5/mlx5_0:1", and a context as " rc_mlx5/mlx5_0:1".
bool some_rdma_line_mentions(std::string_view text, std::string_view word, char before = ':') {
    constexpr std::array transports{"rc_", "dc_", "gga_", "srd/", "ugni_rdma/"};
    return any_line(text, [&](std::string_view line) {
        return mentions(line, word) && std::ranges::any_of(transports, [&](const char* transport) {
                   return mentions(line, before + std::string(transport));
               });
    });
}

} // namespace

AtomicPolicy choose_atomic_policy(const Settings& settings, std::span<const NicReport> reports) {
    if (settings.atomics == AtomicsChoice::nic && settings.transport == TransportChoice::am) {
        fail("SHMEM_ATOMICS=nic needs the rma route, which SHMEM_TRANSPORT=am rules out. Unset one of them.");
    }
    if (settings.atomics != AtomicsChoice::automatic) {
        return {settings.atomics == AtomicsChoice::nic, "SHMEM_ATOMICS says so"};
    }
    if (settings.transport != TransportChoice::automatic) {
        return {settings.transport == TransportChoice::rma, "it follows SHMEM_TRANSPORT"};
    }
    if (std::ranges::all_of(reports, &NicReport::atomics)) {
        return {true, "every PE has a NIC that offloads atomics"};
    }
    return {false, "not every PE has a NIC that offloads atomics"};
}

bool context_has_rdma_device(std::string_view description) {
    return !mentions(description, " resource ") || any_line(description, [](std::string_view line) {
        return mentions(line, " resource ") &&
               !mentions_any(line, {" self/", " tcp/", " posix/", " sysv/", " cma/"});
    });
}

bool context_has_rdma_nic(std::string_view description) {
    return some_rdma_line_mentions(description, " resource ", ' ');
}

// A NIC's memory domain has the name of its device: "registered on: mlx5_0 cuda_cpy".
bool memory_is_on_rdma_nic(std::string_view memory, std::string_view context) {
    return any_line(memory, [&](std::string_view line) {
        std::istringstream domains{
            std::string(mentions(line, "registered on:") ? line.substr(line.find(':') + 1) : "")};
        return std::any_of(std::istream_iterator<std::string>(domains), {}, [&](const std::string& domain) {
            return some_rdma_line_mentions(context, "/" + domain + ":", ' ');
        });
    });
}

bool endpoint_does_rdma(std::string_view description) {
    return some_rdma_line_mentions(description, " rma_bw#");
}

bool endpoint_has_own_cpu_atomics(std::string_view description) {
    return any_line(description, [](std::string_view line) {
        return mentions(line, ":self/") && mentions(line, " amo#");
    });
}

bool worker_has_nic_atomics(std::string_view description) {
    return some_rdma_line_mentions(description, "atomics:");
}

} // namespace isoshmem
