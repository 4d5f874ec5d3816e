#include "schedule_model.hpp"

#include "base/bytes.hpp"
#include "collectives/select/schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace isoshmem::test {
namespace {

/// A block as the operands that went into it. `sum` tells which they were, and `shape` how they were
/// combined.
struct Value {
    std::uint64_t sum = 0;
    std::uint64_t shape = 0;
    int lowest = 0; ///< with `highest`, tells whether they were combined in the order of the ranks
    int highest = -1;
    bool in_order = true;

    static Value of(int rank) {
        const std::uint64_t hash = mix_hash(1, static_cast<std::uint64_t>(rank));
        return {hash, hash, rank, rank};
    }

    Value then(const Value& right) const {
        return {sum + right.sum, mix_hash(shape * 3, right.shape), lowest, right.highest,
                in_order && right.in_order && highest + 1 == right.lowest};
    }

    bool operator==(const Value&) const = default;
};

template <class T>
auto& at(T& items, int index) {
    return items[static_cast<std::size_t>(index)];
}

int log2_ceiling(int size) {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(size - 1)));
}

class Play {
public:
    Play(Algorithm algorithm, int size, int root) : algorithm_(algorithm), size_(size), root_(root) {
        for (int rank = 0; rank < size; ++rank) {
            schedules_.push_back(schedule_of(rank));
        }
        check_cost();
        order_events();
    }

    void follow(int block) const {
        std::vector<Value> values(static_cast<std::size_t>(size_));
        std::vector<Value> arrived(values.size());
        for (int rank = 0; rank < size_; ++rank) {
            const int owner = algorithm_ == Algorithm::allgather ? block : is_broadcast() ? root_ : rank;
            at(values, rank) = rank == owner ? Value::of(rank) : Value{};
        }
        for (const auto& [rank, step, is_send] : events_) {
            Value& ours = at(values, rank);
            const Value& theirs = at(arrived, rank);
            if (is_send && covers(step->sent, block)) {
                at(arrived, step->to) = ours;
            } else if (!is_send && covers(step->received, block)) {
                ours = step->merge == Merge::combine_before  ? theirs.then(ours)
                       : step->merge == Merge::combine_after ? ours.then(theirs)
                                                             : theirs;
            }
        }
        check_result(block, values);
    }

private:
    struct Event {
        int rank;
        const Step* step;
        bool is_send; ///< or else the merge at the end of the step
    };

    bool is_broadcast() const {
        return algorithm_ == Algorithm::short_broadcast || algorithm_ == Algorithm::long_broadcast;
    }
    bool covers(BlockRange range, int block) const { return range.covers(block, size_); }

    Schedule schedule_of(int rank) const {
        switch (algorithm_) {
        case Algorithm::short_reduce:
            return short_reduce_schedule(rank, size_);
        case Algorithm::long_reduce:
            return long_reduce_schedule(rank, size_);
        case Algorithm::allgather:
            return allgather_schedule(rank, size_);
        case Algorithm::short_broadcast:
            return short_broadcast_schedule(rank, size_, root_);
        case Algorithm::long_broadcast:
            return long_broadcast_schedule(rank, size_, root_);
        default:
            return exclusive_scan_schedule(rank, size_);
        }
    }

    void check_cost() const {
        const bool is_long = algorithm_ == Algorithm::long_reduce || algorithm_ == Algorithm::long_broadcast;
        for (int rank = 0; rank < size_; ++rank) {
            const Schedule& schedule = at(schedules_, rank);
            if (std::ssize(schedule) > (is_long ? 2 : 1) * log2_ceiling(size_) + 1) {
                fail("rank {} takes {} steps", rank, schedule.size());
            }
            long sent = 0;
            for (const Step& step : schedule) {
                sent += step.to != nobody ? step.sent.count : 0;
                if (step.to != nobody && step.from != nobody && step.merge == Merge::fill &&
                    (covers(step.sent, step.received.first) || covers(step.received, step.sent.first))) {
                    fail("rank {} receives into what it is sending", rank);
                }
                if (is_broadcast() && rank == root_ && step.from != nobody) {
                    fail("the root receives");
                }
            }
            if ((is_long || algorithm_ == Algorithm::allgather) && sent > (is_long ? 2L : 1L) * (size_ - 1)) {
                fail("rank {} sends {} blocks", rank, sent);
            }
        }
    }

    // No message is buffered: a send happens only while its receiver is in the matching step.
    void order_events() {
        struct Place {
            std::size_t step = 0;
            bool sent = false;
            bool received = false;
        };
        std::vector<Place> places(static_cast<std::size_t>(size_));
        const auto step_of = [&](int rank) {
            const Schedule& schedule = at(schedules_, rank);
            return at(places, rank).step < schedule.size() ? &schedule[at(places, rank).step] : nullptr;
        };
        std::vector<int> ready(places.size());
        std::iota(ready.begin(), ready.end(), 0);
        while (!ready.empty()) {
            const int rank = ready.back();
            ready.pop_back();
            Place& place = at(places, rank);
            const Step* const step = step_of(rank);
            if (step == nullptr) {
                continue;
            }
            const Step* const theirs = step->to != nobody && !place.sent ? step_of(step->to) : nullptr;
            if (theirs != nullptr && theirs->from == rank && !at(places, step->to).received) {
                if (theirs->received != step->sent) {
                    fail("ranks {} and {} disagree about a message", rank, step->to);
                }
                events_.push_back({rank, step, true});
                place.sent = at(places, step->to).received = true;
                ready.push_back(step->to);
            }
            if ((step->to == nobody || place.sent) && (step->from == nobody || place.received)) {
                if (place.received) {
                    events_.push_back({rank, step, false});
                }
                place = {place.step + 1};
                ready.push_back(rank);
                if (const Step* const next = step_of(rank); next != nullptr && next->from != nobody) {
                    ready.push_back(next->from);
                }
            }
        }
        for (int rank = 0; rank < size_; ++rank) {
            if (step_of(rank) != nullptr) {
                fail("rank {} waits for ever", rank);
            }
        }
    }

    void check_result(int block, const std::vector<Value>& values) const {
        std::uint64_t all = 0;
        for (int rank = 0; rank < size_; ++rank) {
            all += Value::of(rank).sum;
        }
        std::uint64_t before = 0;
        for (int rank = 0; rank < size_; before += Value::of(rank++).sum) {
            const Value& value = at(values, rank);
            bool right = value == Value::of(is_broadcast() ? root_ : block);
            if (algorithm_ == Algorithm::scan) {
                right = rank == 0 || (value.sum == before && value.in_order);
            } else if (algorithm_ == Algorithm::short_reduce || algorithm_ == Algorithm::long_reduce) {
                right = value.sum == all && value == values[0] &&
                        (value.in_order || algorithm_ == Algorithm::long_reduce);
            }
            if (!right) {
                fail("rank {} ends with a wrong block {}", rank, block);
            }
        }
    }

    Algorithm algorithm_;
    int size_;
    int root_;
    std::vector<Schedule> schedules_;
    std::vector<Event> events_;
};

void play_alltoall(int size, int slot_step) {
    std::vector<std::vector<Hop>> schedules;
    for (int rank = 0; rank < size; ++rank) {
        if (std::ssize(schedules.emplace_back(alltoall_schedule(rank, size))) != log2_ceiling(size)) {
            fail("rank {} takes {} steps", rank, schedules.back().size());
        }
    }
    for (int slot = 0; slot < size; slot += slot_step) {
        for (int origin = 0; origin < size; ++origin) {
            int holder = origin;
            for (int step = 0; step < log2_ceiling(size); ++step) {
                const Hop& hop = at(at(schedules, holder), step);
                const Hop& theirs = at(at(schedules, hop.to), step);
                if (theirs.from != holder || theirs.distance != hop.distance) {
                    fail("ranks {} and {} disagree about a message", holder, hop.to);
                }
                holder = hop.carries(slot) ? hop.to : holder;
            }
            if (holder != (origin + slot) % size) {
                fail("slot {} of rank {} ends on rank {}", slot, origin, holder);
            }
        }
    }
}

} // namespace

std::string find_fault(Algorithm algorithm, int size, int root, int block_step) {
    try {
        if (algorithm == Algorithm::alltoall) {
            play_alltoall(size, block_step);
        } else {
            const Play play(algorithm, size, root);
            for (int block = 0; block < size; block += block_step) {
                play.follow(block);
            }
        }
    } catch (const Error& fault) {
        return fault.what();
    }
    return {};
}

} // namespace isoshmem::test
