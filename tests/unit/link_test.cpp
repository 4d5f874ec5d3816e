// A link and the two senders on it. The channel is connected to its own process, and there is no agent.
#include "harness/catch.hpp"
#include "transport/am/sender.hpp"
#include "transport/rma/sender.hpp"
#include "transport/transport.hpp"

using namespace isoshmem;

namespace {

struct Loopback {
    Loopback() {
        memory.map_own(layout, mib, 0, 0);
        transport.network->open();
    }

    std::uint64_t& word(std::size_t index) const {
        return reinterpret_cast<std::uint64_t*>(memory.segments().local(Segment::heap).data())[index];
    }

    static Transfer put_of(std::uint64_t& value, std::size_t index) {
        return {0, {Segment::heap, index * sizeof value}, reinterpret_cast<std::byte*>(&value), sizeof value};
    }

    void flush() {
        Completion done;
        channel.flush(done);
        transport.progress.wait_until([&] { return done.done(); }, Awaited::transfer, &channel);
    }

    Layout layout{0, std::array<std::uint64_t, 1>{}};
    NodeMemory memory{mib, mib};
    Transport transport{Settings{}, layout, memory};
    Channel& channel = Network::start(transport, Launcher::instance(), true).channels().service();
};

} // namespace

TEST_CASE("A fence holds back only what could overtake", "[policy]") {
    FenceOrder order;
    CHECK(order.admits(Route::rma, 0, false, false)); // no fence yet
    CHECK(order.admits(Route::am, 1, false, true));   // the am route keeps its own order
    CHECK_FALSE(order.has_passed(1));
    CHECK_FALSE(order.admits(Route::rma, 1, false, true));
    CHECK_FALSE(order.admits(Route::am, 1, false, true)); // or the link might never drain
    CHECK(order.admits(Route::rma, 1, true, true));
    CHECK(order.admits(Route::am, 1, false, false));
    CHECK_FALSE(order.admits(Route::am, 2, true, false));
    CHECK_FALSE(order.admits(Route::rma, 2, true, false));
}

TEST_CASE_METHOD(Loopback, "Short puts share a batch, which the agent's tick sends", "[ucx]") {
    CHECK(channel.links().find(0) == nullptr);
    for (std::uint64_t value = 1; value <= 100; ++value) {
        channel.am().put(put_of(value, value));
    }
    CHECK(word(100) == 0);
    CHECK(channel.needs_agent());
    CHECK_FALSE(channel.is_settled());

    channel.worker().request(Worker::tick);
    CHECK(channel.counts().am_messages == 1);
    transport.progress.wait_until([&] { return word(100) == 100; }, Awaited::transfer, &channel);
    CHECK(channel.counts().am_operations == 100);
    flush();
    CHECK(channel.links().link_to(0).am.is_complete());
    CHECK(channel.is_settled());
}

TEST_CASE_METHOD(Loopback, "After a fence, a put by rma waits for the batch before it", "[ucx]") {
    std::uint64_t first = 1;
    std::uint64_t second = 2;
    channel.am().put(put_of(first, 0));
    channel.am().put(put_of(first, 1));
    channel.am().fence();
    channel.rma().put(put_of(second, 0));
    CHECK(word(1) == first);
    flush();
    CHECK(word(0) == second);
    CHECK(channel.counts().rma_operations == 1);
}

TEST_CASE_METHOD(Loopback, "A put is not copied if nobody waits for its buffer and the NIC knows it",
                 "[ucx]") {
    const PutProtocols protocols(Route::rma, transport.settings, transport.packets,
                                 transport.network->registry());
    std::array<std::byte, kib> unregistered{};
    Completion done;
    auto* const registered = reinterpret_cast<std::byte*>(&word(0));
    CHECK(protocols.choose({0, {}, registered, kib}) == Protocol::zero_copy);
    CHECK(protocols.choose({0, {}, registered, kib, MemoryKind::host, &done}) == Protocol::packet);
    CHECK(protocols.choose({0, {}, unregistered.data(), kib}) == Protocol::packet);
}
