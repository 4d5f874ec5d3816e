// Bounds the time for which a dead, stopped or cut-off PE goes unnoticed.
#pragma once

#include "transport/transport.hpp"

namespace isoshmem {

/// From now on, the job ends if a PE owes this one an answer for SHMEM_PEER_TIMEOUT.
///
/// Any acknowledgement shows that a peer lives, so an idle PE sends only one ping a second: to the next PE,
/// even on its own node. That way every PE is missed, although nobody talks to it.
void start_heartbeats(Transport& transport);

/// Before the agent starts, so that it never has to wait for the launcher or for a connection.
void connect_for_heartbeats(Transport& transport);

} // namespace isoshmem
