#include "job/nics.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace isoshmem {
namespace {

using std::filesystem::path;

constexpr const char* rdma_class = "/sys/class/infiniband";
constexpr const char* slingshot_class = "/sys/class/cxi";

std::set<std::string> names_in(const path& folder) {
    std::set<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        names.insert(entry.path().filename());
    }
    return names;
}

std::string first_line_of(const path& file) {
    std::string line;
    std::getline(std::ifstream(file), line);
    return line;
}

std::string target_of(const path& link) {
    std::error_code error;
    return std::filesystem::read_symlink(link, error).filename();
}

std::string ipv4_subnet_of(const std::string& interface) {
    ifaddrs* first = nullptr;
    getifaddrs(&first);
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    const auto bits = [](const sockaddr* one) {
        return reinterpret_cast<const sockaddr_in*>(one)->sin_addr.s_addr;
    };
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_name == interface && entry->ifa_addr != nullptr &&
            entry->ifa_addr->sa_family == AF_INET) {
            return std::to_string(bits(entry->ifa_addr) & bits(entry->ifa_netmask));
        }
    }
    return "";
}

// Separate InfiniBand subnets often keep the default prefix, so their managers are compared too.
std::string subnet_of(const path& port) {
    if (first_line_of(port / "link_layer") == "Ethernet") {
        return ipv4_subnet_of(first_line_of(port / "gid_attrs/ndevs/0"));
    }
    constexpr std::size_t prefix_length = std::string_view("fe80:0000:0000:0000").size();
    return first_line_of(port / "gids/0").substr(0, prefix_length) + first_line_of(port / "sm_lid");
}

} // namespace

NicKinds find_nic_kinds() {
    NicKinds kinds{.slingshot = !names_in(slingshot_class).empty()};
    for (const std::string& name : names_in(rdma_class)) {
        const path device = path(rdma_class) / name;
        if (std::ranges::any_of(names_in(device / "ports"), [&](const std::string& port) {
                return first_line_of(device / "ports" / port / "state").ends_with(": ACTIVE");
            })) {
            const std::string driver = target_of(device / "device/driver");
            kinds.omni_path = kinds.omni_path || driver == "hfi1";
            kinds.efa = kinds.efa || driver == "efa";
            kinds.verbs = true;
        }
    }
    return kinds;
}

std::set<std::string> rdma_devices() {
    std::set<std::string> names = names_in(rdma_class);
    names.merge(names_in(slingshot_class));
    return names;
}

Nic describe_nic(const std::string& name) {
    const std::size_t colon = name.find(':');
    const std::string device = name.substr(0, colon);
    if (names_in(slingshot_class).contains(device)) {
        return {name, target_of(path(slingshot_class) / device / "device"), 0, "Slingshot"};
    }
    const path port = path(rdma_class) / device / "ports" / (device != name ? name.substr(colon + 1) : "1");
    return {name, target_of(path(rdma_class) / device / "device"),
            std::strtod(first_line_of(port / "rate").c_str(), nullptr), subnet_of(port)};
}

std::size_t choose_nic(std::span<const Nic> nics, std::span<const CpuSet> pes) {
    const Nic& first = *std::ranges::max_element(nics, {}, &Nic::rate);
    std::vector<std::size_t> indices;
    std::vector<std::string> bus_ids;
    for (const Nic& nic : nics) {
        if (&nic == &first || (nic.rate == first.rate && nic.subnet == first.subnet && !nic.subnet.empty())) {
            indices.push_back(static_cast<std::size_t>(&nic - nics.data()));
            bus_ids.push_back(nic.bus_id);
        }
    }
    return indices[indices.size() > 1 ? nearest_device(locate_devices(bus_ids), pes) : 0];
}

} // namespace isoshmem
