#include "fabric/ucx/capabilities.hpp"

#include "base/bytes.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <set>
#include <sstream>

namespace isoshmem {
namespace {

bool starts_with_any(std::string_view resource, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes,
                               [&](std::string_view prefix) { return resource.starts_with(prefix); });
}

std::vector<std::string> words_of_lines_with(std::string_view text, std::string_view word) {
    std::vector<std::string> words;
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
        std::istringstream stream(mentions(line, word) ? line : "");
        for (std::string next; stream >> next;) {
            words.push_back(next);
        }
    }
    return words;
}

} // namespace

// A context prints "rc_mlx5/mlx5_0:1", a worker "3:rc_mlx5/mlx5_0:1," and an endpoint "3:rc_mlx5/mlx5_0:1.0",
// with the number of the path. The endpoint's other words with a slash start with "md[" or have braces.
Resources resources_in(std::string_view description, std::string_view word) {
    Resources resources;
    for (std::string name : words_of_lines_with(description, word)) {
        if (mentions(name, "/") && !mentions_any(name, {"[", "{"})) {
            const bool is_numbered = name.find(':') < name.find('/');
            name.erase(0, is_numbered ? name.find(':') + 1 : 0);
            resources.push_back(name.substr(0, !is_numbered         ? name.size()
                                               : word == "atomics:" ? name.find(',')
                                                                    : name.rfind('.')));
        }
    }
    return resources;
}

Resources with_rdma(Resources resources) {
    std::erase_if(resources, [](const std::string& resource) {
        return !starts_with_any(resource, {"rc_", "dc_", "gga_", "srd/", "ugni_rdma/"});
    });
    return resources;
}

bool has_one_ordered_lane(const Resources& lanes) {
    const Resources rdma = with_rdma(lanes);
    return rdma.size() == 1 && starts_with_any(rdma.front(), {"rc_", "dc_"});
}

bool fence_holds_puts(const Resources& lanes, UcxVersion version) {
    return version >= UcxVersion{1, 22} && std::ranges::all_of(with_rdma(lanes), [](const std::string& lane) {
               return mentions(lane, "_mlx5/");
           });
}

std::string device_of(const std::string& resource) {
    return resource.substr(resource.find('/') + 1);
}

std::set<std::string> usable_ports(const Resources& resources, UcxVersion version) {
    std::set<std::string> ports;
    for (const std::string& resource : with_rdma(resources)) {
        // Before 1.20, EFA's transport cannot flush (srd_iface.c).
        if (!resource.starts_with("srd/") || version >= UcxVersion{1, 20}) {
            ports.insert(device_of(resource));
        }
    }
    return ports;
}

bool rdma_lacks_events(const Resources& resources) {
    const Resources rdma = with_rdma(resources);
    return !rdma.empty() &&
           std::ranges::all_of(rdma, [](const std::string& name) { return name.starts_with("srd/"); });
}

bool has_hardware_transport(const Resources& resources) {
    return resources.empty() || std::ranges::any_of(resources, [](const std::string& resource) {
               return !starts_with_any(resource, {"self/", "tcp/", "posix/", "sysv/", "cma/"});
           });
}

// Not by the devices' names, which depend on the slot and on the host's naming rules.
std::uint64_t atomics_signature(const Resources& resources) {
    std::set<std::string> transports;
    for (const std::string& resource : with_rdma(resources)) {
        transports.insert(resource.substr(0, resource.find('/')));
    }
    std::uint64_t signature = 0;
    for (const std::string& transport : transports) {
        signature = mix_hash(signature, transport);
    }
    return signature;
}

// A NIC's memory domain has the name of its device: "registered on: mlx5_0 cuda_cpy".
bool memory_is_on_rdma_nic(std::string_view memory, const Resources& resources) {
    return std::ranges::any_of(words_of_lines_with(memory, "registered on:"), [&](const std::string& domain) {
        return std::ranges::any_of(with_rdma(resources), [&](const std::string& name) {
            return mentions(name, "/" + domain + ":");
        });
    });
}

} // namespace isoshmem
