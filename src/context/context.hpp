// A context: a stream of operations with its own ordering and completion.
#pragma once

#include "job/pe_range.hpp"
#include "routes/table/routes.hpp"

namespace isoshmem {

/// Hears of a context's fences and quiets before they take effect.
class ContextObserver {
public:
    virtual void before_fence() = 0;
    virtual void before_completion(std::optional<int> only_pe) = 0;
    virtual void before_local_completion() = 0;

protected:
    ~ContextObserver() = default;
};

class Context {
public:
    Context(Routes& routes, PeRange pes, RouteTable& table);

    Routes& routes() const { return routes_; }
    RouteTable& table() const { return table_; }
    Transport& transport() const { return routes_.transport; }
    const Segments& segments() const { return segments_; }
    const Layout& layout() const { return transport().layout; }
    Progress& progress() const { return transport().progress; }
    const PeRange& pes() const { return pes_; }

    /// Turns the program's PE argument into the world's number, which all other functions take.
    int world_pe(int pe) const {
        if (!pes_.has_rank(pe)) [[unlikely]] {
            reject_pe(pe);
        }
        return pes_.pe(pe);
    }

    /// Whether world_pe would give it back, which spares the look-up in the table its wait for that.
    bool is_world_pe(int pe) const { return static_cast<unsigned>(pe) < world_pes_; }

    /// The route that the table has for a put, get or atomic.
    Route known_route(OperationKind operation, int pe) const { return entry(pe).route(column_of(operation)); }
    const RouteTable::Entry& entry(int pe) const { return entries_[pe]; }

    /// That of every queue in the table. From here, loading it need not wait for the look-up.
    Worker& worker() const { return *worker_; }

    /// The longest put that may take the hot path of the am or rma route. It is at least a word.
    std::size_t hot_limit(Route route) const {
        return hot_limits_[route == Route::am ? 1 : 0].load(std::memory_order_relaxed);
    }

    /// After a put, get or atomic that the hot path has declined.
    void note_slow_path(OperationKind operation, int pe, Segment segment);

    Path path(OperationKind operation, int pe, Segment segment, MemoryKind local = MemoryKind::host,
              std::size_t block_size = 0) const {
        return table_.path(operation, pe, segment, local, block_size, is_batching());
    }

    /// The route that the user is told of, which does not depend on what the peer is doing. Unlike an
    /// operation, it first asks the kernel whether cma works.
    Route reported_route(OperationKind operation, int pe, Location remote,
                         MemoryKind local = MemoryKind::host, std::size_t block_size = 0) const;

    Sender& sender(Route route) const { return table_.sender(route); }

    /// Waits for something that one of this context's transfers brings about.
    void await(const auto& is_done) const { progress().wait_until(is_done, Awaited::transfer, own_source_); }

    void await(const Completion& done) const {
        if (!done.done()) [[unlikely]] {
            wait_for(done);
        }
    }

    void fence();

    /// For one route's operations only. It tells no observer.
    void fence(Route route) const;

    void quiet();
    void quiet(std::span<const int> pes);

    /// Starts a quiet, and tells no observer.
    Flush start_quiet() const;

    /// Waits until the sources of all puts may be used again.
    void complete_locally();

    /// Quiet for the start of a barrier, whose own post publishes direct stores.
    void complete_indirect_operations();

    /// In a batching session the program accepts later delivery in return for fewer messages.
    void set_batching(bool batching);
    bool is_batching() const { return batching_.load(std::memory_order_relaxed); }

    /// Null unless the job has diagnostics.
    ContextObserver* observer() const { return observer_; }
    void set_observer(ContextObserver* observer);

    /// Its channel's, now and when it was created.
    TrafficCounts counts() const;
    const TrafficCounts& earlier_counts() const { return earlier_counts_; }

    /// Threads that count at the same moment count once.
    std::uint64_t slow_operations() const { return slow_operations_.load(std::memory_order_relaxed); }

private:
    using Column = RouteTable::Column;

    Column column_of(OperationKind operation) const {
        return columns_[static_cast<std::size_t>(operation)].load(std::memory_order_relaxed);
    }

    [[noreturn]] void reject_pe(int pe) const;
    void update_hot_path();
    void wait_for(const Completion& done) const;
    void complete(const auto& start) const;

    const Segments& segments_;
    const RouteTable::Entry* entries_;
    Worker* worker_ = nullptr;
    PeRange pes_;
    unsigned world_pes_; ///< 0 in a team's context
    std::array<std::atomic<Column>, static_cast<std::size_t>(OperationKind::atomic) + 1> columns_{};
    std::atomic<bool> batching_ = false;
    std::array<std::atomic<std::size_t>, 2> hot_limits_{};
    ContextObserver* observer_ = nullptr;
    std::span<Sender* const> senders_;
    Routes& routes_;
    RouteTable& table_;
    Source* own_source_ = nullptr;
    TrafficCounts earlier_counts_;
    alignas(cache_line) std::atomic<std::uint64_t> slow_operations_ = 0;
};

} // namespace isoshmem
