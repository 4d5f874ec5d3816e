// One context's operations that have been put off, and the order in which they are delivered. Thread-safe.
#pragma once

#include "diagnostics/late/delays.hpp"
#include "diagnostics/operation.hpp"

namespace isoshmem {

class LateQueue {
public:
    LateQueue(const Context& context, Delays& delays);

    enum class Outcome { kept, kept_first, left };

    /// Keeps the operation, or delivers what it must follow and leaves it to the caller.
    Outcome defer(const Operation& operation);

    /// `reaches_by_stores(pe)` says that the program may store to that PE without telling the library.
    void fence(const std::function<bool(int pe)>& reaches_by_stores);

    /// Delivers what lies before a fence.
    void deliver_fenced(int pe);

    /// Frees the sources of the non-blocking puts, which stay put off.
    void copy_sources();

    void complete(std::optional<int> only_pe);

    /// Clock::time_point::max() if it is empty.
    Clock::time_point deadline() const { return deadline_; }
    void deliver_if_due();

private:
    // These bound the memory, and the time for which a stream of operations can put off the first of them.
    static constexpr std::size_t most_operations = 4096;
    static constexpr std::size_t most_bytes = 64 * mib;
    static constexpr std::chrono::milliseconds longest_stay{200};

    struct Entry {
        Operation operation;
        std::vector<std::byte> copy; ///< of a blocking put's source
        std::uint64_t fences;        ///< before it
        const void* site;
        bool is_early;
    };

    void deliver(const std::function<bool(const Entry&)>& chosen);
    void arrange(std::vector<Entry>& entries);
    void copy_source(Entry& entry);
    void perform(const Operation& operation);

    Context delivery_context_; ///< the same routes and PEs, with no observer
    Delays& delays_;
    std::mutex mutex_;
    std::vector<Entry> entries_;
    std::size_t bytes_ = 0;
    std::uint64_t fences_ = 0;
    Clock::time_point first_arrival_;
    std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
};

} // namespace isoshmem
