// The route that each operation takes, and the protocol of a put on the network.
#include "harness/catch.hpp"
#include "routes/link/put_protocol.hpp"

using namespace isoshmem;

namespace {

using Op = OperationKind;

constexpr RoutePolicy by_default{};
constexpr RoutePolicy nic_atomics{.atomics_by_nic = true};
constexpr RoutePolicy only_am{.transport = TransportChoice::am};
constexpr RoutePolicy only_rma{.transport = TransportChoice::rma};

Route route_of(const RoutePolicy& policy, Op operation, PeerKind peer, std::size_t block_size = 8) {
    const Path path = select_route(policy, {.operation = operation, .peer = peer, .block_size = block_size});
    CHECK_FALSE(path.staged);
    return path.route;
}

} // namespace

TEST_CASE("Mapped memory takes loads and stores, except for atomics under the nic policy", "[policy]") {
    for (const Op operation : {Op::put, Op::get, Op::strided, Op::atomic, Op::put_with_nic_signal}) {
        const RouteQuery query{operation, PeerKind::local, true};
        CHECK(select_route(by_default, query) == Path{Route::direct});
        CHECK(select_route(nic_atomics, query) == Path{operation == Op::atomic ? Route::rma : Route::direct});
    }
    CHECK(select_route(nic_atomics, {Op::atomic, PeerKind::local, true, false}) == Path{Route::direct});
}

TEST_CASE("Over TCP, long puts take the rma route where the fabric receives them in place", "[policy]") {
    constexpr RoutePolicy in_place{.tcp_puts_in_place = true};
    CHECK(route_of(in_place, Op::put, PeerKind::remote, 128 * kib) == Route::rma);
    CHECK(route_of(in_place, Op::put, PeerKind::remote, 128 * kib - 1) == Route::am);
    for (const Op operation : {Op::get, Op::strided, Op::put_with_cpu_signal}) {
        CHECK(route_of(in_place, operation, PeerKind::remote, mib) == Route::am);
    }
    CHECK(route_of(by_default, Op::put, PeerKind::remote, mib) == Route::am);
    CHECK(route_of({.transport = TransportChoice::am, .tcp_puts_in_place = true}, Op::put, PeerKind::remote,
                   mib) == Route::am);
}

TEST_CASE("Within a node, the mailbox takes what the kernel cannot copy", "[policy]") {
    CHECK(route_of(by_default, Op::put, PeerKind::local) == Route::cma);
    CHECK(route_of(only_rma, Op::strided, PeerKind::local) == Route::cma);
    CHECK(route_of(by_default, Op::atomic, PeerKind::local) == Route::mailbox);
    CHECK(route_of(by_default, Op::get, PeerKind::local_without_cma) == Route::mailbox);

    const auto while_polled = [](Op operation, std::size_t size) {
        return select_route(by_default, {.operation = operation,
                                         .peer = PeerKind::local,
                                         .block_size = size,
                                         .mailbox_is_polled = true})
            .route;
    };
    CHECK(while_polled(Op::put, 256) == Route::mailbox);
    CHECK(while_polled(Op::get, 8) == Route::mailbox);
    CHECK(while_polled(Op::put, 257) == Route::cma);

    CHECK(route_of({.longest_torn_word = 8}, Op::put, PeerKind::local, 8) == Route::mailbox);
    constexpr RoutePolicy tears{.longest_torn_word = 4};
    CHECK(route_of(tears, Op::put, PeerKind::local, 4) == Route::mailbox);
    CHECK(route_of(tears, Op::put_with_cpu_signal, PeerKind::local, 2) == Route::mailbox);
    CHECK(route_of(tears, Op::put, PeerKind::local, 8) == Route::cma);
    CHECK(route_of(tears, Op::get, PeerKind::local, 4) == Route::cma);
}

TEST_CASE("Between nodes, the route depends on the link, the settings and the operation", "[policy]") {
    constexpr PeerKind tcp = PeerKind::remote;
    constexpr PeerKind rdma = PeerKind::remote_with_rdma;
    CHECK(route_of(by_default, Op::put, rdma) == Route::rma);
    CHECK(route_of(by_default, Op::get, tcp) == Route::am);
    CHECK(route_of(only_am, Op::put, rdma) == Route::am);
    CHECK(route_of(only_rma, Op::put, tcp) == Route::rma);

    CHECK(route_of(by_default, Op::strided, rdma, 511) == Route::am);
    CHECK(route_of(by_default, Op::strided, rdma, 512) == Route::rma);
    CHECK(route_of(only_rma, Op::strided, tcp) == Route::rma);

    CHECK(route_of(only_rma, Op::atomic, rdma) == Route::am);
    CHECK(route_of(nic_atomics, Op::atomic, tcp) == Route::rma);
    CHECK(route_of(by_default, Op::put_with_cpu_signal, rdma) == Route::am);
    CHECK(route_of(nic_atomics, Op::put_with_nic_signal, tcp) == Route::rma);
}

TEST_CASE("In a batching session, short puts share messages on an RDMA network too", "[policy]") {
    const auto route = [](Op operation, std::size_t size) {
        return select_route(nic_atomics, {.operation = operation,
                                          .peer = PeerKind::remote_with_rdma,
                                          .block_size = size,
                                          .batching = true})
            .route;
    };
    CHECK(route(Op::put, 256) == Route::am);
    CHECK(route(Op::put, 257) == Route::rma);
    CHECK(route(Op::get, 8) == Route::rma);
    CHECK(route(Op::atomic, 8) == Route::rma);
}

TEST_CASE("Device memory is copied by the GPU, sent by GPUDirect, or staged", "[policy]") {
    const auto path = [](PeerKind peer, bool mapped, bool on_device, MemoryKind local,
                         std::size_t size = 4096) {
        return select_route(by_default, {Op::put, peer, mapped, true, on_device, local, size});
    };
    constexpr PeerKind rdma = PeerKind::remote_with_rdma;
    CHECK(path(PeerKind::local, true, true, MemoryKind::host) == Path{Route::cuda_copy});
    CHECK(path(PeerKind::local, true, false, MemoryKind::device) == Path{Route::cuda_copy});
    CHECK(path(PeerKind::local, false, true, MemoryKind::host) == Path{Route::mailbox, true});
    CHECK(path(PeerKind::local, false, false, MemoryKind::device) == Path{Route::cma, true});
    CHECK(path(PeerKind::remote, false, true, MemoryKind::host) == Path{Route::am, true});
    CHECK(path(rdma, false, true, MemoryKind::host) == Path{Route::rma});
    CHECK(path(rdma, false, true, MemoryKind::registered_device) == Path{Route::rma});
    CHECK(path(rdma, false, true, MemoryKind::device) == Path{Route::rma, true});
    for (const std::size_t size : {std::size_t{256}, longest_network_piece + 1}) {
        CHECK(path(rdma, false, true, MemoryKind::registered_device, size) == Path{Route::rma, true});
    }
}

TEST_CASE("No operation is given to a route that cannot reach its memory", "[policy]") {
    for (unsigned bits = 0; bits < 3 * 6 * 4 * 4 * 16; ++bits) {
        auto next = [rest = bits](unsigned count) mutable {
            return std::exchange(rest, rest / count) % count;
        };
        const RoutePolicy policy{TransportChoice(next(3)), next(2) != 0};
        const RouteQuery query{Op(next(6)),  PeerKind(1 + next(4)), next(2) != 0, next(2) != 0,
                               next(2) != 0, MemoryKind(next(4)),   4096};
        const auto [route, staged] = select_route(policy, query);
        const bool is_local = query.peer <= PeerKind::local_without_cma;
        CAPTURE(bits);
        REQUIRE((query.mapped || (route != Route::direct && route != Route::cuda_copy)));
        REQUIRE((is_local || (route != Route::cma && route != Route::mailbox)));
        REQUIRE((query.has_keys || route != Route::rma));
        REQUIRE((!query.on_device || (route != Route::direct && route != Route::cma)));
        if (query.operation == Op::atomic) {
            REQUIRE((route == Route::rma) == (policy.atomics_by_nic && query.has_keys));
        } else if (query.local == MemoryKind::device) {
            REQUIRE((staged || route == Route::cuda_copy));
        }
    }
}

TEST_CASE("A put's protocol follows its size, within what batches and packets hold", "[policy]") {
    Settings settings;
    settings.am_batch_size = 32 * kib;
    settings.inline_limit = 20 * kib;
    settings.packet_limit = mib;
    PacketPool packets(settings.packet_size, 0);
    const auto choose = [&](Route route, std::size_t size, MemoryKind memory = MemoryKind::host) {
        return PutProtocols(route, settings, packets, nullptr).choose({0, {}, nullptr, size, memory});
    };
    CHECK(choose(Route::rma, 20 * kib) == Protocol::in_line);
    CHECK(choose(Route::rma, 20 * kib + 1) == Protocol::packet);
    CHECK(choose(Route::am, settings.am_batch_size / 2) == Protocol::in_line);
    CHECK(choose(Route::am, settings.am_batch_size / 2 + 1) == Protocol::packet);
    CHECK(choose(Route::rma, settings.packet_size) == Protocol::packet);
    CHECK(choose(Route::rma, settings.packet_size + 1) == Protocol::zero_copy);
    CHECK(choose(Route::rma, 8, MemoryKind::packet) == Protocol::packet);
    CHECK(choose(Route::rma, 8, MemoryKind::registered_device) == Protocol::zero_copy);
}
