#include "api/requests.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem::api {
namespace {

// Up to here, the first steps of a collective take less time than waking the agent.
constexpr std::size_t longest_started_by_caller = 32 * kib;

int start_request(Form form, Group* group, Task task, bool is_long = false) {
    *form.request = reinterpret_cast<shmemx_req_h>(runtime().engine().start(group, std::move(task), is_long));
    if_detecting_races([&](races::Detector& races) { races.after_start(handle_of(*form.request)); });
    return 0;
}

Task await_quiet(Flush flush) {
    co_await until([&] { return flush.is_done(); });
}

Task start_quiet(Context& context) {
    if (ContextDiagnostics* const diagnostics = ContextDiagnostics::of(context)) {
        diagnostics->check_thread();
        context.observer()->before_completion(std::nullopt);
    }
    return await_quiet(context.start_quiet());
}

int quiet_nb(shmem_ctx_t ctx, Form form) {
    return start_request(form, nullptr, ctx != SHMEM_CTX_INVALID ? start_quiet(context_of(ctx)) : Task());
}

int sync_nb(Group& group, Form form) {
    return start_collective(form, group, {.family = "non-blocking sync"}, sync_members(group));
}

int barrier_nb(Group& group, Form form) {
    return start_collective(form, group, {},
                            one_after_the_other(start_quiet(group.context()), sync_members(group)));
}

int end_request(shmemx_req_h* request, bool waits) {
    if (*required("request", request) == SHMEMX_REQ_INVALID) {
        return -1;
    }
    Engine& engine = runtime().engine();
    if (waits) {
        engine.wait(handle_of(*request));
    } else if (!engine.test(handle_of(*request))) {
        if_diagnosed([](Diagnostics& diagnostics) { diagnostics.note_poll(); });
        return 1;
    }
    if_detecting_races([&](races::Detector& races) { races.after_end(handle_of(*request)); });
    *request = SHMEMX_REQ_INVALID;
    return 0;
}

void complete_locally(shmem_ctx_t ctx) {
    if (ctx != SHMEM_CTX_INVALID) {
        context_of(ctx).complete_locally();
    }
}

} // namespace

int start_collective(Form form, Group& group, const CollectiveCall& call, Task task) {
    if_diagnosed([&](Diagnostics& diagnostics) {
        task = one_after_the_other(diagnostics.checks_for(group, call), std::move(task));
    });
    return start_request(form, &group, std::move(task),
                         std::max(call.dest.size, call.source.size) > longest_started_by_caller);
}

} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_req_test, (shmemx_req_h* request), end_request(request, false))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_req_wait, (shmemx_req_h* request), end_request(request, true))

ISOSHMEM_DEFINE_EXTENSION(int, shmemx_barrier_all_nb, (shmemx_req_h* request), barrier_nb(runtime().world(), non_blocking(request)))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_sync_all_nb, (shmemx_req_h* request), sync_nb(runtime().world(), non_blocking(request)))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_team_sync_nb, (shmem_team_t team, shmemx_req_h* request),
                          sync_nb(team_of(team).group(), non_blocking(request)))

ISOSHMEM_DEFINE_EXTENSION(int, shmemx_quiet_nb, (shmemx_req_h* request), quiet_nb(SHMEM_CTX_DEFAULT, non_blocking(request)))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_ctx_quiet_nb, (shmem_ctx_t ctx, shmemx_req_h* request), quiet_nb(ctx, non_blocking(request)))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_local_complete, (), complete_locally(SHMEM_CTX_DEFAULT))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_ctx_local_complete, (shmem_ctx_t ctx), complete_locally(ctx))
// clang-format on
