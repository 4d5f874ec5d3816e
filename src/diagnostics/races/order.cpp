#include "diagnostics/races/order.hpp"

#include "base/bytes.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace isoshmem::races {
namespace {

std::size_t bucket_of(Flag flag) {
    return mix_hash(0, flag.word) % History::max_events;
}

} // namespace

/// Holds the lock while this PE learns of others. What it learns belongs to a new time, and is published.
class Order::Learning {
public:
    explicit Learning(Order& order) : order_(order), lock_(order.history_.lock) { ++order.clock_[order.me_]; }
    Learning(const Learning&) = delete;
    Learning& operator=(const Learning&) = delete;
    ~Learning() {
        History::Pe& mine = order_.history_.pes[order_.me_];
        mine.latest = order_.now();
        if (std::exchange(order_.has_learnt_, false)) {
            std::copy_n(order_.clock_.begin(), order_.n_pes_,
                        mine.clocks[mine.clock_count++ % History::max_clocks].begin());
        }
    }

private:
    Order& order_;
    std::scoped_lock<SpinLock> lock_;
};

Order::Order(History& history, int me, int n_pes)
    : history_(history), me_(static_cast<std::size_t>(me)), n_pes_(static_cast<std::size_t>(n_pes)),
      has_learnt_(true) {
    const Learning first_clock(*this);
}

History::Event* Order::find(EventId id) const {
    return id != 0 && history_.last_event - id < History::max_events
               ? &history_.events[id % History::max_events]
               : nullptr;
}

bool Order::is_witnessed(const Event& event) const {
    for (std::size_t i = 0; i < event.witness_count; ++i) {
        if (i == event.witnesses.size() || follows(event.witnesses[i], event.witness_times[i])) {
            return true;
        }
    }
    return false;
}

bool Order::is_over(EventId id, Side side, Next next) const {
    EventId& known = known_over_[static_cast<std::size_t>(side)];
    if (id == known) {
        return true;
    }
    const std::scoped_lock lock(history_.lock);
    const Event* const event = find(id);
    if (event == nullptr) {
        known = id;
        return true;
    }
    const auto has_passed = [&](Time time) { return time != 0 && follows(event->origin, time); };
    const bool is_mine = event->origin == me_;
    // A witness proves that a put has read its source, but not that a result has come back.
    const bool over = side == Side::target
                          ? has_passed(event->completed) || is_witnessed(*event)
                          : has_passed(event->buffer_free) || (!is_mine && has_passed(event->completed)) ||
                                (event->fetches.bytes == 0 && is_witnessed(*event));
    if (over) {
        known = id;
        return true;
    }
    if (side == Side::buffer || !is_mine || next.stream == nullptr) {
        return false;
    }
    return (event->obeys_fence && event->stream == next.stream->id &&
            id <= next.stream->fenced[static_cast<std::uint8_t>(event->target)]) ||
           (next.writes_flag && event->maybe_polled != 0 && follows(event->target, event->maybe_polled));
}

std::uint64_t Order::fenceable_stream(EventId id) const {
    const std::scoped_lock lock(history_.lock);
    const Event* const event = find(id);
    return event != nullptr && event->obeys_fence ? event->stream : 0;
}

void Order::release() {
    history_.pes[me_].latest = clock_[me_]++;
}

EventId Order::issue(Stream* stream, const Effect& effect) {
    const std::scoped_lock lock(history_.lock);
    const EventId id = ++history_.last_event;
    Event& event = history_.events[id % History::max_events];
    if (event.writes.bytes != 0) {
        history_.pes[event.origin].last_forgotten = event.issued;
    }
    if (event.stream != 0 && event.completed == 0 && event.witness_count == 0) {
        history_.has_dropped_unfinished = true;
    }
    event = {};
    event.writes = effect.writes;
    event.fetches = effect.fetches;
    event.issued = now();
    event.origin = static_cast<std::uint8_t>(me_);
    event.target = static_cast<std::int8_t>(effect.target);
    event.obeys_fence = effect.obeys_fence;
    event.has_signal = effect.has_signal;
    const auto target = static_cast<std::size_t>(effect.target);
    if (stream != nullptr) {
        event.stream = stream->id;
        event.earlier_in_stream = std::exchange(stream->last[target], id);
        event.fenced = stream->fenced[target];
    }
    if (effect.writes.bytes != 0) {
        event.earlier_in_bucket = std::exchange(history_.buckets[bucket_of(effect.writes)], id);
        if (effect.target >= 0 && target != me_) {
            event.earlier_flag_at_target = std::exchange(history_.pes[target].last_flag, id);
        }
    }
    release();
    return id;
}

void Order::join(std::size_t pe, Time time) {
    if (clock_[pe] >= time) {
        return;
    }
    const History::Pe& other = history_.pes[pe];
    const auto clock_at = [&](std::uint64_t number) -> const VectorClock& {
        return other.clocks[number % History::max_clocks];
    };
    // The last clock from before that time, or else the oldest that is left.
    std::uint64_t low = other.clock_count - std::min<std::uint64_t>(other.clock_count, History::max_clocks);
    for (std::uint64_t high = other.clock_count; high - low > 1;) {
        const std::uint64_t middle = low + (high - low) / 2;
        (clock_at(middle)[pe] <= time ? low : high) = middle;
    }
    for (std::size_t i = 0; i < n_pes_; ++i) {
        clock_[i] = std::max(clock_[i], clock_at(low)[i]);
    }
    clock_[pe] = std::max(clock_[pe], time);
    has_learnt_ = true;
}

void Order::join_forgotten() {
    for (std::size_t pe = 0; pe < n_pes_; ++pe) {
        join(pe, history_.pes[pe].last_forgotten);
    }
}

void Order::witness(Event& event) {
    if (is_witnessed(event) || (event.completed != 0 && follows(event.origin, event.completed))) {
        return;
    }
    if (const std::size_t place = event.witness_count++; place < event.witnesses.size()) {
        event.witnesses[place] = static_cast<std::uint8_t>(me_);
        event.witness_times[place] = now();
    }
}

void Order::witness_stream(EventId last) {
    const std::uint64_t me = std::uint64_t{1} << me_;
    for (Event* event = find(last); event != nullptr && (event->stream_seen_by & me) == 0;
         event = find(event->earlier_in_stream)) {
        event->stream_seen_by |= me;
        if (event->obeys_fence) {
            witness(*event);
        }
    }
}

void Order::see(Event& event) {
    join(event.origin, event.issued);
    witness(event);
    witness_stream(event.fenced);
}

void Order::see_writes_of(Flag flag) {
    const std::uint64_t me = std::uint64_t{1} << me_;
    for (EventId id = history_.buckets[bucket_of(flag)]; id != 0;) {
        Event* const event = find(id);
        if (event == nullptr) {
            return join_forgotten();
        }
        if (const Flag written = event->writes;
            written.word == flag.word && (written.bytes & flag.bytes) != 0) {
            if ((event->flag_read_by & me) != 0 && (flag.bytes & ~written.bytes) == 0) {
                return;
            }
            event->flag_read_by |= (written.bytes & ~flag.bytes) == 0 ? me : 0;
            see(*event);
        }
        id = event->earlier_in_bucket;
    }
}

void Order::read(Flag flag) {
    const Learning learning(*this);
    see_writes_of(flag);
}

void Order::read_write_of(int pe, Time time, EventId id) {
    const Learning learning(*this);
    join(static_cast<std::size_t>(pe), time);
    if (Event* const event = find(id)) {
        see(*event);
    }
}

// A single word may as well be data, so it is not witnessed itself, or no race on one would be found.
void Order::assume_polling() {
    const Learning learning(*this);
    const EventId newest = history_.pes[me_].last_flag;
    const EventId done = std::exchange(last_assumed_, newest);
    for (EventId id = newest; id > done;) {
        Event* const event = find(id);
        if (event == nullptr) {
            return join_forgotten();
        }
        join(event->origin, event->issued);
        witness_stream(event->fenced);
        if (event->has_signal) {
            witness(*event);
        }
        event->maybe_polled = now();
        id = event->earlier_flag_at_target;
    }
}

void Order::add_pointer_to(int pe) {
    const std::scoped_lock lock(history_.lock);
    history_.pes[static_cast<std::size_t>(pe)].pointer_holders |= std::uint64_t{1} << me_;
}

void Order::assume_stores() {
    const Learning learning(*this);
    for (std::size_t pe = 0; pe < n_pes_; ++pe) {
        if (pe != me_ && (history_.pes[me_].pointer_holders >> pe & 1) != 0) {
            join(pe, history_.pes[pe].latest);
            witness_stream(history_.pes[pe].fenced[me_]);
        }
    }
}

void Order::fence(Stream& stream) {
    const std::scoped_lock lock(history_.lock);
    for (std::size_t target = 0; target < n_pes_; ++target) {
        EventId& newest = history_.pes[me_].fenced[target];
        stream.fenced[target] = stream.last[target];
        newest = std::max(newest, stream.last[target]);
    }
}

void Order::pass_fence(const Stream& stream, int target) {
    if (const EventId last = stream.fenced[static_cast<std::size_t>(target)]; last != 0) {
        const Learning learning(*this);
        witness_stream(last);
    }
}

void Order::finish_one(EventId id) {
    const std::scoped_lock lock(history_.lock);
    if (Event* const event = find(id)) {
        event->completed = now();
    }
}

void Order::promise(EventId last) {
    const std::scoped_lock lock(history_.lock);
    for (Event* event = find(last); event != nullptr && !event->is_finished;
         event = find(event->earlier_in_stream)) {
        event->completed = event->completed != 0 ? event->completed : now();
    }
}

void Order::finish(EventId last) {
    const Learning learning(*this);
    for (Event* event = find(last); event != nullptr && !event->is_finished;
         event = find(event->earlier_in_stream)) {
        event->is_finished = true;
        event->completed = event->completed != 0 ? event->completed : now();
        event->buffer_free = event->buffer_free != 0 ? event->buffer_free : now();
        if (event->fetches.bytes != 0) {
            see_writes_of(event->fetches);
        }
    }
}

bool Order::is_finished(EventId id) const {
    const std::scoped_lock lock(history_.lock);
    const Event* const event = find(id);
    return event == nullptr || event->buffer_free != 0;
}

void Order::free_sources(Stream& stream) {
    const std::scoped_lock lock(history_.lock);
    for (std::size_t target = 0; target < n_pes_; ++target) {
        const EventId done = std::exchange(stream.sources_free[target], stream.last[target]);
        for (EventId id = stream.last[target]; id > done && find(id) != nullptr;
             id = find(id)->earlier_in_stream) {
            if (Event& event = *find(id);
                event.obeys_fence && event.fetches.bytes == 0 && event.buffer_free == 0) {
                event.buffer_free = now();
            }
        }
    }
}

void Order::arrive(std::uint64_t collective, std::size_t share) {
    const std::scoped_lock lock(history_.lock);
    History::Pe& mine = history_.pes[me_];
    mine.arrivals[mine.arrival_count++ % History::max_arrivals] = {collective, now(), share};
    release();
}

const History::Arrival* Order::find_arrival(std::size_t pe, std::uint64_t collective) const {
    const History::Pe& member = history_.pes[pe];
    for (std::uint64_t age = 1; age <= std::min<std::uint64_t>(member.arrival_count, History::max_arrivals);
         ++age) {
        const History::Arrival& arrival =
            member.arrivals[(member.arrival_count - age) % History::max_arrivals];
        if (arrival.collective == collective) {
            return &arrival;
        }
    }
    return nullptr;
}

std::size_t Order::depart(std::uint64_t collective, std::span<const int> members) {
    const Learning learning(*this);
    std::size_t shares = 0;
    for (const int member : members) {
        const auto pe = static_cast<std::size_t>(member);
        if (const History::Arrival* const arrival = find_arrival(pe, collective)) {
            join(pe, arrival->time);
            shares += arrival->share;
        } else {
            join(pe, history_.pes[pe].latest);
            history_.has_dropped_arrival = true;
        }
    }
    return shares;
}

} // namespace isoshmem::races
