// The addresses at which a PE listens, and the order in which another tries them.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isoshmem::sockets {

struct Address {
    std::array<std::uint8_t, 16> bytes{}; ///< of IPv6, or with an IPv4 address mapped into it
    std::uint16_t port = 0;
    std::uint16_t prefix = 0; ///< the bits that name its subnet

    /// Empty for another family.
    static std::optional<Address> of(const sockaddr* address);
    sockaddr_storage for_socket() const;

    bool is_ipv4() const;
    bool is_loopback() const;
    bool is_in_subnet_of(const Address& other) const;
    std::string text() const;
};

struct Interface {
    std::string name;
    Address address;
};

/// One entry for each address of this host that is up, the fastest interfaces first. `names` is as for
/// fabric::is_named.
std::vector<Interface> find_interfaces(const char* names);

/// The indices of a peer's addresses that are worth trying, the likeliest first. An address that this host
/// has too, such as that of a container bridge, leads to the peer only if they are the same host.
std::vector<std::size_t> order_of_trying(std::span<const Address> theirs, std::span<const Address> mine,
                                         bool is_same_host);

} // namespace isoshmem::sockets
