// Batches for a whole node: their records, the link that they take, and what they come to in a large job.
#include "harness/catch.hpp"
#include "routes/network/channel.hpp"

#include <deque>
#include <random>

using namespace isoshmem;

namespace {

/// Answers every request that asks for it, and counts.
struct CountingFabric final : fabric::Fabric {
    struct Endpoint final : fabric::Endpoint {
        void close(Completion&) override {}
        std::string describe() const override { return {}; }
    };

    struct Worker final : fabric::Worker {
        Worker(CountingFabric& owner, fabric::Receiver& handler) : counts(owner), receiver(handler) {}

        std::vector<std::byte> address() const override { return {}; }
        fabric::Endpoint& connect(int pe, fabric::Bytes) override {
            Endpoint& endpoint = counts.endpoints.emplace_back();
            endpoint.peer = {&endpoint, pe};
            return endpoint;
        }
        void send(fabric::Peer to, const fabric::Message& message) override {
            am::Header header{};
            std::memcpy(&header, message.header.data(), sizeof header);
            std::size_t& touched = counts.buffers[message.data.data()];
            touched = std::max(touched, round_up(message.data.size(), 4 * kib));
            header.pe = to.pe;
            header.kind = am::Header::Kind::reply;
            (header.flags & am::Header::wants_reply) != 0 ? replies.push_back(header) : void();
        }
        void receive(fabric::Payload*, std::span<std::byte>, int, Completion&) override {}
        bool poll() override {
            const std::vector<am::Header> due = std::exchange(replies, {});
            for (const am::Header& header : due) {
                receiver.receive({std::as_bytes(std::span(&header, 1)), 0, nullptr, nullptr, nullptr});
            }
            return !due.empty();
        }
        int arm() override { return -1; }

        CountingFabric& counts;
        fabric::Receiver& receiver;
        std::vector<am::Header> replies;
    };

    std::size_t most_workers() const override { return 1; }
    std::unique_ptr<fabric::Worker> make_worker(fabric::Receiver& receiver) override {
        return std::make_unique<Worker>(*this, receiver);
    }

    std::deque<Endpoint> endpoints;
    std::map<const void*, std::size_t> buffers; ///< the bytes of each that take memory
};

/// Every PE has the same empty address.
struct SimulatedLauncher : Bootstrap {
    std::vector<std::byte> look_up(const std::string&, int) override { return std::vector<std::byte>(8); }
};

} // namespace

TEST_CASE("A record for a node reaches the PE that it names, and no other memory", "[am_protocol]") {
    const std::size_t pes = GENERATE(1U, 3U, 128U);
    constexpr std::size_t words = 8;
    std::vector<std::array<std::int64_t, words>> memory(pes);
    Segments segments(0, static_cast<int>(pes));
    std::vector<int> numbers;
    for (auto& of_pe : memory) {
        segments.set_mapped(Segment::heap, numbers.emplace_back(numbers.size()),
                            reinterpret_cast<std::byte*>(&of_pe));
    }
    for (const Segment segment : {Segment::heap, Segment::statics, Segment::control}) {
        segments.set_local(segment, std::as_writable_bytes(std::span(memory[0])));
    }
    const am::NodeSegments node(segments, numbers, false);
    std::vector<std::byte> buffer(64 * kib);
    am::Encoder records(buffer);
    auto model = memory;
    std::minstd_rand random(7);
    for (int count = 0; count < 2000; ++count) {
        const std::size_t pe = random() % pes;
        const std::size_t word = random() % words;
        const am::Rank rank = am::Rank::among(pes, static_cast<int>(pe));
        const std::int64_t value =
            ((std::int64_t{1} << random() % 27) - std::int64_t(random() % 2)) * (count % 2 == 0 ? 1 : -1);
        if (count / 100 % 2 == 0) {
            records.atomic({Segment::heap, word * 8}, {AtomicKind::add, 8, std::uint64_t(value)}, false,
                           rank);
            model[pe].at(word) += value;
        } else {
            records.put({Segment::heap, word * 8}, &value, 8, rank);
            model[pe].at(word) = value;
        }
    }
    records.get({Segment::heap, 0}, 8, am::Rank::among(pes, static_cast<int>(pes - 1)));
    REQUIRE(am::inspect(records.written(), std::nullopt, segments, &node));
    std::int64_t got = 0;
    am::execute(records.written(), segments, reinterpret_cast<std::byte*>(&got), &node);
    CHECK(memory == model);
    CHECK(got == model.back()[0]);

    const auto is_accepted = [&](Location at, int rank, std::size_t size) {
        am::Encoder one(buffer);
        size == 8 ? one.atomic(at, {AtomicKind::bit_or, 8, 1}, false, am::Rank::among(pes, rank))
                  : one.get(at, size, am::Rank::among(pes, rank));
        return am::inspect(one.written(), std::nullopt, segments, &node).has_value();
    };
    for (const std::size_t size : {8U, 16U}) {
        CHECK(is_accepted({Segment::heap, 0}, 0, size));
        CHECK_FALSE(is_accepted({Segment::heap, 0}, static_cast<int>(pes), size));
        CHECK_FALSE(is_accepted({Segment::heap, words * 8}, 0, size));
        CHECK_FALSE(is_accepted({Segment::statics, 0}, 0, size));
        CHECK_FALSE(is_accepted({Segment::control, 0}, 0, size));
    }
}

TEST_CASE("Only a few awaited operations for one PE open a link to it", "[policy]") {
    using batched::Cause;
    batched::LinkChoice choice;
    const auto target_of = [&](const std::vector<int>& pes, Cause cause) {
        std::ranges::for_each(pes, [&](int pe) { choice.note_operation(pe); });
        return choice.take_target(cause);
    };
    using Target = batched::LinkChoice::Target;
    CHECK(target_of({5, 5}, Cause::awaited) == Target{5, true});
    CHECK(target_of({5}, Cause::unawaited) == Target{5, false});
    CHECK_FALSE(target_of({5, 6}, Cause::awaited));
    CHECK_FALSE(target_of(std::vector(7, 5), Cause::awaited));
    CHECK(target_of({5}, Cause::guess) == Target{5, false});
    CHECK(target_of({5}, Cause::guess) == Target{5, true});
    CHECK(target_of({6}, Cause::guess) == Target{6, false});
}

// One PE's real sender adds to random PEs. Its clock is the count of adds: at 15 ns each, a tick is 50,000.
TEST_CASE("In a simulated large job, links and buffers grow with the nodes", "[large-job]") {
    const auto [pes, adds_between_quiets] =
        GENERATE(table<int, int>({{1'000, 2'000}, {1'000, 50'000}, {100'000, 2'000}, {100'000, 50'000}}));
    constexpr int per_node = 128;
    constexpr int adds = 200'000;
    std::vector<std::uint64_t> keys;
    while (std::ssize(keys) < pes) {
        keys.push_back(keys.size() / per_node);
    }
    const Layout layout(77, keys);
    const NodeMemory memory(mib, mib);
    Transport transport({}, layout, memory);
    Launcher::replace(std::make_unique<SimulatedLauncher>());
    PeerAddresses addresses(Launcher::instance());
    CountingFabric network;
    Channel channel(transport, network, addresses, nullptr, 1);
    channel.am.set_batching(true); // so that the speed of this machine decides nothing
    std::minstd_rand random(1);
    const auto stream = [&] {
        const std::uint64_t before = channel.worker.counts.am_messages;
        for (int count = 1; count <= adds; ++count) {
            const int pe = per_node + static_cast<int>(random() % static_cast<unsigned>(pes - per_node));
            channel.am.atomic({pe, {Segment::heap, 8 * (random() % 4096)}, {AtomicKind::add, 8, 1}});
            if (count % adds_between_quiets == 0) {
                await(transport.progress, channel.am, channel.am.mark(every_pe));
            }
        }
        return channel.worker.counts.am_messages - before;
    };
    stream(); // which connects
    const double in_a_message = adds / static_cast<double>(stream());
    Launcher::replace(nullptr);

    const int other_nodes = layout.n_nodes() - 1;
    std::size_t buffers = 0;
    for (const auto& [buffer, touched] : network.buffers) {
        buffers += touched;
    }
    CAPTURE(pes, adds_between_quiets, in_a_message, network.endpoints.size(), buffers);
    CHECK(in_a_message >= 0.9 * adds_between_quiets / other_nodes);
    CHECK(std::ssize(network.buffers) <= other_nodes + 2);
    CHECK(std::ssize(network.endpoints) <= other_nodes);
}
