// The direct route: loads and stores on memory that is mapped here. Every operation is over on return.
#pragma once

#include "heap/segments.hpp"
#include "routes/sender.hpp"

namespace isoshmem {

class DirectSender final : public Sender {
public:
    explicit DirectSender(const Segments& segments) : segments_(segments) {}

    [[gnu::always_inline]] void put(const Transfer& put) override {
        copy_bytes(segments_.mapped(put.remote, put.pe), put.local, put.size);
    }

    [[gnu::always_inline]] void get(const Transfer& get) override {
        copy_bytes(get.local, segments_.mapped(get.remote, get.pe), get.size);
        // What the program reads next is no older. Pairs with the writer's fence.
        std::atomic_thread_fence(std::memory_order_acquire);
    }

    void put_strided(const StridedTransfer& put) override {
        if (put.scale) {
            return accumulate_blocks(
                segments_.mapped(put.remote.start, put.pe), put.remote.stride, put.local.start,
                put.local.stride, put.blocks, put.scale,
                *reinterpret_cast<SpinLock*>(segments_.mapped(accumulate_lock_location, put.pe)));
        }
        copy_blocks(segments_.mapped(put.remote.start, put.pe), put.remote.stride, put.local.start,
                    put.local.stride, put.blocks);
    }

    void get_strided(const StridedTransfer& get) override {
        copy_blocks(get.local.start, get.local.stride, segments_.mapped(get.remote.start, get.pe),
                    get.remote.stride, get.blocks);
        std::atomic_thread_fence(std::memory_order_acquire); // as in get
    }

    // An atomic is a release.
    bool put_signal(const Transfer& data, const Atomic& signal) override {
        return put(data), atomic(signal), true;
    }

    [[gnu::always_inline]] void atomic(const Atomic& atomic) override {
        apply_atomic(atomic.op, segments_.mapped(atomic.remote, atomic.pe), atomic.result);
    }

    bool is_asynchronous() const override { return false; }

private:
    const Segments& segments_;
};

} // namespace isoshmem
