// A job of one PE that has a network all the same, on which it reaches itself.
#pragma once

#include "routes/table/routes.hpp"

#include <deque>

namespace isoshmem::test {

struct LonePe {
    using Start = std::function<std::unique_ptr<fabric::Fabric>(const fabric::Options&)>;

    /// Without an agent, only the test polls.
    LonePe(const Start& start, bool has_agent) {
        memory.map_own(layout, 8 * mib, 0, 0);
        SharedSegments own = memory.files();
        own.statics_address =
            reinterpret_cast<std::uintptr_t>(memory.segments().local(Segment::statics).data());
        memory.place_local_peers({{0, own}});
        transport.note_layout({CpuSet()}, {});
        routes.network = std::make_unique<Network>(
            transport, Launcher::instance(), start({.settings = transport.settings, .loopback_only = true}),
            nullptr);
        routes.network->server().serve_node();
        has_agent ? routes.network->open() : routes.network->put_address();
    }

    std::uint64_t& word(std::size_t index) const {
        return reinterpret_cast<std::uint64_t*>(memory.segments().local(Segment::heap).data())[index];
    }

    static Location place_of(std::size_t index) { return {Segment::heap, index * sizeof(std::uint64_t)}; }

    static Transfer transfer_of(std::uint64_t& value, std::size_t index) {
        return {0, place_of(index), reinterpret_cast<std::byte*>(&value), sizeof value};
    }

    Layout layout{0, std::array<std::uint64_t, 1>{}};
    NodeMemory memory{4 * mib, 4 * mib};
    Routes routes{Settings{}, layout, memory};
    Transport& transport = routes.transport;
};

/// A fabric on which a message stays until the test delivers it.
struct ManualFabric final : fabric::Fabric {
    struct Sent {
        std::vector<std::byte> header;
        std::vector<std::byte> data;
        bool in_place;
        std::span<std::byte> dest{};
        Completion* received = nullptr;
    };

    struct Worker final : fabric::Worker, fabric::Endpoint {
        explicit Worker(ManualFabric& owner) : fabric(owner) { peer = {this, 0}; }

        std::vector<std::byte> address() const override { return {std::byte{1}}; }
        fabric::Endpoint& connect(int, fabric::Bytes) override { return *this; }
        void send(fabric::Peer, const fabric::Message& message) override {
            fabric.sent.push_back({{message.header.begin(), message.header.end()},
                                   {message.data.begin(), message.data.end()},
                                   message.in_place});
        }
        void receive(fabric::Payload* payload, std::span<std::byte> dest, int, Completion& done) override {
            Sent& message = *reinterpret_cast<Sent*>(payload);
            message.dest = dest;
            (message.received = &done)->expect();
        }
        bool poll() override { return false; }
        int arm() override { return -1; }
        void close(Completion&) override {}
        std::string describe() const override { return "manual"; }

        ManualFabric& fabric;
    };

    std::size_t most_workers() const override { return 1; }

    std::unique_ptr<fabric::Worker> make_worker(fabric::Receiver& given) override {
        receiver = &given;
        return std::make_unique<Worker>(*this);
    }

    /// Shows the receiver a message. One that was sent in place has a payload.
    void deliver(std::size_t index) {
        Sent& message = sent.at(index);
        receiver->receive({message.header, message.data.size(),
                           message.in_place ? nullptr : message.data.data(),
                           message.in_place ? reinterpret_cast<fabric::Payload*>(&message) : nullptr, this});
    }

    void deliver_payload(std::size_t index) {
        std::ranges::copy(sent.at(index).data, sent.at(index).dest.begin());
        sent.at(index).received->finish();
    }

    std::deque<Sent> sent;
    fabric::Receiver* receiver = nullptr;
};

struct ManualPe : LonePe {
    ManualPe() : LonePe([](const fabric::Options&) { return std::make_unique<ManualFabric>(); }, false) {}

    ManualFabric& wire = static_cast<ManualFabric&>(routes.network->fabric());
    Channel& channel = routes.network->service();
    Worker& worker = channel.worker;
};

} // namespace isoshmem::test
