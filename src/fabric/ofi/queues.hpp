// One of libfabric's endpoints, with its completion queue and address vector, and the requests under way on
// it.
//
// A request is never refused. While the provider has no room, or is still connecting, it waits in line behind
// the others for its peer.
#pragma once

#include "fabric/ofi/domain.hpp"
#include "heap/mapping.hpp"

#include <rdma/fi_atomic.h>

#include <deque>

namespace isoshmem::ofi {

struct Request;

/// Another endpoint.
struct Destination {
    fi_addr_t address = FI_ADDR_UNSPEC;
    int pe = -1;
    std::uint32_t requests = 0;    ///< that have not ended
    Completion* drained = nullptr; ///< is told when there are none
    Request* first_waiting = nullptr;
    Request* last_waiting = nullptr;
};

class Requester {
public:
    /// `size` is that of a message that has been received.
    virtual void on_end(Request& request, std::size_t size) = 0;

protected:
    ~Requester() = default;
};

/// What differs from one use of a request to the next.
struct Operation {
    enum class Kind : std::uint8_t { receive, send, write, read, atomic };

    Kind kind{};
    Destination* peer = nullptr;
    std::span<std::byte> local{}; ///< for an atomic: its operand, comparand and result
    std::uint64_t flags = 0;
    std::uint64_t tag = 0; ///< or the key
    std::uint64_t remote = 0;
    Completion* done = nullptr;
    Requester* requester = nullptr;
    std::uint64_t epoch = 0; ///< for the requester
    void* copy_to = nullptr; ///< likewise
    fi_op atomic = FI_SUM;
    std::uint8_t width = 0;
    bool may_fail = false;
};

struct Request : Operation {
    /// libfabric's context for it. Some providers keep their own state there.
    struct Context {
        fi_context2 reserved;
        Request* request;
    } context{{}, this};

    std::span<std::byte> buffer; ///< its own, and registered
    void* buffer_descriptor = nullptr;
    void* descriptor = nullptr;
    Owned<fid_mr> region; ///< of a local buffer that nobody else had registered
    Request* next = nullptr;
};

class Queues {
public:
    /// The sizes of the requests' buffers. The larger holds a batch of the default size with its headers.
    static constexpr std::size_t small_buffer = 512;
    static constexpr std::size_t large_buffer = 64 * kib;

    Queues(const Domain& opened, bool wants_events);
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;
    ~Queues();

    /// Closes the endpoint, unless registrations are bound to it. Some providers free shared memory only
    /// then.
    void close_early();

    fid_ep* endpoint() const { return endpoint_.get(); }
    bool has_events() const { return events_ >= 0; }
    fabric::Bytes address() const { return address_; }
    fi_addr_t insert(fabric::Bytes address, int pe);

    /// A request whose own buffer has at least this size.
    Request& take(std::size_t size = 0);

    /// When it has ended, its requester and its Completion are told, and it is free again.
    void submit(Request& request, const Operation& operation);

    // As a fabric::Worker's.
    bool poll();
    int arm();

    const Domain& domain;
    const isoshmem::Registry* registry = nullptr; ///< null if its registrations are of no use here
    Destination anybody;                          ///< the peer of a receive
    const bool* expects_hang_ups = nullptr;

private:
    struct Slab {
        Mapping memory;
        Owned<fid_mr> region;
    };

    void* descriptor_for(Request& request) const;
    bool try_post(Request& request);
    void fail_request(Request& request, int error, const char* detail);
    void finish(Request& request, std::size_t size);

    std::vector<Slab> slabs_;
    std::deque<Request> requests_;
    std::array<std::vector<Request*>, 2> free_; ///< small and large
    std::vector<Destination*> backlog_;
    std::vector<std::byte> address_;
    int events_ = -1;
    Owned<fid_av> addresses_;
    Owned<fid_cq> completions_;
    Owned<fid_ep> endpoint_;
};

} // namespace isoshmem::ofi
