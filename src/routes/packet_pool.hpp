// A fixed number of equal buffers, in one range that is registered once. Thread-safe, and nothing here waits.
//
// Each thread has a free list. A packet goes back to the list of the thread that borrowed it, whichever
// thread sends it or sees it leave: that one has it in its cache and is about to ask for another.
#pragma once

#include "base/backoff.hpp"
#include "base/bytes.hpp"
#include "heap/mapping.hpp"
#include "progress/completion.hpp"

#include <array>
#include <vector>

namespace isoshmem {

class PacketPool {
public:
    class alignas(cache_line) Packet {
    public:
        std::byte* data() const { return data_; }

        /// Sends from this packet count here. It is not lent again until they are done.
        Completion leaving;

    private:
        friend PacketPool;

        std::byte* data_ = nullptr;
        std::size_t free_list_ = 0;
        std::atomic<bool> lent_ = false;
    };

    PacketPool(std::size_t packet_size, std::size_t count);

    std::size_t packet_size() const { return packet_size_; }
    std::span<std::byte> bytes() const { return memory_.bytes(); }

    /// Null if all are lent or leaving.
    Packet* borrow();
    void give_back(Packet& packet);

    /// The packet that starts here and is lent, or an Error.
    Packet& lent_at(const void* address);

private:
    struct alignas(cache_line) FreeList {
        SpinLock lock;
        std::vector<Packet*> packets; ///< the latest last
    };

    /// Threads beyond this number share.
    static constexpr std::size_t free_list_count = 32;

    static Packet* take_from(FreeList& free_list);

    std::size_t packet_size_;
    std::size_t stride_;
    Mapping memory_;
    std::vector<Packet> packets_;
    FreeList unused_;
    std::array<FreeList, free_list_count> free_lists_;
};

} // namespace isoshmem
