// The collective algorithms. Sizes are in bytes and counts in elements, and none is 0 unless stated.
//
// Buffers are in any host memory, and need not be of one kind on all members. No member's source is read, and
// no member's dest is written, before that member has entered the collective. When a member is through,
// nobody is using either any more.
//
// A function that gives a Task does nothing until Group::run or the engine advances that.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"

namespace isoshmem {

/// Waits for all members. Publishes this PE's stores, but completes no operation.
Task sync_members(Group& group, Signature signature = {Signature::Kind::barrier});

/// The same, blocking.
inline void sync(Group& group, Signature signature = {Signature::Kind::barrier}) {
    group.is_flat() ? group.exchange_now(signature) : group.run(sync_members(group, signature));
}

/// The same among the local peers, as a step of the collective that has begun.
Task sync_node_group(Group& group);

/// `dest` may be null on the root.
Task broadcast(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root);

/// A collect of equal shares. `source` may be this PE's place in `dest`.
Task allgather(Group& group, Signature::Kind kind, std::byte* dest, const std::byte* source,
               std::size_t size);

/// Shares may differ, or be empty, or be in the device heap. `dest` is checked once its size is known.
Task collect(Group& group, std::byte* dest, const std::byte* source, std::size_t size);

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
    group.run(allgather(group, kind, all.data(), mine, size));
    for (const std::byte* next = all.data(); Value & theirs : values) {
        std::memcpy(&theirs, next, sizeof value);
        keys.insert(keys.end(), next + sizeof value, next + size);
        next += size;
    }
    return values;
}

/// `elements` go to each member. Those for the next member follow at the same stride.
Task alltoall(Group& group, Strided<std::byte*> dest, Strided<std::byte*> source, Blocks elements);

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

/// `dest` may be `source`.
Task reduce(Group& group, std::byte* dest, const std::byte* source, std::size_t count, Reduction reduction);

/// For at most Post::capacity bytes.
Task reduce_short(Group& group, Signature signature, void* dest, const void* source, std::size_t count,
                  Reduction reduction);

/// Combines the payloads of the round, in the order of the local peers. With only one it does nothing. `own`
/// has the same as this PE's post, whose cache line a peer may have taken.
inline void combine_posts(const Group& group, void* result, const void* own, std::size_t count,
                          const Reduction& reduction) {
    const auto operand = [&](int peer) {
        // From the third on, the result may have overwritten it.
        return peer == group.local_rank() && peer < 2 ? own : group.posted_by(peer);
    };
    for (int peer = 1; peer < group.local_size(); ++peer) {
        reduction.combine(result, peer == 1 ? operand(0) : result, operand(peer), count);
    }
}

/// As reduce_short, blocking.
[[gnu::always_inline]] inline void reduce_now(Group& group, Signature signature, void* dest,
                                              const void* source, std::size_t count,
                                              const Reduction& reduction) {
    if (!group.is_flat() || group.size() == 1) {
        return group.run(reduce_short(group, signature, dest, source, count, reduction));
    }
    group.exchange_now(signature, {static_cast<const std::byte*>(source), count * reduction.element_size});
    combine_posts(group, dest, source, count, reduction);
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
Task merge_values(Group& group, Signature::Kind kind, T& value) {
    static_assert(sizeof value <= Post::capacity);
    return reduce_short(group, {kind}, &value, &value, 1, merging<T>);
}

/// The same, blocking.
template <Unpadded T>
T reduce_value(Group& group, Signature::Kind kind, T value) {
    static_assert(sizeof value <= Post::capacity);
    reduce_now(group, {kind}, &value, &value, 1, merging<T>);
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
