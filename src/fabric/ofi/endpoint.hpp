// Puts, gets and atomics on one peer, and the flush that makes them visible.
#pragma once

#include "fabric/ofi/queues.hpp"
#include "fabric/ofi/registry.hpp"

#include <list>

namespace isoshmem::ofi {

/// A worker of some PE, with which this one exchanges messages.
struct Correspondent : Destination {
    bool has_our_address = false;
    bool has_been_sent_to = false;
};

class Endpoint final : public fabric::RmaEndpoint, public fabric::Endpoint, Requester {
public:
    using Post = fabric::Post;
    using Remote = fabric::Remote;

    Endpoint(Queues& queues, Correspondent& target, const Settings& settings, bool has_rdma);

    void close(Completion& closed) override;
    std::string describe() const override;

    fabric::Key* unpack(const std::byte* packed, bool is_on_device) override;
    void release(fabric::Key* key) override;
    Post put(const void* source, std::size_t size, Remote dest, Completion* done) override;
    Post get(void* dest, std::size_t size, Remote source, Completion* done) override;
    Post atomic(const AtomicOp& op, void* result, Remote target, Completion* done) override;
    bool offloads_atomics() override { return queues_.domain.provider.offloads_atomics; }

    /// No provider orders a write after another one's delivery for less than a round trip.
    bool fence(fabric::Next /*next*/, std::size_t /*size*/) override { return false; }

    Post flush(Completion& done) override;

private:
    void submit(Request& request, Remote place, Operation operation);
    void read_back(Remote place, std::uint64_t epoch);
    void on_end(Request& request, std::size_t size) override;

    Queues& queues_;
    Correspondent& target_;
    std::list<Key> keys_;
    std::uint64_t write_flags_;
    bool reads_back_;
    Remote written_{};      ///< the last place since the last flush; a null key means none
    Remote to_read_back_{}; ///< when all that the flush covers has ended

    // Each flush ends an epoch. Only the last two have operations under way.
    std::uint64_t epoch_ = 0;
    std::array<std::uint32_t, 2> under_way_{};
    Completion* flushing_ = nullptr;
};

} // namespace isoshmem::ofi
