// How the result of a remote call, or its exception, gets back to the caller's future.
#pragma once

#include "../../messages/future.hpp"
#include "calls.hpp"

namespace shmem::detail {

/// The result of a call whose caller wants no reply.
struct no_reply {};

/// A call has a field with the number of its reply, unless there is to be none.
template <class R>
using reply_number = std::conditional_t<std::is_same_v<R, no_reply>, nothing, std::uint64_t>;

/// A reply is a call too, with a value or with an exception's message.
template <class R>
struct reply {
    static_assert(packable<result_t<R>>,
                  "The result of a remote function must be packable. A pointer inside a type means nothing "
                  "on another PE: of a std::error_code, send value() or message(). For a struct with strings "
                  "or containers, give it a serialize function and include <shmem/cereal.hpp>.");

    enum class outcome : std::uint8_t { value, no_memory, exception };

    /// The outcome shares a word with the number.
    static std::uint64_t label(std::uint64_t number, outcome how) noexcept {
        return number << 2 | static_cast<std::uint64_t>(how);
    }

    /// Thousands of futures are outstanding, more than the cache holds. So replies are taken in groups, whose
    /// futures and continuations are prefetched.
    static void serve(calls& here, arrivals& rest) {
        constexpr std::size_t most = 16;
        const std::byte* fields[most];
        const future_base* states[most];
        std::size_t count = 0;
        do {
            states[count] = here.awaited(rest.first_word() >> 2);
            __builtin_prefetch(states[count]);
            fields[count++] = rest.take().fields;
        } while (count < most && !rest.empty() && rest.header().function == function_index<reply>);
        for (std::size_t i = 0; i < count; ++i) {
            if (states[i] != nullptr) {
                states[i]->prefetch_continuation();
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            deliver(here, fields[i]);
        }
    }

    static void deliver(calls& here, const std::byte* in) {
        const std::uint64_t labelled = unpack<std::uint64_t>(in);
        const intrusive_ptr<future_base> waiting = here.take_awaited(labelled >> 2, function_index<reply>);
        auto& state = static_cast<future_state<R>&>(*waiting);
        if (const auto how = static_cast<outcome>(labelled & 3); how == outcome::value) {
            state.fulfill(copy_of<result_t<R>>(unpack<result_t<R>>(in)));
        } else {
            const std::string text(unpack<std::string>(in));
            state.fail(how == outcome::no_memory ? std::make_exception_ptr(out_of_memory(text))
                                                 : std::make_exception_ptr(remote_error(text)));
        }
    }

    /// Replies with what `work` gives or throws. If it gives a future, the reply leaves when that is ready.
    static void answer(calls& here, int pe, std::uint64_t number, const auto& work) {
        try {
            if constexpr (is_future<decltype(work())>) {
                const auto later = work().shared();
                later->when_ready([later, self = here.self(), pe, number] {
                    if (*self != nullptr) {
                        answer(**self, pe, number, [&] { return later->value(); });
                    }
                });
            } else if constexpr (std::is_void_v<decltype(work())>) {
                work();
                here.send<reply, std::uint64_t>(pe, label(number, outcome::value));
            } else {
                here.send<reply, std::uint64_t, result_t<R>>(pe, label(number, outcome::value), work());
            }
        } catch (...) {
            refuse(here, pe, number);
        }
    }

private:
    [[gnu::cold, gnu::noinline]] static void refuse(calls& here, int pe, std::uint64_t number) {
        const auto send = [&](outcome how, const char* what) {
            here.send<reply, std::uint64_t, std::string>(pe, label(number, how),
                                                         message("on PE ", shmem_my_pe(), ": ", what));
        };
        try {
            throw;
        } catch (const out_of_memory& exception) {
            send(outcome::no_memory, exception.what());
        } catch (const std::exception& exception) {
            send(outcome::exception, exception.what());
        } catch (...) {
            send(outcome::exception, "an exception of a type that is no std::exception");
        }
    }
};

/// With nobody to tell, a want of memory is reported by finish, and any other exception ends the job.
template <>
struct reply<no_reply> {
    static void answer(calls& here, int, nothing, const auto& work) {
        try {
            static_cast<void>(work());
        } catch (const out_of_memory&) {
            ++here.failures();
        } catch (...) {
            abort_with_exception("exception in a remote function");
        }
    }
};

/// What the caller of a visit gets for a function that returns `Returned`.
template <class Returned>
using visit_result = std::conditional_t<std::is_void_v<Returned>, no_reply, typename awaited<Returned>::type>;

/// Sends a call whose fields are `first`, the number of its reply, and the rest. Gives a future<R>, or
/// nothing for no_reply.
template <class Server, class R, class First, class... Fields>
auto send_call(calls::target to, const view_t<First>& first, const view_t<Fields>&... fields) {
    if constexpr (std::is_same_v<R, no_reply>) {
        to.through.send<Server, First, Fields...>(to.pe, first, fields...);
    } else {
        auto state = future_state<R>::make();
        const std::uint64_t number = to.through.await_reply(*state, function_index<reply<R>>);
        try {
            to.through.send<Server, First, std::uint64_t, Fields...>(to.pe, first, number, fields...);
        } catch (...) {
            to.through.take_awaited(number, function_index<reply<R>>);
            throw;
        }
        return future<R>(std::move(state));
    }
}

} // namespace shmem::detail
