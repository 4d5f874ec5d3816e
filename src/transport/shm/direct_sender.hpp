// The direct route: loads and stores on memory that is mapped here. Every operation is over on return.
#pragma once

#include "heap/segments.hpp"
#include "transport/sender.hpp"

namespace isoshmem {

class DirectSender {
public:
    explicit DirectSender(const Segments& segments) : segments_(segments) {}

    [[gnu::always_inline]] void put(const Transfer& put) {
        copy_bytes(segments_.mapped(put.remote, put.pe), put.local, put.size);
    }

    [[gnu::always_inline]] void get(const Transfer& get) {
        copy_bytes(get.local, segments_.mapped(get.remote, get.pe), get.size);
        // What the program reads next is no older. Pairs with the writer's fence.
        std::atomic_thread_fence(std::memory_order_acquire);
    }

    void put_strided(const StridedTransfer& put) {
        copy_blocks(segments_.mapped(put.remote.start, put.pe), put.remote.stride, put.local.start,
                    put.local.stride, put.blocks);
    }

    void get_strided(const StridedTransfer& get) {
        copy_blocks(get.local.start, get.local.stride, segments_.mapped(get.remote.start, get.pe),
                    get.remote.stride, get.blocks);
        std::atomic_thread_fence(std::memory_order_acquire); // as in get
    }

    void put_signal(const Transfer& put, const Atomic& signal) { put_fence_signal(*this, put, signal); }

    [[gnu::always_inline]] void atomic(const Atomic& atomic) {
        apply_atomic(atomic.op, segments_.mapped(atomic.remote, atomic.pe), atomic.result);
    }

    [[gnu::always_inline]] bool try_put(const Transfer& transfer) { return put(transfer), true; }
    [[gnu::always_inline]] bool try_get(const Transfer& transfer) { return get(transfer), true; }
    [[gnu::always_inline]] bool try_atomic(const Atomic& operation) { return atomic(operation), true; }

    // Pairs with the acquire of the target's wait.
    void fence() { std::atomic_thread_fence(std::memory_order_release); }

    // Complete also means visible before this thread's next load, which takes a full fence.
    void flush(Completion&, std::optional<int>) { std::atomic_thread_fence(std::memory_order_seq_cst); }

private:
    const Segments& segments_;
};

} // namespace isoshmem
