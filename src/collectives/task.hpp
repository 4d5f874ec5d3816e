// A collective algorithm is a coroutine. It stops wherever it has to wait, and any thread can resume it.
#pragma once

#include "base/error.hpp"

#include <coroutine>
#include <utility>

namespace isoshmem {

/// Nothing runs until it is first advanced or awaited. An exception in it ends the job.
class [[nodiscard]] Task {
public:
    // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the
    // language's
    struct promise_type {
        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_always initial_suspend() const { return {}; }
        std::suspend_always final_suspend() const noexcept { return {}; }
        void return_void() const {}
        void unhandled_exception() const noexcept {
            try {
                throw;
            } catch (const std::exception& error) {
                abort_job(error); // UCX may still hold buffers of the callers, so they must not unwind
            }
        }

        // What it waits for: another task, or a condition.
        Task* child = nullptr;
        bool (*holds)(void* condition) = nullptr;
        void* condition = nullptr;
    };

    struct Awaiter {
        Task& task;

        bool await_ready() const { return task.advance(); }
        void await_suspend(std::coroutine_handle<promise_type> parent) const {
            parent.promise().child = &task;
        }
        void await_resume() const {}
    };
    // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

    /// One that is done.
    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Task& operator=(Task&& other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Task() {
        if (handle_) {
            handle_.destroy();
        }
    }

    bool is_done() const { return !handle_ || handle_.done(); }

    /// A function that says whether what it waits for has happened. Only for one that is not done, and until
    /// the next advance.
    auto innermost_condition() const {
        const promise_type* state = &handle_.promise();
        while (state->child != nullptr && !state->child->is_done()) {
            state = &state->child->handle_.promise();
        }
        return [holds = state->holds, condition = state->condition] {
            return holds == nullptr || holds(condition);
        };
    }

    bool can_resume() const { return is_done() || innermost_condition()(); }

    /// Runs it as far as it goes without waiting, and returns whether it is done.
    bool advance() { // NOLINT(misc-no-recursion): as deep as the algorithms call each other
        if (is_done()) {
            return true;
        }
        if (promise_type& state = handle_.promise();
            state.child != nullptr ? state.child->advance()
                                   : state.holds == nullptr || state.holds(state.condition)) {
            state = {};
            handle_.resume();
        }
        return handle_.done();
    }

    Awaiter operator co_await() { return {*this}; }

private:
    explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

/// Whether a function that gives a Task may block. A short collective then does its work at once, since a
/// coroutine would cost as much as the exchange between cores, and gives a task that is done.
enum class Start { now, later };

/// Awaiting this waits until the condition holds. Once it does, it must go on holding.
template <class Condition>
struct [[nodiscard]] Until {
    Condition holds;

    bool await_ready() { return holds(); }
    void await_suspend(std::coroutine_handle<Task::promise_type> waiter) {
        waiter.promise().condition = &holds;
        waiter.promise().holds = [](void* condition) -> bool {
            return (*static_cast<Condition*>(condition))();
        };
    }
    void await_resume() const {}
};

template <class Condition>
Until<Condition> until(Condition holds) {
    return {holds};
}

inline Task one_after_the_other(Task first, Task second) {
    co_await first;
    co_await second;
}

} // namespace isoshmem
