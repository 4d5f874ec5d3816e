// Results that are still on their way.
#pragma once

#include "../detail/rpc/future_state.hpp"
#include "../detail/rpc/visit_fwd.hpp"

namespace shmem {
namespace detail {

/// `type` is the T of a future<T>, and otherwise the type itself.
template <class R>
struct awaited {
    using type = R;
};
template <class T>
struct awaited<future<T>> {
    using type = T;
};

template <class R>
concept is_future = !std::is_same_v<R, typename awaited<R>::type>;

/// Calls `f` with a future's value: with nothing for a future<void>, and with the fields of a tuple if it
/// does not take the whole.
template <class T, class F>
auto call_with(F& f, const result_t<T>& value) {
    if constexpr (std::is_void_v<T>) {
        return f();
    } else if constexpr (std::invocable<F&, const result_t<T>&>) {
        return f(value);
    } else {
        return std::apply(f, value);
    }
}

} // namespace detail

/// A value or an exception that a remote call will bring. Copies share it. A future belongs to the thread
/// that made it.
template <class T>
class future {
    using state = detail::future_state<T>;

public:
    /// What it will hold.
    using value_type = T;

    /// One with no result to come. Using it throws std::logic_error, and so does using one that was moved
    /// from.
    future() = default;

    /// For the library.
    explicit future(detail::intrusive_ptr<state> shared) noexcept : state_(std::move(shared)) {}

    /// Whether it has a result to come, or has one already.
    bool valid() const noexcept { return static_cast<bool>(state_); }

    /// Whether the result has come. It sends and handles nothing; rpc::poll does.
    bool ready() const { return shared()->is_ready(); }

    /// Sends what is buffered, and serves other PEs' calls until the result has come. Throws std::logic_error
    /// if it would have to wait inside a remote function, a handler or a continuation.
    void wait() const { shared()->wait(); }

    /// Waits, and gives the value or throws the exception. A temporary future gives a copy.
    ///@{
    decltype(auto) get() const& {
        wait();
        [[maybe_unused]] const auto& value = state_->value();
        if constexpr (!std::is_void_v<T>) {
            return value;
        }
    }
    T get() && {
        wait();
        const detail::intrusive_ptr<state> own = std::move(state_);
        [[maybe_unused]] auto& value = own->value();
        if constexpr (std::is_copy_constructible_v<T>) {
            return own.is_unique() ? T(std::move(value)) : T(value);
        } else if constexpr (!std::is_void_v<T>) {
            return std::move(value);
        }
    }
    ///@}

    /// A future of `f(value)`, which runs on this PE when the value has come, or at once if it has. If `f`
    /// gives a future, the result is that future's. An exception, this future's or from `f`, passes to the
    /// result. `f` may capture anything and may start calls, but must not wait or make a collective call.
    template <class F>
    auto then(F f) const {
        using returned = decltype(detail::call_with<T>(f, state_->value()));
        using U = typename detail::awaited<returned>::type;
        auto step = [own = shared(),
                     f = std::move(f)](const detail::intrusive_ptr<detail::future_state<U>>& next) mutable {
            try {
                if constexpr (detail::is_future<returned>) {
                    detail::call_with<T>(f, own->value()).forward_to(next);
                } else if constexpr (std::is_void_v<U>) {
                    detail::call_with<T>(f, own->value());
                    next->fulfill({});
                } else {
                    next->fulfill(detail::call_with<T>(f, own->value()));
                }
            } catch (...) {
                next->fail(std::current_exception());
            }
        };
        return future<U>(detail::chained_state<U, decltype(step)>::after(*state_, std::move(step)));
    }

    /// For the library: what its copies share.
    const detail::intrusive_ptr<state>& shared() const {
        if (!valid()) {
            detail::raise<std::logic_error>("shmem::future: it is empty, or was moved from.");
        }
        return state_;
    }

private:
    template <class>
    friend class future;

    void forward_to(detail::intrusive_ptr<state> next) const {
        shared()->when_ready([own = state_, next = std::move(next)] {
            try {
                next->fulfill(own->value());
            } catch (...) {
                next->fail(std::current_exception());
            }
        });
    }

    detail::intrusive_ptr<state> state_;
};

/// A future that has its value already.
template <class T>
future<T> make_future(T value) {
    auto ready = detail::future_state<T>::make();
    ready->fulfill(std::move(value));
    return future<T>(std::move(ready));
}

/// The same with no value.
template <std::same_as<void> T = void>
future<T> make_future() {
    auto ready = detail::future_state<T>::make();
    ready->fulfill({});
    return future<T>(std::move(ready));
}

namespace detail {

/// A future of `gather(parts)`, or of the first exception among the parts, once all are ready.
/// `for_each(parts, f)` calls `f` on each.
template <class T, class Parts>
future<T> future_of_all(Parts parts, auto for_each, auto gather) {
    struct joint {
        Parts parts;
        std::size_t missing;
        intrusive_ptr<future_state<T>> all;
    };
    const auto shared = std::make_shared<joint>(joint{std::move(parts), 1, future_state<T>::make()});
    const auto arrive = [shared, for_each, gather] {
        if (--shared->missing != 0) {
            return;
        }
        try {
            for_each(shared->parts, [](const auto& part) { part.shared()->take_error(); });
            for_each(shared->parts, [](const auto& part) { part.get(); });
            shared->all->fulfill(gather(shared->parts));
        } catch (...) {
            shared->all->fail(std::current_exception());
        }
    };
    for_each(shared->parts, [&](const auto& part) {
        ++shared->missing;
        part.shared()->when_ready(arrive);
    });
    arrive();
    return future<T>(shared->all);
}

template <class T>
auto as_tuple(const future<T>& part) {
    if constexpr (std::is_void_v<T>) {
        return std::tuple<>();
    } else {
        return std::tuple<T>(part.get());
    }
}

} // namespace detail

/// A future of a tuple of the values, to which a future<void> adds none. It is ready when all are, and has
/// the first one's exception if any has one.
template <class... T>
auto when_all(future<T>... parts) {
    using all = std::tuple<future<T>...>;
    using values = decltype(std::tuple_cat(detail::as_tuple(parts)...));
    return detail::future_of_all<values>(
        all(std::move(parts)...),
        [](const all& futures, const auto& f) {
            std::apply([&](const auto&... part) { (f(part), ...); }, futures);
        },
        [](const all& futures) {
            return std::apply([](const auto&... part) { return std::tuple_cat(detail::as_tuple(part)...); },
                              futures);
        });
}

/// The same for any number of one type: a future of a vector, or a future<void>.
template <class T>
auto when_all(std::vector<future<T>> parts) {
    using values = std::conditional_t<std::is_void_v<T>, void, std::vector<detail::result_t<T>>>;
    return detail::future_of_all<values>(
        std::move(parts),
        [](const auto& futures, const auto& f) { std::for_each(futures.begin(), futures.end(), f); },
        []([[maybe_unused]] auto& futures) {
            detail::result_t<values> result;
            if constexpr (!std::is_void_v<T>) {
                result.reserve(futures.size());
                for (future<T>& part : futures) {
                    result.push_back(std::move(part).get());
                }
            }
            return result;
        });
}

} // namespace shmem
