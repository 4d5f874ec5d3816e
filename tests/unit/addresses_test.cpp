// Which of a peer's addresses are tried.
#include "fabric/interfaces.hpp"
#include "fabric/sockets/addresses.hpp"
#include "harness/catch.hpp"

#include <arpa/inet.h>

using namespace isoshmem;

namespace {

sockets::Address address_of(const std::string& text, int prefix) {
    const bool is_ipv4 = text.find(':') == std::string::npos;
    sockets::Address address{.prefix = static_cast<std::uint16_t>(prefix + (is_ipv4 ? 96 : 0))};
    REQUIRE(inet_pton(AF_INET6, ((is_ipv4 ? "::ffff:" : "") + text).c_str(), address.bytes.data()) == 1);
    return address;
}

} // namespace

TEST_CASE("A peer is tried on a shared subnet first, and never at an address of this host", "[policy]") {
    const std::vector mine{address_of("127.0.0.1", 8), address_of("172.17.0.1", 16),
                           address_of("10.1.2.3", 23), address_of("2001:db8::1", 64)};
    const std::vector theirs{address_of("172.17.0.1", 16), address_of("10.1.4.1", 23), address_of("::1", 128),
                             address_of("2001:db8::2", 64), address_of("10.1.3.9", 23)};
    CHECK(sockets::order_of_trying(theirs, mine, false) == std::vector<std::size_t>{3, 4, 1});
    CHECK(sockets::order_of_trying(theirs, mine, true) == std::vector<std::size_t>{2, 0, 3, 4, 1});
}

TEST_CASE("UCX_NET_DEVICES confines TCP only if it names an interface", "[policy]") {
    const auto allows = [](const char* devices, bool loopback_only, const char* name) {
        return fabric::is_named(fabric::interfaces_for(devices, loopback_only), name);
    };
    CHECK(allows(nullptr, false, "eth0"));
    CHECK(allows("mlx5_0:1,mlx5_1:1", false, "eth0"));
    CHECK(allows("mlx5_0:1,eth1", false, "eth1"));
    CHECK_FALSE(allows("mlx5_0:1,eth1", false, "eth0"));
    CHECK_FALSE(allows("eth10", false, "eth1"));
    CHECK_FALSE(allows("^eth0", false, "eth0"));
    CHECK_FALSE(allows("mlx5_0:1", true, "eth0"));
    CHECK(allows("mlx5_0:1", true, "lo"));
}
