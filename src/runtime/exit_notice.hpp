// How the PEs hear of a global exit. Not every launcher can relay a message, so it travels through a word in
// each PE's control segment: to the leader of every node, and from there to the node's other PEs.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

/// Tells all other PEs. It waits for the network, and so for ever if a node does not answer.
void send_exit_notice(Runtime& runtime, int status);

/// Starts a thread that sleeps until another PE's notice arrives, and then calls `heard` with its status.
void listen_for_exit_notice(const Job& job, void (*heard)(int status));

/// Ends that thread, if there is one.
void stop_listening_for_exit_notice();

/// For a forked child, which does not have the thread.
void forget_exit_listener();

} // namespace isoshmem
