// What fabric/fabric.hpp promises, on every fabric.
#include "harness/catch.hpp"
#include "unit/fabrics.hpp"

#include <poll.h>

using namespace isoshmem;
using namespace isoshmem::test;

namespace {

std::vector<std::byte> pattern(std::size_t size, unsigned key) {
    std::vector<std::byte> bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>((key = key * 69069 + 1) >> 24); });
    return bytes;
}

} // namespace

TEST_CASE("Every fabric carries messages", "[fabrics]") {
    const auto [name, start] = GENERATE(from_range(every_fabric));
    CAPTURE(name);
    FabricPair pair(start);
    fabric::Worker& sender = *pair.one.worker;
    fabric::Worker& receiver = *pair.other.worker;
    const auto fetch = [&](FabricEnd& end, FabricEnd::Received& message) {
        Completion arrived;
        if (message.payload != nullptr) {
            end.worker->receive(message.payload, message.data, 0, arrived);
        }
        pair.poll_until([&] { return arrived.done(); });
        return message.data;
    };

    SECTION("a request and its reply arrive whole, at any size") {
        for (const bool in_place : {false, true}) {
            for (const std::size_t size :
                 {0UL, 8UL, 2000UL, 3 * kib, 60 * kib, 256 * kib, in_place ? 9 * mib : 1}) {
                CAPTURE(in_place, size);
                const auto header = pattern(size % fabric::Message::longest_header + 1, 1);
                const auto data = pattern(size, 2);
                Completion sent;
                sender.send(pair.endpoint.peer, {std::vector(header), data, &sent, in_place, true});
                pair.poll_until([&] { return !pair.other.received.empty(); });
                FabricEnd::Received& request = pair.other.received.front();
                CHECK(request.header == header);
                CHECK((in_place || request.payload == nullptr));
                CHECK((fetch(pair.other, request) == data));
                receiver.send({request.reply_to, 0}, {header, data, &sent, in_place});
                pair.poll_until([&] { return !pair.one.received.empty(); });
                CHECK((fetch(pair.one, pair.one.received.front()) == data));
                pair.poll_until([&] { return sent.done(); });
                pair.one.received.clear();
                pair.other.received.clear();
            }
        }
    }
    SECTION("a payload that nobody has asked for holds up nothing, and each message comes once") {
        const auto data = pattern(20 * mib, 3);
        sender.send(pair.endpoint.peer, {pattern(8, 0), data, nullptr, true});
        for (unsigned index = 1; index <= 1000; ++index) {
            sender.send(pair.endpoint.peer, {pattern(8, index)});
        }
        pair.poll_until([&] { return pair.other.received.size() == 1001; });
        for (unsigned index = 0; index <= 1000; ++index) {
            REQUIRE(std::ranges::count(pair.other.received, pattern(8, index),
                                       &FabricEnd::Received::header) == 1);
        }
        const auto first =
            std::ranges::find(pair.other.received, pattern(8, 0), &FabricEnd::Received::header);
        CHECK((fetch(pair.other, *first) == data));
    }
    SECTION("an armed worker's descriptor tells of a message") {
        while (receiver.poll()) {
        }
        for (std::size_t round = 1; round <= 20 && pair.other.fabric->capabilities.has_events; ++round) {
            sender.send(pair.endpoint.peer, {pattern(8, 0)});
            while (pair.other.received.size() != round) {
                pollfd event{receiver.arm(), POLLIN, 0};
                do {
                    sender.poll();
                } while (event.fd >= 0 && poll(&event, 1, 1) == 0);
                while (receiver.poll()) {
                }
            }
        }
        CHECK(pair.other.received.size() == (pair.other.fabric->capabilities.has_events ? 20 : 0));
    }
}

TEST_CASE("On every fabric with a registry, a flush makes one-sided operations visible", "[fabrics]") {
    const auto [name, start] = GENERATE(from_range(every_fabric));
    CAPTURE(name);
    std::vector<std::byte> memory(2 * mib);
    FabricPair pair(start);
    Registry* const registry = pair.other.fabric->registry();
    REQUIRE((registry != nullptr) == (pair.endpoint.rma != nullptr));
    if (registry == nullptr) {
        return;
    }
    fabric::RmaEndpoint& rma = *pair.endpoint.rma;
    const Registry::Registration registration = registry->add(memory);
    const fabric::Remote base{reinterpret_cast<std::uint64_t>(memory.data()),
                              rma.unpack(registration.packed_key.data(), false)};
    const auto complete = [&](const auto& post) {
        Completion done;
        pair.poll_until([&] { return post() != fabric::Post::retry; });
        pair.poll_until([&] { return rma.flush(done) != fabric::Post::retry; });
        pair.poll_until([&] { return done.done(); });
    };
    for (const std::size_t size : {8UL, 300UL, 2 * mib}) {
        const auto data = pattern(size, 4);
        std::vector<std::byte> copy(size);
        complete([&] { return rma.put(data.data(), size, base, nullptr); });
        CHECK(std::equal(data.begin(), data.end(), memory.begin()));
        complete([&] { return rma.get(copy.data(), size, base, nullptr); });
        CHECK((copy == data));
    }
    CHECK_FALSE(rma.offloads_atomics());
    for (const std::uint8_t width : {std::uint8_t{4}, std::uint8_t{8}}) {
        std::ranges::fill(memory, std::byte{});
        std::uint64_t model = 0;
        for (int kind = 0; !needs_compare_swap_loop(AtomicKind(kind)); ++kind) {
            const AtomicOp op{AtomicKind(kind), width, kind == 0 ? 0 : 0x1234U * unsigned(kind), model};
            std::uint64_t old = 0;
            std::uint64_t expected = 0;
            complete([&] { return rma.atomic(op, &old, base, nullptr); });
            apply_atomic(op, reinterpret_cast<std::byte*>(&model), &expected);
            CAPTURE(width, kind);
            CHECK(old == expected);
            CHECK(std::memcmp(memory.data(), &model, sizeof model) == 0);
        }
    }
    rma.release(base.key);
    registry->withdraw(registration);
}
