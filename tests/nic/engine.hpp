// The model NIC's queues, and the thread that moves them. Thread-safe.
#pragma once

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

namespace isoshmem::model_nic {

bool has_trait(std::string_view trait);

long number_in(const char* variable);

/// A worker or an endpoint of the library that is being modelled.
using Handle = void*;

enum class Opcode { add, swap, compare_swap, bit_and, bit_or, bit_xor };

using Time = std::chrono::steady_clock::time_point;

struct Operation {
    enum class Kind { put, get, atomic };

    Kind kind;
    std::uint64_t address;
    std::size_t size;
    void* local; ///< null once a put has been copied; for an atomic, its result or null
    Opcode opcode{};
    const void* operand = nullptr; ///< read when the operation is posted
    std::function<void()> callback{};
    bool always_calls_back = false; ///< otherwise a short put is copied, and complete at once
    bool delivers = false;          ///< a put completes only when it is visible

    std::uint64_t number = 0;
    std::vector<std::byte> bytes{};
    std::size_t adapter = 0;
    bool fenced = false;
    Time due{};
};

class Engine {
public:
    /// `wake` is called when a worker has something to do in progress.
    explicit Engine(std::function<void(Handle)> wake);

    void connect(Handle endpoint, Handle worker, pid_t target, std::size_t adapters);
    void forget(Handle worker);

    /// True about once in that many calls.
    bool one_in(std::size_t calls);

    enum class Outcome { complete, under_way, refused };

    /// With `at_once`, it refuses an operation that would not be complete on return.
    Outcome submit(Handle handle, Operation operation, bool at_once);

    /// False if there is nothing to wait for, and then there is no callback.
    bool flush(Handle handle, std::function<void()> callback);

    void fence(Handle worker);

    /// Returns the number of callbacks that it has made.
    unsigned progress(Handle worker);
    bool needs_progress(Handle worker);

private:
    struct Lane {
        std::deque<Operation> waiting;
        std::deque<Operation> posted;
        bool is_fenced = false;
    };

    struct Endpoint {
        Handle worker;
        pid_t target;
        std::vector<Lane> lanes;
        std::size_t adapters;
        std::uint64_t operations = 0;
        std::deque<std::pair<std::uint64_t, std::function<void()>>> flushes{};
    };

    /// Acknowledged, and not yet visible.
    struct Write {
        std::uint64_t address;
        std::vector<std::byte> bytes;
        std::size_t adapter;
        bool fenced;
        Time due;
    };

    std::size_t below(std::size_t bound) { return random_() % bound; }
    Time within(std::size_t microseconds);
    void post(Lane& lane, Operation operation);
    bool step();
    void step(Endpoint& endpoint, Time now);
    void execute(pid_t target, Operation& operation);
    void apply_atomic(pid_t target, const Operation& operation);
    void make_visible(pid_t target, Time now, std::optional<std::size_t> only_adapter = std::nullopt);
    [[noreturn]] void run();

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::mt19937_64 random_;
    std::function<void(Handle)> wake_;
    std::map<Handle, Endpoint> endpoints_;
    std::map<pid_t, std::list<Write>> invisible_;
    std::map<Handle, std::vector<std::function<void()>>> callbacks_;
    std::map<pid_t, int> atomic_locks_;
};

} // namespace isoshmem::model_nic
