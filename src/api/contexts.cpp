#include "api/define.hpp"

#include <shmem/contexts.h>
#include <shmem/extensions/routes.h>

namespace isoshmem::api {
namespace {

// The options are promises about how the context will be used. Every context is as cheap as they would allow.
int create(shmem_team_t team, long options, shmem_ctx_t* ctx) {
    *required("ctx", ctx) = SHMEM_CTX_INVALID;
    if (team != SHMEM_TEAM_INVALID &&
        (options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE)) == 0) {
        *ctx = reinterpret_cast<shmem_ctx_t>(
            runtime().create_context(handle_of(team), (options & SHMEM_CTX_PRIVATE) != 0));
    }
    return *ctx != SHMEM_CTX_INVALID ? 0 : -1;
}

Context& context_of_this_thread(shmem_ctx_t ctx) {
    Context& context = context_of(ctx);
    if (const ContextDiagnostics* const diagnostics = ContextDiagnostics::of(context)) [[unlikely]] {
        diagnostics->check_thread();
    }
    return context;
}

void destroy(shmem_ctx_t ctx) {
    if (ctx != SHMEM_CTX_INVALID && !has_ended()) {
        context_of_this_thread(ctx);
        runtime().destroy_context(handle_of(ctx));
    }
}

int get_team(shmem_ctx_t ctx, shmem_team_t* team) {
    const Handle handle = ctx != SHMEM_CTX_INVALID ? runtime().team_of_context(handle_of(ctx)) : 0;
    *required("team", team) = reinterpret_cast<shmem_team_t>(handle);
    return handle != 0 ? 0 : -1;
}

void unless_invalid(shmem_ctx_t ctx, const auto& action) {
    if (ctx != SHMEM_CTX_INVALID) {
        action(context_of_this_thread(ctx));
    }
}

// Batches fill up and leave by themselves, so knowing the total number of operations would change nothing.
void start_session(shmem_ctx_t ctx, long options) {
    unless_invalid(ctx, [&](Context& context) {
        if ((options & SHMEM_CTX_SESSION_BATCH) != 0) {
            context.set_batching(true);
        }
    });
}

void stop_session(shmem_ctx_t ctx) {
    unless_invalid(ctx, [](Context& context) { context.set_batching(false); });
}

void fence(shmem_ctx_t ctx) {
    unless_invalid(ctx, [](Context& context) { context.fence(); });
}

void quiet(shmem_ctx_t ctx) {
    unless_invalid(ctx, [](Context& context) { context.quiet(); });
}

void quiet_some(shmem_ctx_t ctx, const int* pes, std::size_t count) {
    unless_invalid(ctx, [&](Context& context) {
        if (count != 0) {
            const std::span given(required("target_pes", pes), byte_count(count, sizeof *pes) / sizeof *pes);
            std::vector<int> world_pes(given.begin(), given.end());
            for (int& pe : world_pes) {
                pe = context.world_pe(pe);
            }
            context.quiet(world_pes);
        }
    });
}

std::uint64_t read_counter(shmem_ctx_t ctx, shmemx_counter_t counter) {
    const TrafficCounts counts = context_of(ctx).counts();
    switch (counter) {
    case SHMEMX_COUNTER_AM_OPERATIONS:
        return counts.am_operations;
    case SHMEMX_COUNTER_AM_MESSAGES:
        return counts.am_messages;
    case SHMEMX_COUNTER_RMA_OPERATIONS:
        return counts.rma_operations;
    case SHMEMX_COUNTER_INLINE_PUTS:
    case SHMEMX_COUNTER_PACKET_PUTS:
    case SHMEMX_COUNTER_ZERO_COPY_PUTS:
        return counts.puts.at(static_cast<std::size_t>(counter - SHMEMX_COUNTER_INLINE_PUTS));
    }
    fail("counter {} does not exist. Use one of the SHMEMX_COUNTER_ constants.", static_cast<int>(counter));
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx), create(SHMEM_TEAM_WORLD, options, ctx))
ISOSHMEM_DEFINE_AS(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx),
                   create(team, options, ctx))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_destroy, (shmem_ctx_t ctx), destroy(ctx))
ISOSHMEM_DEFINE_AS(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), get_team(ctx, team))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_session_start,
                   (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t*, long), start_session(ctx, options))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_session_stop, (shmem_ctx_t ctx), stop_session(ctx))

ISOSHMEM_DEFINE_AS(void, shmem_fence, (), fence(SHMEM_CTX_DEFAULT))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_fence, (shmem_ctx_t ctx), fence(ctx))
ISOSHMEM_DEFINE_AS(void, shmem_quiet, (), quiet(SHMEM_CTX_DEFAULT))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_quiet, (shmem_ctx_t ctx), quiet(ctx))
ISOSHMEM_DEFINE_AS(void, shmem_pe_quiet, (const int* target_pes, size_t npes),
                   quiet_some(SHMEM_CTX_DEFAULT, target_pes, npes))
ISOSHMEM_DEFINE_AS(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int* target_pes, size_t npes),
                   quiet_some(ctx, target_pes, npes))

ISOSHMEM_DEFINE_EXTENSION(uint64_t, shmemx_ctx_counter, (shmem_ctx_t ctx, shmemx_counter_t counter),
                          read_counter(ctx, counter))
// clang-format on
