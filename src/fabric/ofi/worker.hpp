// Messages on libfabric's tagged sends.
//
// A message of up to 64 KiB is copied, and lands in one of the buffers that are posted for tag 0. The data of
// a longer one, or of one that is sent in place, follows under a tag of its own, and the provider moves it
// once the receiver has posted a buffer for that tag.
#pragma once

#include "fabric/ofi/endpoint.hpp"

#include <list>
#include <unordered_map>

namespace isoshmem::ofi {

/// What the workers of a process share.
struct Process {
    const Settings& settings;
    int my_pe;
    bool does_rdma = false;
    std::atomic<std::uint32_t> long_messages = 0;
};

class Worker final : public fabric::Worker, Requester {
public:
    /// Number 0 listens.
    Worker(Process& process, std::shared_ptr<Queues> queues, std::uint16_t number,
           fabric::Receiver& receiver);

    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() override { queues_->close_early(); }

    std::vector<std::byte> address() const override {
        return {queues_->address().begin(), queues_->address().end()};
    }
    fabric::Endpoint& connect(int pe, fabric::Bytes address) override;
    void send(fabric::Peer to, const fabric::Message& message) override;
    void receive(fabric::Payload* payload, std::span<std::byte> dest, int pe, Completion& done) override;
    bool poll() override;
    int arm() override { return queues_->arm(); }

private:
    /// A long message that its receiver wants in one piece.
    struct Assembly {
        std::vector<std::byte> header;
        std::vector<std::byte> data;
        void* reply_to = nullptr;
        Completion arrived;
    };

    Correspondent& correspondent(int pe, std::uint16_t worker, fabric::Bytes address);
    void post_buffer();
    void move_long(Operation::Kind kind, Destination& peer, std::uint64_t tag, std::span<std::byte> data,
                   Completion* done);
    void on_end(Request& request, std::size_t size) override;
    void deliver(fabric::Bytes bytes);

    Process& process_;
    std::shared_ptr<Queues> queues_;
    std::uint16_t number_;
    fabric::Receiver& receiver_;
    std::unordered_map<std::uint64_t, Correspondent> correspondents_; ///< by PE and worker
    std::list<Endpoint> endpoints_;
    std::list<Assembly> assemblies_;
};

} // namespace isoshmem::ofi
