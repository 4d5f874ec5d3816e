// The collective algorithms. Sizes are in bytes and counts in elements, and none is 0 unless stated.
//
// Buffers are in any host memory, and need not be of one kind on all members. No member's source is read, and
// no member's dest is written, before that member has entered the collective. When a member is through,
// nobody is using either any more.
//
// A function that gives a Task does nothing until Group::run or the engine advances that, unless it gets
// Start::now.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"

namespace isoshmem {

/// A reduction whose operands fit in posts, by the algorithm `flat` or `leaders`. There may be none.
Task reduce_posts(Group& group, CollectiveAlgorithm algorithm, Signature signature, void* dest,
                  const void* source, std::size_t count, Reduction reduction);

/// Waits for all members. Publishes this PE's stores, but completes no operation.
inline Task sync_members(Group& group, Signature signature = {Signature::Kind::barrier}) {
    return reduce_posts(group, group.algorithm_for<Collective::sync>(), signature, nullptr, nullptr, 0, {});
}

/// The same, blocking.
inline void sync(Group& group, Signature signature = {Signature::Kind::barrier}) {
    group.algorithm_for<Collective::sync>() == CollectiveAlgorithm::flat
        ? group.exchange_now(signature)
        : group.run(sync_members(group, signature));
}

/// `dest` may be null on the root, and is not its `source`.
Task broadcast(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root,
               Start start);

/// A collect of equal shares. `source` may be this PE's place in `dest`.
Task allgather(Group& group, Signature::Kind kind, std::byte* dest, const std::byte* source, std::size_t size,
               Start start = Start::later);

/// Shares may differ, or be empty, or be in the device heap. `dest` is checked once its size is known.
Task collect(Group& group, std::byte* dest, const std::byte* source, std::size_t size, Start start);

/// A blocking allgather of one value and one key from each member. The keys are of one size, and are added to
/// `keys`.
template <Unpadded Value>
std::vector<Value> allgather_with_keys(Group& group, Signature::Kind kind, const Value& value,
                                       std::span<const std::byte> key, std::vector<std::byte>& keys) {
    const std::size_t size = sizeof value + key.size();
    std::vector<Value> values(static_cast<std::size_t>(group.size()));
    std::vector<std::byte> all(size * values.size());
    std::byte* const mine = all.data() + size * static_cast<std::size_t>(group.rank());
    std::memcpy(mine, &value, sizeof value);
    std::ranges::copy(key, mine + sizeof value);
    group.run(allgather(group, kind, all.data(), mine, size, Start::now));
    for (const std::byte* next = all.data(); Value & theirs : values) {
        std::memcpy(&theirs, next, sizeof value);
        keys.insert(keys.end(), next + sizeof value, next + size);
        next += size;
    }
    return values;
}

/// `elements` go to each member. Those for the next member follow at the same stride.
Task alltoall(Group& group, Strided<std::byte*> dest, Strided<std::byte*> source, Blocks elements,
              Start start);

/// A buffer with a block of any length for each member. Counts and offsets are in elements.
template <class Count>
struct UnevenBuffer {
    std::byte* start;
    Count* counts;
    Count* offsets;
};

/// Fills in the counts and offsets of `dest`, whose blocks follow each other, and then exchanges the blocks.
Task alltoallv(Group& group, UnevenBuffer<std::size_t> dest, std::size_t capacity,
               UnevenBuffer<const std::size_t> source, std::size_t element_size);

/// Combines the payloads of the round, in the order of the local peers. `own` has the same as this PE's post,
/// whose cache line a peer may have taken.
[[gnu::always_inline]] inline void combine_posts(const Group& group, void* result, const void* own,
                                                 std::size_t count, const Reduction& reduction) {
    const auto operand = [&](int peer) {
        // From the third on, the result may have overwritten it.
        return peer == group.local_rank() && peer < 2 ? own : group.posted_by(peer);
    };
    reduction.fold(result, result, group.local_size(), operand, count);
}

/// As reduce_posts, but with no coroutine where it needs none.
[[gnu::always_inline]] inline Task reduce_short(Group& group, CollectiveAlgorithm algorithm,
                                                Signature signature, void* dest, const void* source,
                                                std::size_t count, const Reduction& reduction, Start start) {
    if (start == Start::later || algorithm != CollectiveAlgorithm::flat) {
        return reduce_posts(group, algorithm, signature, dest, source, count, reduction);
    }
    group.exchange_now(signature, {static_cast<const std::byte*>(source), count * reduction.element_size});
    combine_posts(group, dest, source, count, reduction);
    return {};
}

/// A reduction by any other algorithm.
Task reduce_long(Group& group, CollectiveAlgorithm algorithm, std::byte* dest, const std::byte* source,
                 std::size_t count, const Reduction& reduction, Start start);

/// `dest` may be `source`.
[[gnu::always_inline]] inline Task reduce(Group& group, std::byte* dest, const std::byte* source,
                                          std::size_t count, const Reduction& reduction, Start start) {
    const std::size_t size = count * reduction.element_size;
    const CollectiveAlgorithm algorithm = group.algorithm_for<Collective::reduce>(size);
    return algorithm == CollectiveAlgorithm::flat || algorithm == CollectiveAlgorithm::leaders
               ? reduce_short(group, algorithm, Signature::of(Signature::Kind::reduce, size), dest, source,
                              count, reduction, start)
               : reduce_long(group, algorithm, dest, source, count, reduction, start);
}

/// Member i gets the reduction of the `counts[i]` elements that follow those of the members before it.
Task reduce_scatter(Group& group, std::byte* dest, const std::byte* source, const std::size_t* counts,
                    Reduction reduction);

/// Combines values with T::merged(left, right).
template <Unpadded T>
constexpr Reduction merging{[](void* result, const void* left, const void* right, std::size_t) {
                                *static_cast<T*>(result) =
                                    T::merged(*static_cast<const T*>(left), *static_cast<const T*>(right));
                            },
                            sizeof(T)};

/// Replaces `value` with the combination of all members'.
template <Unpadded T>
Task merge_values(Group& group, Signature::Kind kind, T& value, Start start = Start::later) {
    static_assert(sizeof value <= Post::capacity);
    return reduce_short(group, group.algorithm_for<Collective::sync>(), {kind}, &value, &value, 1, merging<T>,
                        start);
}

/// The same, blocking.
template <Unpadded T>
T reduce_value(Group& group, Signature::Kind kind, T value) {
    group.run(merge_values(group, kind, value, Start::now));
    return value;
}

/// For reduce_value.
template <class T>
struct Least {
    T value;

    static Least merged(Least left, Least right) { return {std::min(left.value, right.value)}; }
};

/// The first member's answer, and one that differs from it, each with its PE.
template <class Answer>
struct Poll {
    Answer first;
    Answer dissent;
    int first_pe;
    int dissenting_pe;

    static Poll of(const Group& group, const Answer& mine) {
        const int me = group.members().pe(group.rank());
        return {mine, mine, me, me};
    }

    bool is_unanimous() const { return dissent == first; }

    static Poll merged(const Poll& left, const Poll& right) {
        if (!left.is_unanimous()) {
            return left;
        }
        const bool same = right.first == left.first;
        return {left.first, same ? right.dissent : right.first, left.first_pe,
                same ? right.dissenting_pe : right.first_pe};
    }
};

enum class Scan { inclusive, exclusive };

/// `dest` may be `source`.
Task scan(Group& group, std::byte* dest, const std::byte* source, std::size_t count, Reduction reduction,
          Scan kind);

} // namespace isoshmem
