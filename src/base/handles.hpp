// The tables behind the handles of teams, contexts, windows and requests.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace isoshmem {

using Handle = std::uintptr_t;

constexpr unsigned slot_bits = 16;

constexpr Handle slot_of(Handle handle) {
    return handle & ((1U << slot_bits) - 1);
}

/// A handle is a slot and a serial number that is never used again, not even after finalize, so a stale
/// handle is always told from a live one. The predefined handles have the serial number 0. Look-up takes no
/// lock.
template <class T, std::size_t capacity>
class HandleTable {
public:
    /// Null if the handle is not alive.
    T* find(Handle handle) const {
        const Handle slot = slot_of(handle);
        // The acquire pairs with the release in fill.
        return slot < capacity && slots_[slot].handle.load(std::memory_order_acquire) == handle
                   ? slots_[slot].object.get()
                   : nullptr;
    }

    /// Sets aside room for `count` objects, or returns false. Each is then used by insert, or given back.
    bool reserve(std::size_t count) {
        const std::scoped_lock lock(mutex_);
        const bool fits = taken_ + count <= capacity;
        taken_ += fits ? count : 0;
        return fits;
    }

    void unreserve(std::size_t count) {
        const std::scoped_lock lock(mutex_);
        taken_ -= count;
    }

    /// Takes the lowest free slot.
    Handle insert(std::unique_ptr<T> object) {
        static std::atomic<Handle> serial = 0;
        return fill(std::move(object), ++serial);
    }

    /// For the predefined handles, which are 1, 2 and so on in the order of these calls.
    T& insert_predefined(std::unique_ptr<T> object) {
        reserve(1);
        return *find(fill(std::move(object), 0));
    }

    std::unique_ptr<T> remove(Handle handle) {
        const std::scoped_lock lock(mutex_);
        --taken_;
        first_free_ = std::min(first_free_, slot_of(handle));
        slots_[slot_of(handle)].handle.store(0, std::memory_order_relaxed);
        return std::move(slots_[slot_of(handle)].object);
    }

    /// Calls `visit` with each handle and its object. No other thread can insert or remove one meanwhile.
    void for_each(const auto& visit) {
        const std::scoped_lock lock(mutex_);
        for (std::size_t slot = 1, seen = 1; slot < capacity && seen < taken_; ++slot) {
            if (const Slot& entry = slots_[slot]; entry.object) {
                ++seen;
                visit(entry.handle.load(std::memory_order_relaxed), *entry.object);
            }
        }
    }

private:
    static_assert(capacity <= 1U << slot_bits);

    struct Slot {
        std::atomic<Handle> handle = 0;
        std::unique_ptr<T> object;
    };

    Handle fill(std::unique_ptr<T> object, Handle serial) {
        const std::scoped_lock lock(mutex_);
        while (slots_[first_free_].object) {
            ++first_free_;
        }
        const Handle slot = first_free_;
        slots_[slot].object = std::move(object);
        slots_[slot].handle.store(serial << slot_bits | slot, std::memory_order_release);
        return serial << slot_bits | slot;
    }

    std::mutex mutex_;
    std::size_t taken_ = 1; ///< slot 0 is the invalid handle's
    Handle first_free_ = 1; ///< no lower slot is free
    std::vector<Slot> slots_{capacity};
};

} // namespace isoshmem
