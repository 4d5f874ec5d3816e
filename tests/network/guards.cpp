// What a PE's port does with connections that are not its job's. All of them come from this process.
#include "fabric/sockets/listener.hpp"
#include "harness/catch.hpp"
#include "unit/fabrics.hpp"

#include <filesystem>

using namespace isoshmem;
using namespace isoshmem::test;
using sockets::Handshake;

namespace {

struct Port : FabricPair {
    Port() : FabricPair(fabric::start_sockets) { require_message_arrives(); }

    /// It blocks only until the kernel has connected it.
    Descriptor visit() const {
        sockets::Address address;
        std::memcpy(static_cast<void*>(&address), other.worker->address().data() + sizeof(std::uint64_t),
                    sizeof address);
        const sockaddr_storage name = address.for_socket();
        Descriptor visitor(socket(name.ss_family, SOCK_STREAM, 0));
        REQUIRE(connect(visitor.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0);
        return visitor;
    }

    static void say(const Descriptor& visitor, fabric::Bytes bytes) {
        send(visitor.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

    /// What the port says before it hangs up.
    std::size_t bytes_until_dropped(const Descriptor& visitor) {
        std::size_t total = 0;
        poll_until([&] {
            std::array<char, 256> answer{};
            const ssize_t count = recv(visitor.number(), answer.data(), answer.size(), MSG_DONTWAIT);
            total += static_cast<std::size_t>(std::max(count, ssize_t{0}));
            return count == 0 || (count < 0 && errno != EAGAIN);
        });
        return total;
    }

    /// And that nothing else has.
    void require_message_arrives() {
        one.worker->send(endpoint.peer, {std::array{std::byte{42}}});
        poll_until([&] { return !other.received.empty(); });
        REQUIRE(other.received.size() == 1);
        REQUIRE(other.received.front().header == std::vector{std::byte{42}});
        other.received.clear();
    }

    static constexpr std::array<std::uint64_t, 32> frames{8, 7, 8, 7, 8, 7}; // well-formed ones
};

long open_files() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

} // namespace

TEST_CASE_METHOD(Port, "Junk, another job's PE and a PE that means another are dropped unanswered",
                 "[guards]") {
    const Descriptor visitor = visit();
    const fabric::Secret other_job{2};
    SECTION("junk") {}
    SECTION("another job") {
        say(visitor, Handshake::of_dialer(other_job, {.from = 0, .to = 1}).take_output());
    }
    SECTION("another PE") {
        say(visitor, Handshake::of_dialer(one.secret, {.from = 0, .to = 0}).take_output());
    }
    SECTION("no PE of the job") {
        say(visitor, Handshake::of_dialer(one.secret, {.from = 2, .to = 1}).take_output());
    }
    say(visitor, std::as_bytes(std::span(frames)));
    CHECK(bytes_until_dropped(visitor) == 0);
    require_message_arrives();
}

TEST_CASE_METHOD(Port, "A recorded handshake opens nothing, and holds no secret", "[guards]") {
    fabric::Secret secret{};
    std::ranges::fill(secret, 0x5e);
    other.secret = secret;
    Handshake dialer = Handshake::of_dialer(secret, {.from = 0, .to = 1});
    Handshake listener = Handshake::of_listener(secret, 1, 2);
    std::vector<std::byte> from_dialer;
    std::vector<std::byte> from_listener;
    const auto pass = [](Handshake& from, Handshake& to, std::vector<std::byte>& record) {
        const fabric::Bytes bytes = from.take_output();
        record.insert(record.end(), bytes.begin(), bytes.end());
        std::ranges::copy(bytes, to.room().begin());
        return to.received(bytes.size());
    };
    pass(dialer, listener, from_dialer);
    pass(listener, dialer, from_listener);
    REQUIRE(pass(dialer, listener, from_dialer) == Handshake::Status::proven);
    for (const auto& record : {from_dialer, from_listener}) {
        CHECK(std::ranges::search_n(record, 4, std::byte{0x5e}).empty());
    }

    const Descriptor visitor = visit();
    say(visitor, from_dialer);
    say(visitor, std::as_bytes(std::span(frames)));
    CHECK(bytes_until_dropped(visitor) <= from_listener.size());
    require_message_arrives();
}

TEST_CASE_METHOD(Port, "A flood of silent connections costs a fixed number of files, and keeps no PE out",
                 "[guards]") {
    const long before = open_files();
    std::vector<Descriptor> visitors;
    FabricEnd latecomer(fabric::start_sockets, 0);
    const std::unique_ptr<fabric::Worker> context = latecomer.fabric->make_worker(latecomer);
    for (int count = 0; count < 400; ++count) {
        if (count == 200) {
            context->send(context->connect(1, other.worker->address()).peer, {std::array{std::byte{9}}});
        }
        visitors.push_back(visit());
        other.worker->poll();
    }
    CHECK(open_files() - before - 400 <= long(sockets::Listener::most_visitors) + 10);
    CHECK(bytes_until_dropped(visitors.front()) == 0);
    poll_until([&] { return context->poll(), !other.received.empty(); });
    CHECK(other.received.front().header == std::vector{std::byte{9}});
    other.received.clear();
    require_message_arrives();
}

TEST_CASE("Two PEs that dial each other at once end up with one connection", "[guards]") {
    const bool lower_polls_first = GENERATE(false, true);
    const long before = open_files();
    FabricPair pair(fabric::start_sockets);
    pair.other.worker->send(pair.other.worker->connect(0, pair.one.worker->address()).peer,
                            {std::array{std::byte{1}}});
    pair.one.worker->send(pair.endpoint.peer, {std::array{std::byte{2}}});
    (lower_polls_first ? pair.one : pair.other).worker->poll();
    pair.poll_until([&] { return pair.one.received.size() + pair.other.received.size() == 2; });
    const auto files_of_two_workers = 2 * std::ssize(sockets::find_interfaces("lo")) + 2;
    pair.poll_until([&] { return open_files() - before == files_of_two_workers + 2; });
    CHECK(pair.one.received.front().header == std::vector{std::byte{1}});
}
