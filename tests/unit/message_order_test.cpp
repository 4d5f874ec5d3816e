// What the am route and the tagged messages make of a fabric that delivers in any order.
#include "harness/catch.hpp"
#include "unit/lone_pe.hpp"

#include <numeric>

using namespace isoshmem;
using isoshmem::test::ManualPe;

TEST_CASE("Requests are executed in the order in which they were sent, however they arrive", "[messages]") {
    std::array<std::size_t, 4> order{0, 1, 2, 3};
    do {
        ManualPe pe;
        // Each swap finds the value of the one before it.
        std::array<std::uint64_t, 4> found{};
        for (std::uint64_t i = 0; i < found.size(); ++i) {
            pe.channel.am.atomic(
                {0, ManualPe::place_of(0), {AtomicKind::swap, 8, i + 1}, &found.at(i), true});
        }
        const Ticket ticket = pe.channel.am.mark(every_pe);
        REQUIRE(pe.wire.sent.size() == 4);
        for (const std::size_t index : order) {
            pe.wire.deliver(index);
            pe.worker.poll();
        }
        CHECK(pe.word(0) == 4);
        for (const std::size_t index : order) {
            CHECK_FALSE(pe.channel.am.reached(ticket));
            pe.wire.deliver(4 + index);
        }
        CHECK(pe.channel.am.reached(ticket));
        CHECK(found == std::array<std::uint64_t, 4>{0, 1, 2, 3});
    } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_METHOD(ManualPe, "The payloads of long puts land together, unless a fence is between",
                 "[messages]") {
    std::vector<std::uint64_t> data(8192, 7);
    const auto put_at = [&](std::size_t index) {
        channel.am.put({0, place_of(index), reinterpret_cast<std::byte*>(data.data()), data.size() * 8});
    };
    put_at(0);
    put_at(8192);
    channel.am.fence();
    put_at(0);
    channel.am.atomic({0, place_of(20'000), {AtomicKind::add, 8, 1}, nullptr, true});
    for (const std::size_t index : {3U, 0U, 1U, 2U}) {
        wire.deliver(index);
    }
    CHECK(wire.sent[1].received != nullptr);
    wire.deliver_payload(1);
    worker.poll();
    CHECK(wire.sent[2].received == nullptr);
    wire.deliver_payload(0);
    worker.poll();
    CHECK(word(20'000) == 0);
    wire.deliver_payload(2);
    worker.poll();
    CHECK(word(20'000) == 1);
    CHECK(word(16'383) == 7);
}

TEST_CASE_METHOD(ManualPe, "Short puts share a batch, which leaves at the worker's deadline", "[messages]") {
    for (std::uint64_t value = 1; value <= 100; ++value) {
        channel.am.put(transfer_of(value, value));
    }
    const Clock::time_point deadline = worker.deadline();
    CHECK(deadline <= Clock::now() + tick);
    worker.serve(deadline - tick / 2, false);
    CHECK(wire.sent.empty());
    worker.serve(deadline, false);
    REQUIRE(wire.sent.size() == 1);
    wire.deliver(0);
    CHECK(word(100) == 100);
}

TEST_CASE("Tagged messages of one topic keep their order, and hold up no other topic", "[messages]") {
    std::array<std::size_t, 3> order{0, 1, 2};
    const bool posts_first = GENERATE(false, true);
    do {
        ManualPe pe;
        TagMatcher& tagged = pe.routes.network->tagged();
        std::array<TaggedMessage, 6> messages;
        const std::array sent{std::byte{1}, std::byte{2}, std::byte{3}};
        std::array<std::byte, 3> received{};
        for (std::size_t i = 0; i < 3; ++i) {
            tagged.send(messages.at(i), i == 0 ? 9 : 5, 0, {&sent.at(i), 1});
            pe.wire.sent[i].in_place = false;
        }
        const auto post = [&] {
            tagged.receive(messages[4], 5, 0, {&received[1], 1});
            tagged.receive(messages[5], 5, 0, {&received[2], 1});
        };
        posts_first ? post() : void();
        std::ranges::for_each(order, [&](std::size_t index) { pe.wire.deliver(index); });
        posts_first ? void() : post();
        CHECK(messages[5].done());
        tagged.receive(messages[3], 9, 0, {received.data(), 1});
        CHECK(received == sent);
    } while (std::ranges::next_permutation(order).found);
}
