// Stamps out the exported routines.
//
// Each is defined under its pshmem_ name, with the shmem_ name as a weak alias, so a tool may replace any of
// them. It records its name for messages, and lets no exception escape.
#pragma once

#include "device/pointers.hpp"
#include "runtime/life_cycle.hpp"

#include <shmem/constants.h>
#include <shmem/declare.h>

namespace isoshmem::api {

/// Shows a call to the diagnostics, and marks its end.
class CallScope {
public:
    [[gnu::always_inline]] CallScope() {
        if (Diagnostics::instance() != nullptr) [[unlikely]] {
            Diagnostics::instance()->enter_call();
        }
    }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    [[gnu::always_inline]] ~CallScope() {
        if (Diagnostics::instance() != nullptr) [[unlikely]] {
            Diagnostics::instance()->leave_call();
        }
        current_call.site = nullptr;
    }
};

[[gnu::always_inline]] inline auto aborting_on_error(const auto& body) {
    try {
        return body();
    } catch (const std::exception& error) {
        abort_job(error);
    }
}

/// Once this is inlined, the return address is that of the exported routine.
[[gnu::always_inline]] inline auto named(const char* routine, const auto& body) {
    current_call = {routine, __builtin_return_address(0)};
    return aborting_on_error(body);
}

/// An error is reported within the scope, while the call's site is still known.
[[gnu::always_inline]] inline auto scoped(const auto& body) {
    const CallScope scope;
    return aborting_on_error(body);
}

[[gnu::always_inline]] inline auto guarded(const char* routine, const auto& body) {
    current_call = {routine, __builtin_return_address(0)};
    return scoped(body);
}

inline Handle handle_of(const void* handle) {
    return reinterpret_cast<Handle>(handle);
}

inline Context& context_of(shmem_ctx_t ctx) {
    return ctx == SHMEM_CTX_DEFAULT ? default_context() : runtime().context(handle_of(ctx));
}

inline Team& team_of(shmem_team_t team) {
    return runtime().team(handle_of(team));
}

/// Shows the diagnostics, if there are any, the operation that `describe()` gives. True if they have put it
/// off.
[[gnu::always_inline]] inline bool is_put_off(Context& context, const auto& describe) {
    if (context.observer() == nullptr) [[likely]] {
        return false;
    }
    return ContextDiagnostics::of(context)->intercept(describe());
}

/// Calls `tell` with the diagnostics, if there are any.
[[gnu::always_inline]] inline void if_diagnosed(const auto& tell) {
    if (Diagnostics* const diagnostics = Diagnostics::instance()) [[unlikely]] {
        tell(*diagnostics);
    }
}

/// Collective under the checker. Comes before each collective.
[[gnu::always_inline]] inline void announce(Group& group, const CollectiveCall& call) {
    if_diagnosed([&](Diagnostics& diagnostics) { diagnostics.before_collective(group, call); });
}

template <class T>
T* not_null(const char* name, T* pointer) {
    if (pointer == nullptr) [[unlikely]] {
        fail("{} is NULL. Pass the address of a buffer or a variable.", name);
    }
    return pointer;
}

/// For the local side of a transfer.
inline std::byte* local_buffer(const char* name, const void* buffer) {
    return static_cast<std::byte*>(const_cast<void*>(not_null(name, buffer)));
}

/// For a pointer that the CPU will follow, unless it is null.
template <class T>
T* on_host(const char* name, T* pointer) {
    if (device::is_recognising()) [[unlikely]] {
        device::require_host_pointer(name, static_cast<const void*>(pointer));
    }
    return pointer;
}

/// For any other pointer to the caller's own memory.
template <class T>
T* required(const char* name, T* pointer) {
    return on_host(name, not_null(name, pointer));
}

} // namespace isoshmem::api

/// `enter` is guarded, or named for a routine whose body calls scoped itself.
#define ISOSHMEM_DEFINE_BY(enter, result, name, parameters, ...)                                             \
    result p##name parameters {                                                                              \
        return isoshmem::api::enter(#name, [&] { return __VA_ARGS__; });                                     \
    }                                                                                                        \
    extern "C" __attribute__((weak, alias("p" #name))) result name parameters;

/// Defines a routine as an expression.
#define ISOSHMEM_DEFINE_AS(...) ISOSHMEM_DEFINE_BY(guarded, __VA_ARGS__)

/// The same for an extension, which has no twin.
#define ISOSHMEM_DEFINE_EXTENSION(result, name, parameters, ...)                                             \
    result name parameters {                                                                                 \
        return isoshmem::api::guarded(#name, [&] { return __VA_ARGS__; });                                   \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and whole argument lists

/// Defines a row of a table as a call of api::shmem<family><element>.
#define ISOSHMEM_DEFINE(result, stem, family, element, parameters, arguments)                                \
    ISOSHMEM_DEFINE_AS(result, shmem##stem, parameters, isoshmem::api::shmem##family<element> arguments)

/// The same for an operation. Its function takes the context first, and calls scoped itself.
#define ISOSHMEM_DEFINE_ON_DEFAULT_CTX(result, stem, family, element, parameters, arguments)                 \
    ISOSHMEM_DEFINE_BY(named, result, shmem##stem, parameters,                                               \
                       isoshmem::api::shmem##family<element>(SHMEM_CTX_DEFAULT, ISOSHMEM_UNPACK arguments))

#define ISOSHMEM_DEFINE_WITH_CTX(result, stem, family, element, parameters, arguments)                       \
    ISOSHMEM_DEFINE_ON_DEFAULT_CTX(result, stem, family, element, parameters, arguments)                     \
    ISOSHMEM_DEFINE_BY(named, result, shmem_ctx##stem, (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters),        \
                       isoshmem::api::shmem##family<element>(ctx, ISOSHMEM_UNPACK arguments))

#define ISOSHMEM_DEFINE_EXTENSION_WITH_CTX(result, stem, family, element, parameters, arguments)             \
    result shmemx##stem parameters {                                                                         \
        return isoshmem::api::named("shmemx" #stem, [&] {                                                    \
            return isoshmem::api::shmem##family<element>(SHMEM_CTX_DEFAULT, ISOSHMEM_UNPACK arguments);      \
        });                                                                                                  \
    }                                                                                                        \
    result shmemx_ctx##stem(shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters) {                                   \
        return isoshmem::api::named("shmemx_ctx" #stem, [&] {                                                \
            return isoshmem::api::shmem##family<element>(ctx, ISOSHMEM_UNPACK arguments);                    \
        });                                                                                                  \
    }

// NOLINTEND(bugprone-macro-parentheses)
