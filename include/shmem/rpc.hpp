// Runs functions on other PEs, many in each message.
#pragma once

#include "aggregator.hpp"
#include "detail/rpc/element_calls.hpp"
#include "detail/rpc/key_calls.hpp"
#include "messages/future.hpp"

namespace shmem {

/// Carries remote procedure calls: its own, and the `visit` and `_async` operations of containers. A
/// container uses the thread's newest rpc on its team, or else the newest on the world.
///
/// It is an aggregator, whose rules apply. A PE runs the functions that have arrived, one at a time, only
/// while it is in a call, a visit, poll, finish or a future's wait. Functions may start further calls.
/// Waiting for a future or making a collective call there throws std::logic_error. From one PE to another,
/// the program's calls run in order.
///
/// Arguments are copied. A string or vector arrives as a view if the function takes one. A container, a
/// dist_object or an rpc arrives as a reference to the target's own, which must exist until finish.
class rpc : public detail::distributed {
public:
    /// Collective. Throws on all members alike, for instance if they run different programs.
    template <class = void> // so that a program with no rpc need not compile it
    explicit rpc(const shmem::team& members = shmem::team::world(), const aggregator_options& options = {})
        : calls_(members, options) {
        enroll(calls_.channel().id());
    }

    /// The members, among whom PEs are numbered.
    const shmem::team& team() const noexcept { return calls_.members(); }

    /// Runs `f(args...)` on `pe`, and gives a future of its result. If `f` gives a future, the result is that
    /// future's. If it throws, the future holds a remote_error. Throws std::out_of_range if there is no such
    /// PE.
    template <remote_function F, class... Args>
    [[nodiscard]] auto call(int pe, F, Args&&... args) {
        using function = detail::bound<F, std::remove_reference_t<Args>...>;
        using returned = decltype(function::invoke(calls_, nullptr));
        return send<function, typename detail::awaited<returned>::type>(pe, args...);
    }

    /// The same with no reply. An exception from `f` ends the job.
    template <remote_function F, class... Args>
    void post(int pe, F, Args&&... args) {
        send<detail::bound<F, std::remove_reference_t<Args>...>, detail::no_reply>(pe, args...);
    }

    /// Sends what is buffered and runs what has arrived. For a PE that computes for long.
    void poll() { calls_.channel().poll(); }

    /// Collective. Returns when every call has run, those that functions and continuations started included,
    /// and every future is ready. It then acts as a barrier, and more calls may follow. `others` are
    /// aggregators of the same team that functions push to, or whose handlers make calls.
    ///
    /// If an owner had no memory for a visit, all members throw out_of_memory.
    template <class... Items>
    void finish(aggregator<Items>&... others) {
        detail::exchange::finish({&calls_.channel(), &detail::access::exchange_of(others)...});
        const auto all = detail::values_of_all(team(), std::exchange(calls_.failures(), 0));
        for (std::size_t member = 0; member < all.size(); ++member) {
            if (all[member].value != 0) {
                detail::raise<out_of_memory>("shmem::rpc: PE ", member,
                                             " of the team is out of local memory, and left out ",
                                             all[member].value, " calls.");
            }
        }
    }

private:
    template <class Function, class Result>
    struct server {
        static void serve(detail::calls& here, detail::arrivals& rest) {
            detail::arrivals::call call = rest.take();
            const auto number = detail::unpack<detail::reply_number<Result>>(call.fields);
            detail::reply<Result>::answer(here, call.from, number,
                                          [&] { return Function::invoke(here, call.fields); });
        }
    };

    template <class Function, class Result, class... Args>
    auto send(int pe, Args&... args) {
        team().require_member("shmem::rpc", pe);
        return detail::send_call<server<Function, Result>, Result, detail::nothing,
                                 typename detail::argument<Args>::sent...>(
            {calls_, pe}, {}, detail::argument<Args>::send(args)...);
    }

    detail::calls calls_;
};

} // namespace shmem
