// Starts a put over the network by the protocol that suits its size.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

/// Calls `send(sender, payload)`. A payload that is marked as a packet already goes as it is; any other may
/// be replaced by a copy in one. With no packet to be had it goes zero-copy, so a put never waits for the
/// pool.
template <class Send>
void issue_put(Context& context, int pe, Traffic traffic, Urgency urgency, Payload payload,
               const Send& send) {
    const ContextTerms& terms = context.terms();
    context.issue(pe, traffic, urgency, [&]<class Sender>(Sender& sender) {
        if (payload.protocol == Protocol::packet) {
            return send(sender, payload);
        }
        payload.protocol = terms.protocols.choose(Sender::route, payload.size, [&] {
            return payload.reusable == nullptr && terms.registry != nullptr &&
                   terms.registry->handle_for(payload.data, payload.size) != nullptr;
        });
        if (payload.protocol == Protocol::packet) {
            if (PacketPool::Packet* const packet = terms.packets.borrow()) {
                std::memcpy(packet->data(), payload.data, payload.size);
                send(sender, Payload{packet->data(), payload.size, &packet->leaving, Protocol::packet});
                return terms.packets.give_back(*packet);
            }
            payload.protocol = Protocol::zero_copy;
        }
        send(sender, payload);
    });
}

} // namespace isoshmem
