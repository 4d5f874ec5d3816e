// This PE's segments, and its mappings of those of the other PEs of its node.
#pragma once

#include "base/bytes.hpp"
#include "heap/mapping.hpp"
#include "heap/memory_file.hpp"
#include "heap/segments.hpp"
#include "job/layout.hpp"

#include <vector>

namespace isoshmem {

/// The heap starts at a multiple of this on every PE, so that aligned offsets are aligned addresses.
constexpr std::size_t max_heap_alignment = gib;

/// What a PE of the same node needs to map another's segments.
struct MemoryTickets {
    FileTicket heap;
    FileTicket statics; ///< empty if the static data could not be shared
    FileTicket control;
};

class NodeMemory {
public:
    explicit NodeMemory(std::size_t control_size);

    const MemoryTickets& tickets() const { return tickets_; }
    const Segments& segments() const { return segments_; }

    static bool can_map(const MemoryTickets& tickets);

    /// `other_executable` names a PE whose static data does not match ours, if there is one.
    void map_own(const Layout& layout, std::size_t heap_size, std::optional<int> other_executable);

    /// The other PE need not have called map_own yet.
    void map_mate(int pe, const MemoryTickets& tickets);

    /// Zeroes part of the heap, and gives its whole pages back to the system. Never for memory that a NIC
    /// knows.
    void purge(std::size_t offset, std::size_t size) const;

private:
    std::byte* keep(Mapping mapping);

    std::size_t control_size_;
    Descriptor heap_file_;
    Descriptor control_file_;
    MemoryTickets tickets_;
    std::vector<Mapping> mappings_;
    Segments segments_;
};

} // namespace isoshmem
