#include "fabric/ofi/queues.hpp"

#include "base/thread.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

namespace isoshmem::ofi {
namespace {

using Kind = Operation::Kind;

// opx would take a list for a descriptor (prov/opx/src/fi_opx_tagged.c).
void** descriptors_of(Request& request) {
    return request.descriptor != nullptr ? &request.descriptor : nullptr;
}

ssize_t post_atomic(fid_ep* endpoint, Request& request, std::uint64_t flags) {
    fi_ioc operand{request.local.data(), 1};
    const fi_ioc comparand{&request.local[sizeof(std::uint64_t)], 1};
    fi_ioc result{&request.local[2 * sizeof(std::uint64_t)], 1};
    const fi_rma_ioc target{request.remote, 1, request.tag};
    void** const descriptor = descriptors_of(request);
    const fi_msg_atomic message{&operand,
                                descriptor,
                                1,
                                request.peer->address,
                                &target,
                                1,
                                request.width == 4 ? FI_UINT32 : FI_UINT64,
                                request.atomic,
                                &request.context,
                                0};
    if (request.atomic == FI_CSWAP) {
        return fi_compare_atomicmsg(endpoint, &message, &comparand, descriptor, 1, &result, descriptor, 1,
                                    flags);
    }
    return request.copy_to != nullptr || request.atomic == FI_ATOMIC_READ
               ? fi_fetch_atomicmsg(endpoint, &message, &result, descriptor, 1, flags)
               : fi_atomicmsg(endpoint, &message, flags);
}

ssize_t post(fid_ep* endpoint, Request& request) {
    const std::uint64_t flags = request.flags | FI_COMPLETION;
    const iovec local{request.local.data(), request.local.size()};
    if (request.kind == Kind::receive || request.kind == Kind::send) {
        const fi_msg_tagged message{&local, descriptors_of(request), 1, request.peer->address, request.tag,
                                    0,      &request.context,        0};
        return (request.kind == Kind::send ? fi_tsendmsg : fi_trecvmsg)(endpoint, &message, flags);
    }
    if (request.kind == Kind::atomic) {
        return post_atomic(endpoint, request, flags);
    }
    const fi_rma_iov remote{request.remote, local.iov_len, request.tag};
    const fi_msg_rma message{&local, descriptors_of(request), 1, request.peer->address, &remote,
                             1,      &request.context,        0};
    return (request.kind == Kind::write ? fi_writemsg : fi_readmsg)(endpoint, &message, flags);
}

} // namespace

Queues::Queues(const Domain& opened, bool wants_events) : domain(opened) {
    const BlockedSignals blocked; // some providers start threads
    fi_info& info = *domain.info;
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    addresses_ = open_object<fid_av>("open an address vector", [&](fid_av** made) {
        return fi_av_open(domain.handle.get(), &table, made, nullptr);
    });
    completions_ = open_object<fid_cq>("open a completion queue", [&](fid_cq** made) {
        fi_cq_attr queue{};
        queue.format = FI_CQ_FORMAT_MSG;
        queue.wait_obj = FI_WAIT_FD;
        if (wants_events && fi_cq_open(domain.handle.get(), &queue, made, nullptr) == 0) {
            fi_control(&(*made)->fid, FI_GETWAIT, &events_);
            return 0;
        }
        queue.wait_obj = FI_WAIT_NONE;
        return fi_cq_open(domain.handle.get(), &queue, made, nullptr);
    });
    endpoint_ = open_object<fid_ep>("open an endpoint", [&](fid_ep** made) {
        return fi_endpoint(domain.handle.get(), &info, made, nullptr);
    });
    check(fi_ep_bind(endpoint(), &addresses_->fid, 0), "bind an address vector");
    check(fi_ep_bind(endpoint(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind a completion queue");
    check(fi_enable(endpoint()), "enable an endpoint");
    std::size_t size = small_buffer / 2;
    address_.resize(size);
    check(fi_getname(&endpoint()->fid, address_.data(), &size), "get its address");
    address_.resize(size);
}

// Memory that is bound to an endpoint has to be closed before it. Any other may be in use until then.
Queues::~Queues() {
    if (domain.demands(FI_MR_ENDPOINT)) {
        std::ranges::for_each(slabs_, [](Slab& slab) { slab.region.reset(); });
        requests_.clear();
    }
}

void Queues::close_early() {
    // ofi_rxm 1.17 crashes if it closes a connection with a message unread (rxm_close_conn in
    // prov/rxm/src/rxm_conn.c), and the peers' last ones may have just arrived.
    for (fi_cq_msg_entry unwanted{}; fi_cq_read(completions_.get(), &unwanted, 1) == 1;) {
    }
    if (!domain.demands(FI_MR_ENDPOINT)) {
        endpoint_.reset();
    }
}

fi_addr_t Queues::insert(fabric::Bytes address, int pe) {
    fi_addr_t index = FI_ADDR_NOTAVAIL;
    const int count = fi_av_insert(addresses_.get(), address.data(), 1, &index, 0, nullptr);
    check(count == 0 ? -FI_EADDRNOTAVAIL : count, fmt::format("take the address of PE {}", pe));
    return index;
}

Request& Queues::take(std::size_t size) {
    const bool is_large = size > small_buffer;
    std::vector<Request*>& free = free_[is_large ? 1 : 0];
    if (free.empty()) [[unlikely]] {
        Slab& slab = slabs_.emplace_back(
            Slab{Mapping::anonymous(is_large ? 4 * large_buffer : 64 * small_buffer), {}});
        if (domain.demands(FI_MR_LOCAL)) {
            slab.region = domain.register_memory(slab.memory.bytes(), FI_SEND | FI_RECV | FI_READ | FI_WRITE,
                                                 endpoint());
        }
        const std::size_t step = is_large ? large_buffer : small_buffer;
        for (std::size_t at = 0; at < slab.memory.bytes().size(); at += step) {
            Request& request = *free.emplace_back(&requests_.emplace_back());
            request.buffer = slab.memory.bytes().subspan(at, step);
            request.buffer_descriptor = slab.region ? fi_mr_desc(slab.region.get()) : nullptr;
        }
    }
    Request& request = *free.back();
    free.pop_back();
    return request;
}

// The provider's own cache makes registering a buffer again cheap.
void* Queues::descriptor_for(Request& request) const {
    if (request.local.data() == request.buffer.data()) {
        return request.buffer_descriptor;
    }
    if (void* const region = registry != nullptr
                                 ? registry->handle_for(request.local.data(), request.local.size())
                                 : nullptr) {
        return fi_mr_desc(static_cast<fid_mr*>(region));
    }
    const bool is_source = request.kind == Kind::send || request.kind == Kind::write;
    request.region =
        domain.register_memory(request.local, is_source ? FI_SEND | FI_WRITE : FI_RECV | FI_READ, endpoint());
    return fi_mr_desc(request.region.get());
}

void Queues::submit(Request& request, const Operation& operation) {
    static_cast<Operation&>(request) = operation;
    request.descriptor = domain.demands(FI_MR_LOCAL) ? descriptor_for(request) : nullptr;
    if (request.done != nullptr) {
        request.done->expect();
    }
    Destination& peer = *request.peer;
    ++peer.requests;
    if (peer.first_waiting == nullptr && try_post(request)) [[likely]] {
        return;
    }
    if (peer.first_waiting == nullptr) {
        backlog_.push_back(&peer);
    }
    request.next = nullptr;
    (peer.first_waiting == nullptr ? peer.first_waiting : peer.last_waiting->next) = &request;
    peer.last_waiting = &request;
}

bool Queues::try_post(Request& request) {
    const ssize_t result = post(endpoint(), request);
    if (result != 0 && result != -FI_EAGAIN) [[unlikely]] {
        fail_request(request, static_cast<int>(-result), "");
    }
    return result != -FI_EAGAIN;
}

void Queues::fail_request(Request& request, int error, const char* detail) {
    if (!request.may_fail && !*expects_hang_ups) {
        give_way_to_the_cause();
        abort_job(fmt::format("lost the connection to {}: {}{}{}. Check whether it died, and the network.",
                              request.peer != &anybody ? fmt::format("PE {}", request.peer->pe) : "a PE",
                              library().error_text(error), *detail != '\0' ? ", " : "", detail));
    }
    finish(request, 0);
}

void Queues::finish(Request& request, std::size_t size) {
    request.region.reset();
    if (request.requester != nullptr) {
        request.requester->on_end(request, size);
    }
    if (request.done != nullptr) {
        request.done->finish();
    }
    if (Destination& peer = *request.peer; --peer.requests == 0 && peer.drained != nullptr) {
        std::exchange(peer.drained, nullptr)->finish();
    }
    free_[request.buffer.size() > small_buffer ? 1 : 0].push_back(&request);
}

bool Queues::poll() {
    const auto request_of = [](void* context) -> Request& {
        return *static_cast<Request::Context*>(context)->request;
    };
    std::array<fi_cq_msg_entry, 16> entries;
    const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
    for (ssize_t index = 0; index < count; ++index) {
        const fi_cq_msg_entry& entry = entries[static_cast<std::size_t>(index)];
        finish(request_of(entry.op_context), entry.len);
    }
    if (fi_cq_err_entry error{}; count == -FI_EAVAIL && fi_cq_readerr(completions_.get(), &error, 0) == 1 &&
                                 error.op_context != nullptr) [[unlikely]] {
        const char* const detail =
            fi_cq_strerror(completions_.get(), error.prov_errno, error.err_data, nullptr, 0);
        fail_request(request_of(error.op_context), error.err, detail != nullptr ? detail : "");
    } else if (count < 0 && count != -FI_EAGAIN && count != -FI_EAVAIL) [[unlikely]] {
        abort_job(fmt::format("libfabric's completion queue has failed: {}. FI_LOG_LEVEL=warn says more.",
                              library().error_text(static_cast<int>(-count))));
    }
    bool has_posted = false;
    for (std::size_t index = 0; index < backlog_.size();) {
        Destination& peer = *backlog_[index];
        for (; peer.first_waiting != nullptr && try_post(*peer.first_waiting); has_posted = true) {
            peer.first_waiting = peer.first_waiting->next;
        }
        if (peer.first_waiting == nullptr) {
            backlog_[index] = backlog_.back();
            backlog_.pop_back();
        } else {
            ++index;
        }
    }
    return has_posted || count != -FI_EAGAIN;
}

// No event tells when the provider has room again.
int Queues::arm() {
    fid* queue = &completions_->fid;
    return backlog_.empty() && fi_trywait(domain.fabric.get(), &queue, 1) == 0 ? events_ : -1;
}

} // namespace isoshmem::ofi
