#include "transport/am_server.hpp"

#include "base/error.hpp"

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

Server::Server(ucp_worker_h worker, Outbox& outbox, const Segments& segments, const Header& identity,
               int n_pes)
    : worker_(worker), outbox_(outbox), segments_(segments), identity_(identity), n_pes_(n_pes) {
    listen<&Server::receive>(worker, request_id, this);
}

bool Server::receive(const Arrival& arrival) {
    const std::optional<Header> header = read_header(arrival.header, identity_.job, n_pes_);
    if (!header) {
        return false;
    }
    const bool bulk = (header->flags & Header::bulk) != 0;
    const std::uint64_t key = static_cast<std::uint64_t>(header->pe) << 16 | header->channel;
    Stream& stream = streams_.try_emplace(key, Stream{this}).first->second;
    if (arrival.reply_to == nullptr || (arrival.rendezvous && !bulk) || header->sequence < stream.next) {
        refuse(*header);
    }
    const Request request{*header,
                          bulk ? arrival.header.subspan(sizeof(Header)) : arrival.eager_data(),
                          bulk ? std::optional(arrival.size) : std::nullopt,
                          arrival.data,
                          arrival.rendezvous,
                          arrival.reply_to};
    if (header->sequence == stream.next && !stream.landing) {
        start(stream, request);
        catch_up(stream);
    } else {
        stream.early.try_emplace(header->sequence, request);
    }
    return arrival.rendezvous;
}

void Server::start(Stream& stream, const Request& request) {
    const std::optional<Plan> plan = inspect(request.records, request.bulk_size, segments_);
    if (!plan) {
        refuse(request.header);
    }
    const std::size_t bulk_size = request.bulk_size.value_or(0);
    keep_order();
    if (request.rendezvous) {
        stream.landing.emplace(request);
        stream.landing_plan = *plan;
        if (plan->on_device) {
            stream.berth = dock_->take_berth(bulk_size);
        }
        std::byte* const target = plan->on_device ? stream.berth.data() : plan->bulk_target;
        const ucp_request_param_t parameters = calling_on_arrival<&Stream::landed>(&stream);
        return follow_up<&Stream::landed>(
            ucx().am_recv_data(worker_, request.bulk_data, target, bulk_size, &parameters), &stream);
    }
    if (plan->on_device && request.bulk_size) {
        segments_.device()->copier->copy(plan->bulk_target, 0,
                                         static_cast<const std::byte*>(request.bulk_data), 0, {bulk_size, 1});
    } else {
        copy_bytes(plan->bulk_target, request.bulk_data, bulk_size);
    }
    finish(stream, request, *plan);
}

void Server::Stream::landed(ucs_status_t status) {
    if (landing) {
        check_traffic(status, landing->request.header.pe);
        if (landing_plan.on_device) {
            // The last piece of a put wants a reply or is copied at once, so later requests follow all of it.
            server->dock_->unload(std::move(berth),
                                  {landing_plan.bulk_target, landing->request.bulk_size.value_or(0)},
                                  (landing->request.header.flags & Header::wants_reply) != 0);
        }
        server->finish(*this, landing->request, landing_plan);
        landing.reset();
        server->catch_up(*this);
    }
}

void Server::finish(Stream& stream, const Request& request, const Plan& plan) {
    ++stream.next;
    if ((request.header.flags & Header::wants_reply) == 0) {
        if (plan.result_size != 0) {
            refuse(request.header);
        }
        return execute(request.records, segments_, nullptr);
    }
    Packet& reply = outbox_.take();
    reply.header = identity_;
    reply.header.sequence = request.header.sequence;
    const Outbox::Envelope to{request.reply_to, request.header.pe, reply_id};
    if (plan.result_in_place != nullptr && reply_in_place(to, reply, plan)) {
        return;
    }
    const std::span<std::byte> results = reply.buffer(plan.result_size);
    execute(request.records, segments_, results.data());
    outbox_.send(to, reply, results);
}

bool Server::reply_in_place(const Outbox::Envelope& to, Packet& reply, const Plan& plan) {
    const Bytes result(plan.result_in_place, plan.result_size);
    if (!plan.on_device) {
        outbox_.send_in_place(to, reply, result, nullptr);
        return true;
    }
    return dock_->load(result, [&](PacketPool::Packet& copy) {
        outbox_.send_in_place(to, reply, {copy.data(), result.size()}, &copy.leaving);
    });
}

void Server::catch_up(Stream& stream) {
    while (!stream.landing && !stream.early.empty() && stream.early.begin()->first == stream.next) {
        start(stream, stream.early.extract(stream.early.begin()).mapped().request);
    }
}

} // namespace isoshmem::am
