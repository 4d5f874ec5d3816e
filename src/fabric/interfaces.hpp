// The network interfaces that a job's TCP traffic may use. Pure functions.
#pragma once

#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace isoshmem::fabric {

/// `names` is null for all, or a list as UCX_NET_DEVICES has it.
inline bool is_named(const char* names, std::string_view name) {
    const std::string_view list = names != nullptr ? names : "all";
    const bool excludes = list.starts_with('^');
    return list == "all" || mentions(fmt::format(",{},", list.substr(excludes ? 1 : 0)),
                                     fmt::format(",{},", name)) != excludes;
}

/// Such a list. `devices` is UCX_NET_DEVICES, or null; one that names only RDMA ports, each as DEVICE:NUMBER,
/// leaves the interfaces open.
inline const char* interfaces_for(const char* devices, bool loopback_only) {
    const std::string_view list = devices != nullptr ? devices : ":";
    const bool names_interfaces = std::ranges::count(list, ':') <= std::ranges::count(list, ',');
    return names_interfaces ? devices : loopback_only ? "lo" : nullptr;
}

} // namespace isoshmem::fabric
