// This PE's segments, and its mappings of those of the other PEs of its node.
#pragma once

#include "base/bytes.hpp"
#include "heap/cross_memory.hpp"
#include "heap/mapping.hpp"
#include "heap/memory_file.hpp"
#include "heap/segments.hpp"
#include "job/layout.hpp"

#include <mutex>

namespace isoshmem {

/// The heap starts at a multiple of this on every PE, so that aligned offsets are aligned addresses.
constexpr std::size_t max_heap_alignment = gib;

/// What a PE of the same node needs to map another's segments.
struct MemoryTickets {
    FileTicket heap;    ///< the control segment comes first in the same file, and the local area last
    FileTicket statics; ///< empty if the static data could not be shared
    std::uintptr_t statics_address;
};

class NodeMemory {
public:
    explicit NodeMemory(std::size_t control_size);

    const MemoryTickets& tickets() const { return tickets_; }
    const Segments& segments() const { return segments_; }

    static bool can_map(const MemoryTickets& tickets);

    /// `other_executable` names a PE whose static data does not match ours, if there is one.
    void map_own(const Layout& layout, std::size_t heap_size, std::size_t local_size,
                 std::optional<int> other_executable);

    struct Mate {
        int pe;
        MemoryTickets tickets;
    };

    /// Sets aside addresses for these, which are in ascending order. Each is mapped when it is first used.
    void place_mates(std::vector<Mate> mates, bool may_attach);

    /// For the mates' memory that cannot be mapped.
    CrossMemory& cross_memory() const { return *cross_memory_; }

    void call_after_mapping(void (*observer)(int pe)) { after_mapping_ = observer; }

    /// Zeroes part of the heap, and gives its whole pages back to the system. Never for memory that a NIC
    /// knows.
    void purge(std::size_t offset, std::size_t size) const;

private:
    void map_mate(int pe);

    std::size_t heap_start_;
    std::size_t local_start_ = 0;
    std::size_t file_size_ = 0;
    Descriptor file_;
    MemoryTickets tickets_;
    Mapping own_room_;
    Mapping mates_room_;
    std::vector<Mate> mates_;
    std::mutex mapping_mutex_;
    void (*after_mapping_)(int pe) = nullptr;
    Segments segments_;
    std::unique_ptr<CrossMemory> cross_memory_;
};

} // namespace isoshmem
