// Starts a put, get or atomic: one look-up in the route table, and one attempt on that route's hot path.
//
// A Call has the operation's kind, and two functions that take the context, the world's number of the PE and
// the routine's other arguments:
//   try_start<Route>  reports no errors, and returns false if it has done nothing
//   check_and_start   is the slow path, and returns the segment
//
// Each step is a function of its own. It then saves only the registers that it needs, and each of the many
// typed routines is little more than a jump.
#pragma once

#include "api/define.hpp"
#include "rma/hot_path.hpp"

namespace isoshmem::api {

template <class Call>
[[gnu::noinline]] void start_slowly(Context& context, int pe, auto... arguments) noexcept {
    scoped([&] {
        context.note_slow_path(Call::operation, pe, Call::check_and_start(context, pe, arguments...));
    });
}

template <class Call, Route route>
[[gnu::noinline, gnu::flatten]] void start_on(Context& context, int pe, auto... arguments) noexcept {
    if (aborting_on_error([&] { return Call::template try_start<route>(context, pe, arguments...); }))
        [[likely]] {
        current_call.site = nullptr;
    } else {
        start_slowly<Call>(context, pe, arguments...);
    }
}

[[noreturn, gnu::noinline]] inline void reject_pe(const Context& context, int pe) noexcept {
    scoped([&] { context.world_pe(pe); });
    __builtin_unreachable();
}

template <class Call>
[[gnu::noinline]] void start(shmem_ctx_t ctx, int rank, auto... arguments) noexcept {
    Context& context = *aborting_on_error([&] { return &context_of(ctx); });
    int pe = rank;
    if (!context.is_world_pe(rank)) [[unlikely]] {
        if (!context.pes().has_rank(rank)) {
            reject_pe(context, rank);
        }
        pe = context.pes().pe(rank);
    }
    const Route route = context.known_route(Call::operation, pe);
    if (route == Route::rma) {
        start_on<Call, Route::rma>(context, pe, arguments...);
    } else if (route == Route::am) {
        start_on<Call, Route::am>(context, pe, arguments...);
    } else if (route == Route::direct) {
        start_on<Call, Route::direct>(context, pe, arguments...);
    } else {
        start_slowly<Call>(context, pe, arguments...);
    }
}

} // namespace isoshmem::api
