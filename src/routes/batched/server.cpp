#include "routes/batched/server.hpp"

namespace isoshmem::batched {
namespace {

// Dropping it silently would leave its sender waiting for ever.
[[noreturn]] void refuse(const am::Header& header) {
    abort_job(
        fmt::format("refused a request from PE {} that is malformed or lies outside symmetric memory. No "
                    "memory was touched. Please report this as a bug.",
                    header.pe));
}

} // namespace

Server::KeptRequest::KeptRequest(const Request& original)
    : storage(original.records.begin(), original.records.end()), request(original) {
    if (original.bulk_size && original.payload == nullptr) {
        storage.insert(storage.end(), original.bulk_data, original.bulk_data + *original.bulk_size);
        request.bulk_data = storage.data() + original.records.size();
    }
    request.records = {storage.data(), original.records.size()};
}

Server::Server(Worker& service, MessagePool& messages)
    : worker_(service), messages_(messages), segments_(service.transport.segments) {
    service.add_client(*this, am::Header::Kind::request);
}

void Server::serve_node() {
    node_ = {segments_, worker_.transport.layout.local_pes(), worker_.transport.statics_are_shared};
}

const am::NodeSegments* Server::node_for(const Request& request) const {
    return (request.header.flags & am::Header::for_node) != 0 ? &node_ : nullptr;
}

bool Server::receive(const am::Header& header, const fabric::Arrival& arrival) {
    const bool bulk = (header.flags & am::Header::bulk) != 0;
    const Initiator initiator = static_cast<std::uint64_t>(header.pe) << 32 |
                                std::uint64_t{header.channel} << 16 | (header.flags & am::Header::for_node);
    if (arrival.reply_to == nullptr || (arrival.payload != nullptr && !bulk) ||
        header.sequence <= started_[initiator]) {
        refuse(header);
    }
    const Request request{header,
                          bulk ? arrival.header : am::Bytes(arrival.data, arrival.size),
                          bulk ? std::optional(arrival.size) : std::nullopt,
                          arrival.data,
                          arrival.payload,
                          {arrival.reply_to, header.pe}};
    if (const auto backlog = backlogs_.find(initiator); backlog != backlogs_.end()) {
        go_on(initiator, backlog->second); // a payload may have arrived within this poll
    }
    if (can_start(initiator, request)) {
        start(initiator, request);
    } else {
        backlogs_[initiator].early.try_emplace(header.sequence, request);
    }
    return true;
}

bool Server::advance() {
    for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
        go_on(entry->first, entry->second);
        entry = entry->second.early.empty() && entry->second.started.empty() ? backlogs_.erase(entry)
                                                                             : std::next(entry);
    }
    return false;
}

bool Server::can_start(Initiator initiator, const Request& request) {
    const auto backlog = backlogs_.find(initiator);
    return request.header.sequence == started_[initiator] + 1 &&
           (backlog == backlogs_.end() || backlog->second.started.empty() ||
            ((request.header.flags & am::Header::overlaps) != 0 &&
             !backlog->second.started.back().plan.needs_gpu));
}

// Finishes and starts what can be.
void Server::go_on(Initiator initiator, Backlog& backlog) {
    for (;;) {
        if (!backlog.started.empty() && backlog.started.front().payload.done()) {
            KeptRequest& first = backlog.started.front();
            if (first.plan.needs_gpu) {
                if (!std::exchange(first.waits_for_gpu, true)) {
                    worker_.defer([this, &backlog] { finish_with_gpu(backlog); });
                }
                return;
            }
            finish(first.request, first.plan);
            backlog.started.pop_front();
        } else if (!backlog.early.empty() && can_start(initiator, backlog.early.begin()->second.request)) {
            start(initiator, backlog.early.extract(backlog.early.begin()).mapped().request);
        } else {
            return;
        }
    }
}

void Server::start(Initiator initiator, const Request& request) {
    const std::optional<am::Plan> plan =
        am::inspect(request.records, request.bulk_size, segments_, node_for(request));
    if (!plan || (plan->result_size != 0 && !request.wants_reply())) {
        refuse(request.header);
    }
    const std::size_t bulk_size = request.bulk_size.value_or(0);
    ++started_[initiator];
    am::keep_order();
    if (request.payload == nullptr && !plan->needs_gpu) [[likely]] {
        copy_bytes(plan->bulk_target, request.bulk_data, bulk_size);
        if (const auto backlog = backlogs_.find(initiator);
            backlog == backlogs_.end() || backlog->second.started.empty()) {
            return finish(request, *plan);
        }
    }
    KeptRequest& kept = backlogs_[initiator].started.emplace_back(request);
    kept.plan = *plan;
    if (request.payload != nullptr) {
        if (plan->on_device) {
            kept.buffer = staging_->take_buffer(bulk_size);
        }
        worker_.fabric().receive(request.payload,
                                 {plan->on_device ? kept.buffer.data() : plan->bulk_target, bulk_size},
                                 request.header.pe, kept.payload);
    }
}

void Server::reply(const Request& request, const fabric::Message& message) {
    worker_.send(request.sender,
                 {0, request.header.sequence, 0, 0, am::Header::Kind::reply, request.header.flags}, message);
}

void Server::finish(const Request& request, const am::Plan& plan) {
    if (plan.result_in_place != nullptr) {
        return reply(request,
                     {.header = {}, .data = {plan.result_in_place, plan.result_size}, .in_place = true});
    }
    Message& message = messages_.take();
    std::byte* const results = message.buffer.at_least(plan.result_size);
    am::execute(request.records, segments_, results, node_for(request));
    if (request.wants_reply()) {
        reply(request, {.header = {}, .data = {results, plan.result_size}, .sent = &message.sent});
    }
    messages_.give_back(message);
}

// As finish, but it waits for the GPU, so it holds the worker's lock only to use the fabric.
void Server::finish_with_gpu(Backlog& backlog) {
    std::unique_lock lock(worker_);
    KeptRequest& kept = backlog.started.front();
    Message& message = messages_.take();
    lock.unlock();
    const Request& request = kept.request;
    const am::Plan& plan = kept.plan;
    const std::size_t bulk_size = request.bulk_size.value_or(0);
    if (request.payload != nullptr && plan.on_device) {
        // The last piece of a put wants a reply or is copied at once, so later requests follow all of it.
        staging_->unload(std::move(kept.buffer), {plan.bulk_target, bulk_size}, request.wants_reply());
    } else if (request.payload == nullptr && bulk_size != 0) {
        segments_.device()->copier->copy(plan.bulk_target, 0, request.bulk_data, 0, {bulk_size, 1});
    }
    const auto send = [&](const std::byte* results, Completion& sent) {
        lock.lock();
        if (request.wants_reply()) {
            reply(request, {{}, {results, plan.result_size}, &sent, plan.result_in_place != nullptr});
        }
    };
    if (plan.result_in_place == nullptr ||
        !staging_->load({plan.result_in_place, plan.result_size},
                        [&](PacketPool::Packet& copy) { send(copy.data(), copy.leaving); })) {
        std::byte* const results = message.buffer.at_least(plan.result_size);
        am::execute(request.records, segments_, results, node_for(request));
        send(results, message.sent);
    }
    messages_.give_back(message);
    backlog.started.pop_front();
    advance();
}

} // namespace isoshmem::batched
