#include "fabric/sockets/addresses.hpp"

#include "base/error.hpp"
#include "fabric/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>

namespace isoshmem::sockets {
namespace {

constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

// In Mb/s, or less than 1 if the kernel does not say.
long speed_of(const std::string& name) {
    long speed = 0;
    std::ifstream("/sys/class/net/" + name + "/speed") >> speed;
    return std::max(speed, 0L);
}

} // namespace

std::optional<Address> Address::of(const sockaddr* address) {
    Address result;
    if (address != nullptr && address->sa_family == AF_INET) {
        const auto& ipv4 = *reinterpret_cast<const sockaddr_in*>(address);
        std::memcpy(std::ranges::copy(ipv4_prefix, result.bytes.data()).out, &ipv4.sin_addr,
                    sizeof ipv4.sin_addr);
        result.port = ntohs(ipv4.sin_port);
    } else if (address != nullptr && address->sa_family == AF_INET6) {
        const auto& ipv6 = *reinterpret_cast<const sockaddr_in6*>(address);
        std::memcpy(result.bytes.data(), &ipv6.sin6_addr, result.bytes.size());
        result.port = ntohs(ipv6.sin6_port);
    } else {
        return std::nullopt;
    }
    return result;
}

sockaddr_storage Address::for_socket() const {
    sockaddr_storage storage{};
    if (is_ipv4()) {
        sockaddr_in ipv4{AF_INET, htons(port), {}, {}};
        std::memcpy(&ipv4.sin_addr, &bytes[ipv4_prefix.size()], sizeof ipv4.sin_addr);
        std::memcpy(&storage, &ipv4, sizeof ipv4);
    } else {
        const sockaddr_in6 ipv6{AF_INET6, htons(port), 0, std::bit_cast<in6_addr>(bytes), 0};
        std::memcpy(&storage, &ipv6, sizeof ipv6);
    }
    return storage;
}

bool Address::is_ipv4() const {
    return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), bytes.begin());
}

bool Address::is_loopback() const {
    return is_ipv4() ? bytes[ipv4_prefix.size()] == IN_LOOPBACKNET
                     : bytes == std::bit_cast<decltype(bytes)>(in6addr_loopback);
}

bool Address::is_in_subnet_of(const Address& other) const {
    const auto [mine, theirs] = std::ranges::mismatch(bytes, other.bytes);
    return mine == bytes.end() ||
           8 * (mine - bytes.begin()) + std::countl_zero(static_cast<std::uint8_t>(*mine ^ *theirs)) >=
               other.prefix;
}

std::string Address::text() const {
    std::array<char, INET6_ADDRSTRLEN> name{};
    inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[is_ipv4() ? ipv4_prefix.size() : 0], name.data(),
              name.size());
    return is_ipv4() ? fmt::format("{}:{}", name.data(), port) : fmt::format("[{}]:{}", name.data(), port);
}

std::vector<Interface> find_interfaces(const char* names) {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) {
        fail_with_errno("cannot list the network interfaces");
    }
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    std::multimap<std::pair<long, bool>, Interface, std::greater<>> found;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        std::optional<Address> address = Address::of(entry->ifa_addr);
        // A link-local address means nothing without an interface of the dialer's.
        if (!address || (entry->ifa_flags & IFF_RUNNING) == 0 || !fabric::is_named(names, entry->ifa_name) ||
            (address->bytes[0] == 0xfe && (address->bytes[1] & 0xc0) == 0x80)) {
            continue;
        }
        const Address mask = Address::of(entry->ifa_netmask).value_or(Address());
        for (const std::uint8_t byte : mask.bytes) {
            address->prefix = static_cast<std::uint16_t>(address->prefix + std::popcount(byte));
        }
        address->prefix = static_cast<std::uint16_t>(address->prefix + (address->is_ipv4() ? 80 : 0));
        found.emplace(std::pair(speed_of(entry->ifa_name), address->is_ipv4()),
                      Interface{entry->ifa_name, *address});
    }
    std::vector<Interface> interfaces;
    std::ranges::transform(found, std::back_inserter(interfaces),
                           [](const auto& entry) { return entry.second; });
    return interfaces;
}

std::vector<std::size_t> order_of_trying(std::span<const Address> theirs, std::span<const Address> mine,
                                         bool is_same_host) {
    enum class Rank { loopback, same_subnet, routed, wrong_host };
    const auto rank_of = [&](std::size_t index) {
        const Address& address = theirs[index];
        if (!is_same_host &&
            (address.is_loopback() || std::ranges::count(mine, address.bytes, &Address::bytes) != 0)) {
            return Rank::wrong_host;
        }
        const auto shares_subnet = [&](const Address& own) { return address.is_in_subnet_of(own); };
        return address.is_loopback()                      ? Rank::loopback
               : std::ranges::any_of(mine, shares_subnet) ? Rank::same_subnet
                                                          : Rank::routed;
    };
    std::vector<std::size_t> order(theirs.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t index) { return rank_of(index) == Rank::wrong_host; });
    std::ranges::stable_sort(order, {}, rank_of);
    return order;
}

} // namespace isoshmem::sockets
