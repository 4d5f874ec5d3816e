// A UCP endpoint: UCX's put, get and atomics, and what it takes to make them visible and to keep their order.
#pragma once

#include "fabric/ucx/capabilities.hpp"
#include "fabric/ucx/worker.hpp"

namespace isoshmem {

class UcxEndpoint final : public fabric::RmaEndpoint, public fabric::Endpoint {
public:
    using Post = fabric::Post;
    using Remote = fabric::Remote;

    UcxEndpoint(UcxWorker& worker, int pe, fabric::Bytes address);

    void close(Completion& closed) override;
    std::string describe() const override;

    fabric::Key* unpack(const std::byte* packed, bool is_on_device) override;
    void release(fabric::Key* key) override;
    Post put(const void* source, std::size_t size, Remote dest, Completion* done) override;
    Post get(void* dest, std::size_t size, Remote source, Completion* done) override;
    Post atomic(const AtomicOp& op, void* result, Remote target, Completion* done) override;
    bool offloads_atomics() override;
    bool fence(fabric::Next next, std::size_t size) override;
    Post flush(Completion& done) override;

    // For the worker.
    void release_all_keys() { keys_.clear(); }
    void after_close() {}

private:
    /// UCX needs neither a registration nor more than one work request for this much.
    static constexpr std::uint32_t longest_short_transfer = 256;

    /// What performs UCX's atomics.
    enum class AtomicLane : std::uint8_t { unknown, nic, emulation, own_cpu };

    /// The last place written in host memory, and in the GPU's. A null key means none.
    using Written = std::array<Remote, 2>;

    ucp_ep_h handle() const { return static_cast<ucp_ep_h>(peer.handle); }
    std::string printed() const;
    Resources lanes() const;
    ucp_request_param_t parameters_for(const void* local, std::size_t size) const;
    Post track_put(ucs_status_ptr_t status, Completion* done);
    Post unusual_put(const void* source, std::size_t size, Remote dest, Completion* done);
    Post track_update(ucs_status_ptr_t status);
    Post unusual_atomic(const AtomicOp& op, void* result, Remote target, Completion* done);
    void read(Remote place);
    Post flush_with_read_back(Completion& done);
    bool read_back(const Written& places);
    Post flush_again(Completion* done);
    void after_put() { --pending_puts_; }
    void after_flush();

    UcxWorker& worker_;
    Written written_{};
    std::unique_ptr<Written> to_read_back_; ///< when the flush that is under way has ended
    fabric::Key* device_key_ = nullptr;
    Completion* flushing_ = nullptr;
    std::vector<RemoteKey> keys_;
    std::uint32_t pending_puts_ = 0;
    std::uint32_t longest_plain_put_ =
        longest_short_transfer; ///< 0 while the next put relies on the NIC's fence
    AtomicLane atomics_ = AtomicLane::unknown;
    bool atomics_are_routine_ = false;
    bool has_unflushed_reads_ = false; ///< gets or atomics
    bool is_ordered_;                  ///< all its RDMA goes through one queue
    bool fences_puts_;
    bool reads_back_;
};

} // namespace isoshmem
