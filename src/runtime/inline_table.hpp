// Fills the table that inlined operations read.
#pragma once

#include "base/handles.hpp"
#include "runtime/job.hpp"

namespace isoshmem::inline_table {

void fill(const Job& job);

/// Sends every operation to the exported routines.
void clear();

/// The same for all but fence and quiet, while other threads may be using the table. The inline forms cannot
/// tell a local buffer that is on a GPU.
void leave_out_operations();

/// Sends every operation on static data there.
void leave_out_statics();

/// For a context that numbers PEs as the world does.
void add_context(Handle handle);
void remove_context(Handle handle);

/// For Transport::note_incomplete. While any sender has incomplete operations, fence and quiet have more to
/// do.
void note_incomplete(bool incomplete);

} // namespace isoshmem::inline_table
