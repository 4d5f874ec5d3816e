// What a process can tell of its launcher before it connects, or without connecting.
#pragma once

namespace isoshmem {

bool has_pmix_server();
bool under_oshrun();

/// The PE number in the launcher's environment, for messages that precede the connection.
int announced_pe();

/// Whether the launcher may be asked to relay an event to the other PEs.
bool launcher_survives_events();

// These throw an Error if the job could not work.
void refuse_launcher_without_pmix();
void refuse_start_after_mpi();

} // namespace isoshmem
