// Starts a put, get or atomic by the quickest path that accepts it.
//
// A Call has the operation's kind, and two functions that take the context, the world's number of the PE and
// the routine's other arguments:
//   try_start<FastPath>  reports no errors, and returns false if it has done nothing
//   check_and_start      is the general path
//
// Each step is a function of its own. It then saves only the registers that it needs, and each of the many
// typed routines is little more than a jump.
#pragma once

#include "api/define.hpp"
#include "rma/fast_path.hpp"

namespace isoshmem::api {

template <class Call>
[[gnu::noinline]] void start_in_general(Context& context, int pe, auto... arguments) noexcept {
    scoped([&] { Call::check_and_start(context, context.world_pe(pe), arguments...); });
}

template <class Call, FastPath path>
[[gnu::noinline, gnu::flatten]] void start_fast(Context& context, int pe, auto... arguments) noexcept {
    const bool started = aborting_on_error([&]() __attribute__((always_inline)) {
        if constexpr (path != FastPath::any) {
            return Call::template try_start<path>(context, pe, arguments...);
        } else {
            return context.has_fast_path_to(pe) &&
                   Call::template try_start<path>(context, context.pes().terms().at(pe), arguments...);
        }
    });
    if (started) [[likely]] {
        current_call.site = nullptr;
    } else if constexpr (path != FastPath::any) {
        start_fast<Call, FastPath::any>(context, pe, arguments...);
    } else {
        start_in_general<Call>(context, pe, arguments...);
    }
}

template <class Call>
[[gnu::noinline]] void start(shmem_ctx_t ctx, int pe, auto... arguments) noexcept {
    Context& context = *aborting_on_error([&] { return &context_of(ctx); });
    if (context.may_take(Route::rma, Call::operation, pe)) {
        start_fast<Call, FastPath::rma_heap>(context, pe, arguments...);
    } else if (context.may_take(Route::am, Call::operation, pe)) {
        start_fast<Call, FastPath::am_heap>(context, pe, arguments...);
    } else {
        start_fast<Call, FastPath::any>(context, pe, arguments...);
    }
}

} // namespace isoshmem::api
