// Bounds the time for which a dead, stopped or cut-off PE goes unnoticed.
#pragma once

#include "routes/network/network.hpp"

namespace isoshmem {

/// Ends the job if a PE owes this one an answer for `timeout` seconds.
///
/// Any acknowledgement shows that a peer lives, so an idle PE sends only one ping a second: to the next PE,
/// even on its own node. That way every PE is missed, although nobody talks to it.
Network::Heartbeat heartbeat_for(const Layout& layout, int timeout);

/// So that the agent never has to wait for the launcher or for a connection.
void connect_for_heartbeats(Network& network, const Layout& layout);

} // namespace isoshmem
