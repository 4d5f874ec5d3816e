// The collective algorithms. Sizes are in bytes and counts in elements, and none is 0 unless stated.
//
// No member's source is read, and no member's dest is written, before that member has entered the collective.
// When a member returns, nobody is using either any more. Broadcast, collect and alltoall also take the
// device heap.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"
#include "rma/operations.hpp"

namespace isoshmem {

/// Waits for all members. Publishes this PE's stores, but completes no operation.
void sync(Group& group);

/// The same, as a step of the collective that has begun.
void sync_within_collective(Group& group);

enum class RootsDest { written, untouched };

void broadcast(Group& group, Location dest, Location source, std::size_t size, int root,
               RootsDest roots_dest);

/// A member's share may be empty, and then has no location. `dest` is checked once its size is known.
struct Share {
    Location source;
    std::size_t size;
};

enum class Shares { equal, unequal };

void collect(Group& group, void* dest, Share share, Shares shares);

/// A collect of equal shares in any memory, which goes through the sync slots. `source` may lie in `dest`.
void allgather(Group& group, Signature::Kind kind, std::byte* dest, const std::byte* source,
               std::size_t size);

/// An allgather of one value and one key from each member. The keys are of one size, and are added to `keys`.
template <Unpadded Value>
std::vector<Value> allgather_with_keys(Group& group, Signature::Kind kind, const Value& value,
                                       std::span<const std::byte> key, std::vector<std::byte>& keys) {
    const std::size_t size = sizeof value + key.size();
    std::vector<Value> values(static_cast<std::size_t>(group.size()));
    std::vector<std::byte> all(size * values.size());
    std::byte* const mine = all.data() + size * static_cast<std::size_t>(group.rank());
    std::memcpy(mine, &value, sizeof value);
    std::ranges::copy(key, mine + sizeof value);
    allgather(group, kind, all.data(), mine, size);
    for (const std::byte* next = all.data(); Value & theirs : values) {
        std::memcpy(&theirs, next, sizeof value);
        keys.insert(keys.end(), next + sizeof value, next + size);
        next += size;
    }
    return values;
}

/// `elements` go to each member. Those for the next member follow at the same stride.
void alltoall(Group& group, Strided<Location> dest, Strided<Location> source, Blocks elements);

void reduce(Group& group, Location dest, Location source, std::size_t count, const Reduction& reduction);

/// A reduction of at most Post::capacity bytes in any memory, which combines in the order of the ranks.
void reduce_short(Group& group, Signature signature, void* dest, const void* source, std::size_t count,
                  const Reduction& reduction);

/// Combines one value from each member with T::merged(left, right).
template <Unpadded T>
T reduce_value(Group& group, Signature::Kind kind, T value) {
    const auto combine = [](void* result, const void* left, const void* right, std::size_t count) {
        if (count != 0) {
            *static_cast<T*>(result) = T::merged(*static_cast<const T*>(left), *static_cast<const T*>(right));
        }
    };
    reduce_short(group, {kind}, &value, &value, 1, {combine, sizeof value});
    return value;
}

/// The first member's answer, and the first that differs from it, each with its PE.
template <class Answer>
struct Poll {
    Answer first;
    Answer dissent;
    int first_pe;
    int dissenting_pe;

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

template <class Answer>
Poll<Answer> take_poll(Group& group, Signature::Kind kind, const Answer& mine) {
    static_assert(sizeof(Poll<Answer>) <= Post::capacity);
    const int me = group.members().pe(group.rank());
    return reduce_value(group, kind, Poll<Answer>{mine, mine, me, me});
}

enum class Scan { inclusive, exclusive };

void scan(Group& group, Location dest, Location source, std::size_t count, const Reduction& reduction,
          Scan kind);

} // namespace isoshmem
