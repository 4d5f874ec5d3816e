// Packets, the protocols of puts, and registration. The job has small limits; see CMakeLists.txt.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <sys/mman.h>

#include <set>
#include <thread>

using namespace isoshmem::test;

namespace {

constexpr std::size_t inline_limit = 100;
constexpr std::size_t packet_limit = 3000;
constexpr std::size_t packet_size = 4096;
constexpr std::size_t packet_count = 8;

using Counts = std::array<std::uint64_t, 3>;

Counts puts_by_protocol(shmem_ctx_t ctx) {
    shmem_ctx_quiet(ctx);
    return {shmemx_ctx_counter(ctx, SHMEMX_COUNTER_INLINE_PUTS),
            shmemx_ctx_counter(ctx, SHMEMX_COUNTER_PACKET_PUTS),
            shmemx_ctx_counter(ctx, SHMEMX_COUNTER_ZERO_COPY_PUTS)};
}

// Puts within a node have no protocol.
Counts if_remote(Counts counts) {
    return layout().node_of(next_pe()) != layout().node_of(shmem_my_pe()) ? counts : Counts{};
}

std::byte* borrow() {
    void* packet = nullptr;
    while (shmemx_packet_borrow(&packet) == SHMEMX_RETRY) {
    }
    return static_cast<std::byte*>(packet);
}

std::set<void*> borrow_all() {
    std::set<void*> packets;
    for (std::size_t i = 0; i < packet_count; ++i) {
        packets.insert(borrow());
    }
    return packets;
}

std::size_t registrations_made() {
    shmemx_registrations_t counts{};
    shmemx_registrations(&counts);
    return counts.made;
}

} // namespace

TEST_CASE("A put's size chooses its protocol, and its source is free on return in each", "[packets]") {
    const std::array<std::pair<std::size_t, Counts>, 4> cases{{{inline_limit, {2, 0, 0}},
                                                               {inline_limit + 1, {0, 2, 0}},
                                                               {packet_limit, {0, 2, 0}},
                                                               {packet_limit + 1, {0, 0, 2}}}};
    for (const auto& [size, counts] : cases) {
        const Context ctx;
        const Symmetric<std::byte> dest(2 * size);
        const Symmetric<std::uint64_t> signal;
        std::vector<std::byte> source(size);
        fill(source, 1);
        shmem_ctx_putmem(ctx, dest, source.data(), size, next_pe());
        fill(source, 2);
        shmem_ctx_fence(ctx);
        shmem_ctx_putmem_signal(ctx, dest + size, source.data(), size, signal, 1, SHMEM_SIGNAL_SET,
                                next_pe());
        fill(source, 3);
        shmem_signal_wait_until(signal, SHMEM_CMP_EQ, 1);
        REQUIRE(holds(dest.bytes().first(size), 1));
        REQUIRE(holds(dest.bytes().last(size), 2));
        REQUIRE(puts_by_protocol(ctx) == if_remote(counts));
    }
}

TEST_CASE("An empty pool says retry and does not grow, and ordinary puts go on without it", "[packets]") {
    REQUIRE(shmemx_packet_size() == packet_size);
    const std::set<void*> packets = borrow_all();
    REQUIRE(packets.size() == packet_count);
    void* none = *packets.begin();
    REQUIRE(shmemx_packet_borrow(&none) == SHMEMX_RETRY);
    REQUIRE(none == nullptr);

    const Context ctx;
    const Symmetric<std::byte> dest(packet_limit);
    std::vector<std::byte> source(packet_limit);
    fill(source, 1);
    shmem_ctx_putmem(ctx, dest, source.data(), packet_limit, next_pe());
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
    REQUIRE(holds(dest.bytes(), 1));
    REQUIRE(puts_by_protocol(ctx) == if_remote({0, 0, 1}));

    std::ranges::for_each(packets, shmemx_packet_return);
    REQUIRE(borrow_all() == packets);
    std::ranges::for_each(packets, shmemx_packet_return);
}

TEST_CASE("Far more packets than the pool has are filled and sent, to every kind of segment", "[packets]") {
    constexpr std::size_t rounds = 200;
    const auto size_in = [](std::size_t round) { return 1 + scramble(round) % packet_size; };
    for (const Segment segment : segments) {
        const Context ctx;
        const Symmetric<std::byte> dest(rounds * packet_size, segment);
        const Symmetric<std::uint64_t> signal(1, segment);
        for (std::size_t round = 0; round < rounds; ++round) {
            std::byte* const packet = borrow();
            fill({packet, size_in(round)}, round);
            if (round % 2 == 0) {
                shmemx_packet_put(ctx, dest + round * packet_size, packet, size_in(round), next_pe());
                shmem_ctx_fence(ctx);
            } else {
                shmemx_packet_put_signal(ctx, dest + round * packet_size, packet, size_in(round), signal, 2,
                                         SHMEM_SIGNAL_ADD, next_pe());
            }
        }
        shmem_signal_wait_until(signal, SHMEM_CMP_EQ, rounds);
        for (std::size_t round = 0; round < rounds; ++round) {
            REQUIRE(holds(dest.bytes().subspan(round * packet_size, size_in(round)), round));
        }
        // Late delivery copies a packet, and sends the copy as it would any buffer.
        if (std::getenv("SHMEM_LATE_DELIVERY") == nullptr) {
            REQUIRE(puts_by_protocol(ctx) == if_remote({0, rounds, 0}));
        }
    }
}

TEST_CASE("A packet goes back to the thread that borrowed it, not the one that sent it", "[packets]") {
    const Symmetric<std::byte> dest(packet_size);
    std::byte* const mine = borrow();
    std::byte* theirs = nullptr;
    std::byte* theirs_again = nullptr;
    std::jthread([&] {
        theirs = borrow();
        shmemx_packet_return(theirs);
        shmemx_packet_put(SHMEM_CTX_DEFAULT, dest, mine, packet_size, next_pe());
        shmem_quiet();
        theirs_again = borrow();
        shmemx_packet_return(theirs_again);
    }).join();
    REQUIRE(theirs_again == theirs);
    REQUIRE(borrow() == mine);
    shmemx_packet_return(mine);
}

TEST_CASE("A registered buffer is counted, needs no packet, and is free once deregistered", "[packets]") {
    const bool registers =
        std::string_view(shmemx_network()).starts_with("ucx") && layout().network != Network::am;
    const Context ctx;
    const Symmetric<std::byte> dest(packet_limit);
    std::vector<std::byte> buffer(MiB);
    fill(std::span(buffer).last(packet_limit), 1);
    const std::size_t before = registrations_made();
    REQUIRE(shmemx_register(buffer.data(), buffer.size()) == 0);
    REQUIRE(registrations_made() == before + (registers ? 1 : 0));
    shmem_ctx_putmem_nbi(ctx, dest, &buffer[MiB - packet_limit], packet_limit, next_pe());
    shmemx_deregister(buffer.data());
    fill(buffer, 2);
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
    REQUIRE(holds(dest.bytes(), 1));
    REQUIRE(puts_by_protocol(ctx) == if_remote(registers ? Counts{0, 0, 1} : Counts{0, 1, 0}));
}

TEST_CASE("Any writable memory can be registered, twice too, and no other", "[packets]") {
    std::vector<std::byte> buffer(100);
    const Symmetric<std::byte> on_heap(100);
    const std::array bases{buffer.data(), buffer.data(), on_heap.data()};
    for (std::byte* const base : bases) {
        REQUIRE(shmemx_register(base, 100) == 0);
    }
    std::ranges::for_each(bases, shmemx_deregister);
    REQUIRE(shmemx_register(nullptr, 100) == SHMEMX_ERR_UNMAPPED);
    REQUIRE(shmemx_register(const_cast<char*>("constant"), 8) == SHMEMX_ERR_READ_ONLY);
}

TEST_CASE("Transfers follow a buffer whose address is freed and used again", "[packets]") {
    const Symmetric<std::byte> dest(MiB);
    void* address = nullptr;
    for (std::uint64_t round = 0; round < 4; ++round) {
        address = mmap(address, MiB, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (round != 0 ? MAP_FIXED : 0), -1, 0);
        const std::span buffer(static_cast<std::byte*>(address), MiB);
        fill(buffer, round);
        shmem_putmem(dest, address, MiB, next_pe());
        shmem_barrier_all();
        REQUIRE(holds(dest.bytes(), round));
        std::ranges::fill(buffer, std::byte{0});
        shmem_getmem(address, dest, MiB, next_pe());
        REQUIRE(holds(buffer, round));
        shmem_barrier_all();
    }
    munmap(address, MiB);
}
