// What routes/sender.hpp promises, on every sender that a route table has.
#include "fabric/ucx/start.hpp"
#include "harness/catch.hpp"
#include "unit/lone_pe.hpp"

#include <numeric>

using namespace isoshmem;
using isoshmem::test::LonePe;

TEST_CASE("Every sender keeps the contract", "[senders]") {
    const auto route = static_cast<Route>(GENERATE(range(std::size_t{0}, route_count)));
    CAPTURE(route);
    LonePe pe(fabric::start_ucx, true);
    pe.transport.progress.agent().stop(); // so that a sender which waited for another thread would hang
    RouteTable& table = pe.routes.take_table();
    Sender& sender = table.sender(route);
    const auto quiet = [&] { pe.routes.flush_all().await(pe.transport.progress); };

    SECTION("a quiet covers puts, gets and atomics of any size") {
        for (const std::size_t count : {1U, 100U, 5000U, 200'000U}) {
            std::vector<std::uint64_t> sent(count);
            std::iota(sent.begin(), sent.end(), count);
            std::vector<std::uint64_t> got(count);
            sender.put({0, LonePe::place_of(1), reinterpret_cast<std::byte*>(sent.data()), count * 8});
            sender.atomic({0, LonePe::place_of(0), {AtomicKind::swap, 8, count}});
            quiet();
            REQUIRE(std::equal(sent.begin(), sent.end(), &pe.word(1)));
            std::uint64_t old = 0;
            sender.get({0, LonePe::place_of(1), reinterpret_cast<std::byte*>(got.data()), count * 8});
            sender.atomic({0, LonePe::place_of(0), {AtomicKind::add, 8, 1}, &old});
            quiet();
            REQUIRE(got == sent);
            REQUIRE(old == count);
            REQUIRE_FALSE(sender.holds_sources());
        }
    }
    SECTION("strides are kept, and a Completion tells of the local buffer") {
        std::array<std::uint64_t, 3> values{4, 5, 6};
        Completion done;
        const auto await = [&] {
            pe.transport.progress.wait_until([&] { return done.done(); }, Awaited::transfer);
        };
        const StridedTransfer transfer{
            0,    {LonePe::place_of(0), 16}, {reinterpret_cast<std::byte*>(values.data()), 8}, {8, 3}, {},
            &done};
        sender.put_strided(transfer);
        await();
        values = {};
        quiet();
        CHECK(std::array{pe.word(2), pe.word(3), pe.word(4)} == std::array<std::uint64_t, 3>{5, 0, 6});
        sender.get_strided(transfer);
        await();
        CHECK(values == std::array<std::uint64_t, 3>{4, 5, 6});
    }
    SECTION("taking and testing a ticket waits for nothing") {
        std::uint64_t value = 7;
        sender.put(LonePe::transfer_of(value, 0));
        const Ticket ticket = sender.mark(0);
        CHECK((!sender.reached(ticket) || pe.word(0) == 7));
        CHECK((route != Route::mailbox || pe.word(0) == 0)); // nobody has served it
        await(pe.transport.progress, sender, ticket);
        CHECK(pe.word(0) == 7);
        quiet();
        quiet();
        CHECK_FALSE(sender.is_incomplete());
    }
    SECTION("a fence orders it before the network routes") {
        for (const Route next : {Route::am, Route::rma}) {
            std::uint64_t first = 1;
            std::uint64_t second = 2;
            sender.put(LonePe::transfer_of(first, 0));
            await(pe.transport.progress, sender, sender.is_incomplete() ? sender.fence() : 0);
            table.sender(next).put(LonePe::transfer_of(second, 0));
            quiet();
            CHECK(pe.word(0) == second);
        }
    }
}
