// Which of a peer's addresses are tried, and which network a job starts on.
#include "fabric/choice.hpp"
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

TEST_CASE("A job starts on UCX only where a setting calls for it", "[policy]") {
    const Settings settings;
    CHECK(fabric::choose(settings, nullptr, false).may_move);
    CHECK(fabric::choose(settings, "all", false).may_move);
    CHECK_FALSE(fabric::choose(settings, nullptr, true).may_move);
    CHECK_FALSE(fabric::choose(settings, "eth1", false).may_move);
    CHECK(fabric::choose(settings, "eth1", false).network == NetworkChoice::sockets);
    CHECK(fabric::choose(settings, "mlx5_0:1,eth1", true).network == NetworkChoice::ucx);
}
