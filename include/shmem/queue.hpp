// A queue on one PE that all members push to and pop from.
#pragma once

#include "core/concepts.hpp"
#include "detail/core/team_block.hpp"
#include "rma/global_ref.hpp"

namespace shmem {

/// A ring of fixed capacity in the host's memory, first in, first out. The host's program takes no part.
///
/// Producers and consumers each have two counters that only grow. An operation claims a stretch of the ring
/// by advancing the first, moves its elements, and advances the second once those before it have.
template <transferable T>
class queue {
public:
    /// The type of an element.
    using value_type = T;

    /// Collective. `host` is numbered in the team, and `capacity` is at least 1. Throws on all members alike.
    queue(const shmem::team& members, int host, std::size_t capacity)
        : host_(host), capacity_(capacity),
          block_(members,
                 {"shmem::queue",
                  members.my_pe() == host ? ring_at + detail::bytes_for(capacity, sizeof(T)) : 0,
                  alignof(T),
                  {static_cast<std::uint64_t>(host), capacity, sizeof(T)}},
                 [&](std::byte* block) {
                     if (members.my_pe() == host) {
                         new (block) counters{};
                     }
                 }) {
        block_.validate([&] {
            members.require_member("shmem::queue", host);
            if (capacity == 0) {
                detail::raise<std::invalid_argument>("shmem::queue: the capacity is 0.");
            }
        });
    }

    /// The same, on the world.
    queue(int host, std::size_t capacity) : queue(shmem::team::world(), host, capacity) {}

    /// What it was constructed with.
    ///@{
    const shmem::team& team() const noexcept { return block_.members(); }
    int host() const noexcept { return host_; }
    std::size_t capacity() const noexcept { return capacity_; }
    ///@}

    /// Exact while nobody pushes or pops.
    ///@{
    std::size_t size() const {
        const std::uint64_t popped = fetch(shared().consumers.claimed);
        return std::min<std::size_t>(fetch(shared().producers.done) - popped, capacity_);
    }
    bool empty() const { return size() == 0; }
    ///@}

    /// Appends all of the values, next to each other, or none if they do not fit.
    ///@{
    [[nodiscard]] bool try_push(std::span<const T> values) {
        const stretch claimed =
            claim(shared().producers, shared().consumers, capacity_, values.size(), values.size());
        for_each_piece(claimed, [&](T* ring, std::size_t position, std::size_t count) {
            shmem_putmem(ring, &values[position], count * sizeof(T), pe());
        });
        complete(shared().producers, claimed);
        return claimed.count == values.size();
    }
    [[nodiscard]] bool try_push(const T& value) { return try_push(std::span(&value, 1)); }
    ///@}

    /// As try_push, but throws queue_full.
    ///@{
    void push(std::span<const T> values) {
        if (!try_push(values)) {
            block_.name().raise<queue_full>("shmem::queue::push: no room for ", values.size(),
                                            " more in a capacity of ", capacity_,
                                            ". Pop first, or use try_push.");
        }
    }
    void push(const T& value) { push(std::span(&value, 1)); }
    ///@}

    /// Removes the oldest elements, as many as there are and as fit in `values`, and returns their number.
    [[nodiscard]] std::size_t pop(std::span<T> values) {
        const stretch claimed = claim(shared().consumers, shared().producers, 0, 1, values.size());
        for_each_piece(claimed, [&](T* ring, std::size_t position, std::size_t count) {
            shmem_getmem(&values[position], ring, count * sizeof(T), pe());
        });
        complete(shared().consumers, claimed);
        return claimed.count;
    }

    /// Removes the oldest element. Nothing if the queue is empty.
    std::optional<T> pop() {
        T value;
        return pop(std::span(&value, 1)) == 1 ? std::optional(value) : std::nullopt;
    }

    /// On the host the elements, oldest first, and elsewhere none. Valid until a member pushes or pops.
    auto local() const {
        block_.require_usable();
        const bool here = team().my_pe() == host_;
        const std::size_t first = here ? fetch(shared().consumers.done) : 0;
        const std::size_t end = here ? fetch(shared().producers.done) : 0;
        return std::views::iota(std::size_t{0}, end - first) |
               std::views::transform([ring = ring(), first, capacity = capacity_](std::size_t i) -> const T& {
                   return ring[(first + i) % capacity];
               });
    }

private:
    struct alignas(detail::cache_line) side {
        std::uint64_t claimed;
        std::uint64_t done;
    };

    struct counters {
        side producers;
        side consumers;
    };

    struct stretch {
        std::uint64_t first = 0;
        std::size_t count = 0;
    };

    static constexpr std::size_t ring_at = detail::round_up(sizeof(counters), alignof(T));

    int pe() const noexcept { return block_.pe(host_); }
    counters& shared() const noexcept { return *block_.at<counters>(host_); }
    T* ring() const noexcept { return reinterpret_cast<T*>(block_.at(host_) + ring_at); }
    std::uint64_t fetch(const std::uint64_t& counter) const {
        return shmem_uint64_atomic_fetch(&counter, pe());
    }

    /// Claims from `fewest` to `most` places, or none. A side may run `lead` ahead of what the other has
    /// done.
    stretch claim(side& own, const side& other, std::size_t lead, std::size_t fewest, std::size_t most) {
        if (most == 0) {
            return {};
        }
        std::uint64_t first = 0;
        std::uint64_t limit = 0;
        shmem_uint64_atomic_fetch_nbi(&first, &own.claimed, pe());
        shmem_uint64_atomic_fetch_nbi(&limit, &other.done, pe());
        detail::quiet(pe());
        for (;;) {
            // A limit that is older than `first` is safe, but too low to prove the queue full or empty.
            if (limit + lead < first + most) {
                limit = fetch(other.done);
            }
            const std::size_t count = std::min<std::size_t>(most, limit + lead - first);
            if (count < fewest) {
                block_.pause(); // the caller is likely to be polling
                return {};
            }
            const std::uint64_t found =
                shmem_uint64_atomic_compare_swap(&own.claimed, first, first + count, pe());
            if (found == first) {
                return {first, count};
            }
            first = found;
        }
    }

    void complete(side& own, stretch claimed) {
        if (claimed.count == 0) {
            return;
        }
        shmem_fence(); // the elements move before the other side hears of it
        while (shmem_uint64_atomic_compare_swap(&own.done, claimed.first, claimed.first + claimed.count,
                                                pe()) != claimed.first) {
            block_.pause();
        }
    }

    /// A stretch is in two pieces if it wraps around.
    void for_each_piece(stretch claimed, const auto& visit) const {
        for (std::size_t position = 0; position < claimed.count;) {
            const std::size_t start = (claimed.first + position) % capacity_;
            const std::size_t count = std::min(claimed.count - position, capacity_ - start);
            visit(ring() + start, position, count);
            position += count;
        }
    }

    int host_;
    std::size_t capacity_;
    detail::team_block block_;
};

} // namespace shmem
