// What copies of a future share, and how its continuations come to run.
#pragma once

#include "../aggregator/exchange.hpp"
#include "../types/wire.hpp"
#include "free_lists.hpp"
#include "intrusive_ptr.hpp"

namespace shmem::detail {

/// Work that waits for a future. It keeps itself alive until it has run.
struct continuation {
    continuation* next = nullptr;

    virtual ~continuation() = default;
    virtual void run() noexcept = 0;
};

/// First in, first out.
struct continuation_list {
    continuation* first = nullptr;
    continuation* last = nullptr;

    void append(continuation_list others) noexcept;
};

class future_base {
public:
    future_base() = default;
    future_base(const future_base&) = delete;
    future_base& operator=(const future_base&) = delete;

    /// An exception that nobody has looked at would otherwise be lost without a word.
    virtual ~future_base();

    // NOLINTNEXTLINE(misc-new-delete-overloads): it is matched by the sized delete
    static void* operator new(std::size_t size) { return free_lists::allocate(size); }
    static void operator delete(void* memory, std::size_t size) noexcept {
        free_lists::deallocate(memory, size);
    }

    // For a value or a capture with an extended alignment.
    static void* operator new(std::size_t size, std::align_val_t alignment) {
        return ::operator new(size, alignment);
    }
    static void operator delete(void* memory, std::align_val_t alignment) noexcept {
        ::operator delete(memory, alignment);
    }

    bool is_ready() const noexcept { return is_ready_; }

    void wait() const;

    /// The exception, if there is one. The caller now answers for it.
    const std::exception_ptr& take_error() noexcept {
        error_is_known_ = true;
        return error_;
    }

    void fail(std::exception_ptr error) noexcept {
        error_ = std::move(error);
        settle();
    }

    /// Runs `work`, which must not throw, once the future is ready: at once, if it is.
    template <class Work>
    void when_ready(Work work) {
        struct waiter final : continuation {
            Work work;

            explicit waiter(Work&& given) : work(std::move(given)) {}
            // NOLINTNEXTLINE(bugprone-exception-escape): only if memory is gone, and nobody is left to tell
            void run() noexcept override {
                work();
                delete this;
            }
        };
        if (is_ready_) {
            work();
        } else {
            add(*new waiter(std::move(work)));
        }
    }

    /// For one that is not ready.
    void add(continuation& waiter) noexcept { waiting_.append({&waiter, &waiter}); }

    void prefetch_continuation() const noexcept;

protected:
    /// Continuations go through a queue, so that a chain of any length needs no more stack than one link.
    void settle() noexcept;

private:
    template <class>
    friend class intrusive_ptr;

    std::size_t references_ = 0;
    continuation_list waiting_;
    std::exception_ptr error_;
    bool is_ready_ = false;
    bool error_is_known_ = false;
};

/// What stands for the result of a function that has none.
template <class T>
using result_t = std::conditional_t<std::is_void_v<T>, nothing, T>;

template <class T>
class future_state : public future_base {
public:
    static intrusive_ptr<future_state> make() { return intrusive_ptr(new future_state); }

    void fulfill(result_t<T> value) {
        value_.emplace(std::move(value));
        settle();
    }

    /// For one that is ready. Throws its exception, if it has one.
    result_t<T>& value() {
        if (!value_) {
            std::rethrow_exception(take_error());
        }
        return *value_;
    }

private:
    std::optional<result_t<T>> value_;
};

/// A future<U> and the continuation that settles it, in one allocation. `Step` is given this state.
template <class U, class Step>
class chained_state final : continuation, public future_state<U> {
public:
    explicit chained_state(Step&& step) : step_(std::move(step)) {}

    static intrusive_ptr<future_state<U>> after(future_base& source, Step step) {
        auto* const state = new chained_state(std::move(step));
        intrusive_ptr<future_state<U>> result(state);
        state->self_ = result;
        source.is_ready() ? state->run() : source.add(*state);
        return result;
    }

private:
    void run() noexcept override {
        const intrusive_ptr<future_state<U>> self = std::move(self_);
        (*step_)(self); // NOLINT(bugprone-unchecked-optional-access): it runs once
        step_.reset();
    }

    std::optional<Step> step_;
    intrusive_ptr<future_state<U>> self_;
};

} // namespace shmem::detail
