// Fills the table that inlined operations read.
#pragma once

#include "runtime/handles.hpp"
#include "runtime/job.hpp"

namespace isoshmem::inline_table {

void fill(const Job& job);

/// Sends every operation to the exported routines.
void clear();

/// The same while other threads may be using the table.
void leave_out_everything();

/// Sends every operation on static data there.
void leave_out_statics();

/// For a context that numbers PEs as the world does.
void add_context(Handle handle);
void remove_context(Handle handle);

/// A MailSender::Observer. While any context has incomplete mail, fence and quiet have more to do.
void note_mail(bool incomplete);

} // namespace isoshmem::inline_table
