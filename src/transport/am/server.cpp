#include "transport/am/server.hpp"

#include "transport/am/sender.hpp"
#include "transport/transport.hpp"

namespace isoshmem::am {
namespace {

// Dropping it silently would leave its sender waiting for ever.
[[noreturn]] void refuse(const Header& header) {
    abort_job(
        fmt::format("refused a request from PE {} that is malformed or lies outside symmetric memory. No "
                    "memory was touched. Please report this as a bug.",
                    header.pe));
}

} // namespace

Server::KeptRequest::KeptRequest(const Request& original)
    : storage(original.records.begin(), original.records.end()), request(original) {
    if (original.bulk_size && !original.rendezvous) {
        const auto* const payload = static_cast<const std::byte*>(original.bulk_data);
        storage.insert(storage.end(), payload, payload + *original.bulk_size);
        request.bulk_data = storage.data() + original.records.size();
    }
    request.records = {storage.data(), original.records.size()};
}

Server::Server(Transport& transport, Channel& service)
    : worker_(service.worker()), messages_(service.am().messages()),
      doorbell_(transport.progress.agent().doorbell()), segments_(transport.segments), job_(transport.job_id),
      my_pe_(transport.layout.my_pe()), n_pes_(transport.layout.n_pes()) {
    listen<&Server::receive>(worker_.handle(), request_id, this);
}

bool Server::receive(const Arrival& arrival) {
    const std::optional<Header> header = read_header(arrival.header, job_, n_pes_);
    if (!header) {
        return false;
    }
    const bool bulk = (header->flags & Header::bulk) != 0;
    const std::uint64_t key = static_cast<std::uint64_t>(header->pe) << 16 | header->channel;
    ReceiveQueue& queue = queues_[key];
    if (arrival.reply_to == nullptr || (arrival.rendezvous && !bulk) || header->sequence < queue.next) {
        refuse(*header);
    }
    const Request request{*header,
                          bulk ? arrival.header.subspan(sizeof(Header)) : arrival.eager_data(),
                          bulk ? std::optional(arrival.size) : std::nullopt,
                          arrival.data,
                          arrival.rendezvous,
                          arrival.reply_to};
    if (queue.can_start(request)) {
        start(queue, request);
        go_on(queue);
    } else {
        queue.early.try_emplace(header->sequence, request);
    }
    return arrival.rendezvous;
}

bool Server::ReceiveQueue::can_start(const Request& request) const {
    return request.header.sequence == next &&
           (started.empty() ||
            ((request.header.flags & Header::overlaps) != 0 && !started.back().plan.needs_gpu));
}

// Finishes and starts what can be. UCX may call back into it from a start.
void Server::go_on(ReceiveQueue& queue) {
    for (; !queue.started.empty() && queue.started.front().has_payload; queue.started.pop_front()) {
        KeptRequest& first = queue.started.front();
        if (first.plan.needs_gpu) {
            if (!std::exchange(first.waits_for_gpu, true)) {
                worker_.defer([this, &queue] { finish_with_gpu(queue); });
                doorbell_.ring(); // this thread may not poll again
            }
            return;
        }
        finish(first.request, first.plan);
    }
    while (!queue.early.empty() && queue.can_start(queue.early.begin()->second.request)) {
        start(queue, queue.early.extract(queue.early.begin()).mapped().request);
    }
}

void Server::start(ReceiveQueue& queue, const Request& request) {
    const std::optional<Plan> plan = inspect(request.records, request.bulk_size, segments_);
    if (!plan || (plan->result_size != 0 && !request.wants_reply())) {
        refuse(request.header);
    }
    const std::size_t bulk_size = request.bulk_size.value_or(0);
    ++queue.next;
    keep_order();
    if (!request.rendezvous && !plan->needs_gpu) [[likely]] {
        copy_bytes(plan->bulk_target, request.bulk_data, bulk_size);
        if (queue.started.empty()) {
            return finish(request, *plan);
        }
    }
    KeptRequest& kept = queue.started.emplace_back(request);
    kept.plan = *plan;
    kept.server = this;
    kept.queue = &queue;
    if (!request.rendezvous) {
        return kept.received(UCS_OK);
    }
    if (plan->on_device) {
        kept.buffer = staging_->take_buffer(bulk_size);
    }
    std::byte* const target = plan->on_device ? kept.buffer.data() : plan->bulk_target;
    const ucp_request_param_t parameters = calling_on_arrival<&KeptRequest::received>(&kept);
    follow_up<&KeptRequest::received>(
        ucx().am_recv_data(worker_.handle(), request.bulk_data, target, bulk_size, &parameters), &kept);
}

void Server::KeptRequest::received(ucs_status_t status) {
    check_traffic(status, request.header.pe);
    has_payload = true;
    server->go_on(*queue);
}

Message& Server::start_reply(const Request& request) {
    Message& reply = messages_.take();
    reply.header = {job_, request.header.sequence, my_pe_, 0, 0};
    return reply;
}

void Server::finish(const Request& request, const Plan& plan) {
    if (!request.wants_reply()) {
        return execute(request.records, segments_, nullptr);
    }
    Message& reply = start_reply(request);
    const MessagePool::Destination to{request.reply_to, request.header.pe, reply_id};
    if (plan.result_in_place != nullptr) {
        return messages_.send_in_place(to, reply, {plan.result_in_place, plan.result_size}, nullptr);
    }
    const std::span<std::byte> results = reply.buffer(plan.result_size);
    execute(request.records, segments_, results.data());
    messages_.send(to, reply, results);
}

// As finish, but it waits for the GPU, so it holds the worker's lock only to use UCX.
void Server::finish_with_gpu(ReceiveQueue& queue) {
    KeptRequest& kept = queue.started.front();
    const Request& request = kept.request;
    const Plan& plan = kept.plan;
    const std::size_t bulk_size = request.bulk_size.value_or(0);
    if (request.rendezvous && plan.on_device) {
        // The last piece of a put wants a reply or is copied at once, so later requests follow all of it.
        staging_->unload(std::move(kept.buffer), {plan.bulk_target, bulk_size}, request.wants_reply());
    } else if (!request.rendezvous && bulk_size != 0) {
        segments_.device()->copier->copy(plan.bulk_target, 0, static_cast<std::byte*>(request.bulk_data), 0,
                                         {bulk_size, 1});
    }
    std::unique_lock lock(worker_);
    Message* const reply = request.wants_reply() ? &start_reply(request) : nullptr;
    lock.unlock();

    const MessagePool::Destination to{request.reply_to, request.header.pe, reply_id};
    const auto send_copy = [&](PacketPool::Packet& copy) {
        lock.lock();
        messages_.send_in_place(to, *reply, {copy.data(), plan.result_size}, &copy.leaving);
    };
    if (plan.result_in_place == nullptr ||
        !staging_->load({plan.result_in_place, plan.result_size}, send_copy)) {
        const std::span<std::byte> results =
            reply != nullptr ? reply->buffer(plan.result_size) : std::span<std::byte>();
        execute(request.records, segments_, results.data());
        lock.lock();
        if (reply != nullptr) {
            messages_.send(to, *reply, results);
        }
    }
    queue.started.pop_front();
    go_on(queue);
}

} // namespace isoshmem::am
