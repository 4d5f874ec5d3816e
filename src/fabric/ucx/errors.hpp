// Turns UCX's statuses, and the failures that it only logs, into messages that name a remedy.
#pragma once

#include <ucp/api/ucp.h>

#include <string_view>

namespace isoshmem {

/// Throws an Error unless the status is UCS_OK.
void check(ucs_status_t status, std::string_view action);

/// The same for the making of an endpoint, which also fails if that PE has died.
void check_connection(ucs_status_t status, int pe);

/// Ends the job unless the status is UCS_OK. Callable from UCX's callbacks.
void check_traffic(ucs_status_t status, int pe) noexcept;

/// Set while this thread makes a worker. That can fail without harm, so a lack of sockets then ends nothing.
inline thread_local bool is_making_worker = false;

/// From now on, a shortage that UCX only logs ends the job, and its lines about a dead peer wait for the
/// launcher's. `library` is from dlopen.
void watch_ucx_log(void* library);

/// For a PE that exits. That its connections break, or that its other threads leave messages unmatched, is no
/// news.
void silence_ucx_log();

} // namespace isoshmem
