#include "transport/ucx/capabilities.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

namespace isoshmem {
namespace {

constexpr std::array rdma_transports{"rc_", "dc_", "gga_", "srd/", "ugni_rdma/"};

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
    return any_line(text, [&](std::string_view line) {
        return mentions(line, word) && std::ranges::any_of(rdma_transports, [&](const char* transport) {
                   return mentions(line, before + std::string(transport));
               });
    });
}

} // namespace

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

bool transport_does_rdma(std::string_view name) {
    return std::ranges::any_of(
        rdma_transports, [&](const char* start) { return (std::string(name) + '/').starts_with(start); });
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
