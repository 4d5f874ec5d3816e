// The happens-before relation between the PEs, as one PE sees it. Pure logic over a history that all share.
//
// Each PE has a vector clock. A put, a non-blocking get or an atomic is an event, which is not over when its
// call returns. It is over for those who come after its quiet, or after one of its witnesses: a PE that has
// read what it wrote, or what a later event behind a fence wrote.
//
// The history is bounded. Whatever has dropped out of it is taken to be ordered, so that forgetting can hide
// a race but never invent one.
#pragma once

#include "base/backoff.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace isoshmem::races {

/// A set of PEs is one word.
constexpr int max_pes = 64;

using Time = std::uint64_t;
using VectorClock = std::array<Time, max_pes>;

/// Events are numbered from 1, across all PEs.
using EventId = std::uint64_t;

/// Some bytes of an aligned 8-byte word, through which PEs may synchronise.
struct Flag {
    std::uint64_t word = 0; ///< unique in the job
    std::uint8_t bytes = 0; ///< a mask; 0 for no flag
};

/// The events of one context, by target.
struct Stream {
    std::uint64_t id = 0; ///< unique on its PE, and not 0
    std::array<EventId, max_pes> last{};
    std::array<EventId, max_pes> fenced{};       ///< the last before the latest fence
    std::array<EventId, max_pes> sources_free{}; ///< the last before the latest local completion
};

/// What an event does.
struct Effect {
    int target = -1; ///< none for a collective's use of its buffers, and for the release of a lock
    Flag writes{};
    Flag fetches{}; ///< its origin learns this flag's value once the event is complete
    bool obeys_fence = false;
    bool has_signal = false; ///< `writes` is the signal behind its data
};

/// It starts as zeros, in memory that all PEs map.
struct History {
    static constexpr std::size_t max_events = std::size_t{1} << 18;
    static constexpr std::size_t max_clocks = 2048;
    static constexpr std::size_t max_arrivals = 4096;

    struct Event {
        Flag writes;
        Flag fetches;
        std::uint64_t stream;
        EventId earlier_in_stream;
        EventId fenced; ///< the last event that is delivered before this one
        EventId earlier_in_bucket;
        EventId earlier_flag_at_target;

        // On the origin's clock; 0 until then.
        Time issued;
        Time completed;
        Time buffer_free;

        Time maybe_polled; ///< on the target's clock
        std::array<Time, 3> witness_times;
        std::array<std::uint8_t, 3> witnesses;
        std::uint8_t witness_count; ///< one more than fit, if some have been left out
        std::uint8_t origin;
        std::int8_t target;
        bool obeys_fence;
        bool has_signal;
        bool is_finished;
        std::uint64_t flag_read_by;   ///< PEs that have seen this write of the flag, and all earlier ones
        std::uint64_t stream_seen_by; ///< PEs that know this event and all before it to be delivered
    };

    /// A PE's entry into a collective.
    struct Arrival {
        std::uint64_t collective;
        Time time;
        std::size_t share;
    };

    struct Pe {
        std::uint64_t clock_count;
        std::uint64_t arrival_count;
        Time latest;                                ///< at which it has told or learnt something
        std::uint64_t pointer_holders;              ///< PEs that can store to its memory
        std::array<EventId, max_pes> fenced;        ///< by target, as of its last fence on any context
        Time last_forgotten;                        ///< of its writes of flags that have dropped out
        EventId last_flag;                          ///< that was written in its memory
        std::array<Arrival, max_arrivals> arrivals; ///< a ring
        std::array<VectorClock, max_clocks>
            clocks; ///< a ring, with one for each time that it learnt something
    };

    SpinLock lock;
    EventId last_event;
    std::atomic<bool> has_dropped_unfinished; ///< an event has left the ring before anyone knew it to be over
    std::atomic<bool> has_dropped_arrival;    ///< and an arrival before all members had departed
    std::array<EventId, max_events> buckets;  ///< by a hash of the flag, the last event that wrote it
    std::array<Event, max_events> events;     ///< a ring
    std::array<Pe, max_pes> pes;
};

/// What is asked about an event: its access to the target's memory, or to the origin's buffer.
enum class Side { target, buffer };

/// For one thread at a time.
class Order {
public:
    Order(History& history, int me, int n_pes);

    Time now() const { return clock_[me_]; }

    /// Whether what `pe` did at that time comes before what this PE does now.
    bool follows(int pe, Time time) const { return clock_[static_cast<std::size_t>(pe)] >= time; }

    /// The access that this PE is about to make, where that gives it an order of its own.
    struct Next {
        const Stream* stream = nullptr; ///< of an operation on the target's memory
        bool writes_flag = false;
    };

    /// Whether an event that has been issued by now is over for that access.
    bool is_over(EventId id, Side side, Next next) const;

    /// The stream of an event that a fence would order, or 0.
    std::uint64_t fenceable_stream(EventId id) const;

    /// Adds an event. It carries all that this PE has done so far to those who see its flag.
    EventId issue(Stream* stream, const Effect& effect);

    /// This PE has read a flag, and so may have seen any write of it so far.
    void read(Flag flag);

    /// This PE has read what was written at that time, by an event or without one.
    void read_write_of(int pe, Time time, EventId id);

    /// For a PE whose loads are not seen: it may have polled any flag in its memory.
    void assume_polling();

    /// For a PE whose stores are not seen: it may write any flag of `pe`'s from now on.
    void add_pointer_to(int pe);

    /// This PE has read a flag that such a PE may have written, at any time so far.
    void assume_stores();

    void fence(Stream& stream);

    /// A blocking operation has returned, and so all before the stream's last fence has been delivered.
    void pass_fence(const Stream& stream, int target);

    /// A blocking atomic has returned.
    void finish_one(EventId id);

    /// An event and those before it in its stream will be complete when others hear from this PE next.
    void promise(EventId last);

    /// They are complete.
    void finish(EventId last);
    bool is_finished(EventId id) const;

    void free_sources(Stream& stream);

    /// `collective` is the same on all members, and unique in the job.
    void arrive(std::uint64_t collective, std::size_t share);

    /// This PE has waited for those members' arrival. Returns the sum of their shares.
    std::size_t depart(std::uint64_t collective, std::span<const int> members);

private:
    using Event = History::Event;
    class Learning;

    Event* find(EventId id) const;
    const History::Arrival* find_arrival(std::size_t pe, std::uint64_t collective) const;
    bool is_witnessed(const Event& event) const;
    void release();
    void join(std::size_t pe, Time time);
    void join_forgotten();
    void witness(Event& event);
    void witness_stream(EventId last);
    void see(Event& event);
    void see_writes_of(Flag flag);

    History& history_;
    std::size_t me_;
    std::size_t n_pes_;
    VectorClock clock_{};
    bool has_learnt_ = false;
    EventId last_assumed_ = 0;
    mutable std::array<EventId, 2> known_over_{}; ///< by side; a transfer asks about one event many times
};

} // namespace isoshmem::races
