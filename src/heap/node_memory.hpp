// This PE's segments, and its mappings of those of the other PEs of its node.
#pragma once

#include "base/bytes.hpp"
#include "heap/mapping.hpp"
#include "heap/memory_file.hpp"
#include "heap/segments.hpp"
#include "job/layout.hpp"

#include <mutex>

namespace isoshmem {

/// The heap starts at a multiple of this on every PE, so that aligned offsets are aligned addresses.
constexpr std::size_t max_heap_alignment = gib;

/// What a PE of the same node needs to map another's segments.
struct SharedSegments {
    SharedFile heap;    ///< the control segment comes first in the same file, and the local area last
    SharedFile statics; ///< empty if the static data could not be shared
    std::uintptr_t statics_address;
};

class NodeMemory {
public:
    explicit NodeMemory(std::size_t control_size);

    const SharedSegments& files() const { return files_; }
    const Segments& segments() const { return segments_; }

    static bool can_map(const SharedSegments& files);

    /// `other_executable` names a PE whose static data does not match ours, if there is one.
    void map_own(const Layout& layout, std::size_t heap_size, std::size_t local_size,
                 std::optional<int> other_executable);

    struct LocalPeer {
        int pe;
        SharedSegments files;
    };

    /// Sets aside addresses for these, which are in ascending order. Each is mapped when it is first used.
    void place_local_peers(std::vector<LocalPeer> peers);

    /// Those of another PE of this node.
    const SharedSegments& files_of(int pe) const {
        return std::ranges::lower_bound(peers_, pe, {}, &LocalPeer::pe)->files;
    }

    void call_after_mapping(void (*observer)(int pe)) { after_mapping_ = observer; }

    /// Zeroes part of the heap, and gives its whole pages back to the system. Never for memory that a NIC
    /// knows.
    void purge(std::size_t offset, std::size_t size) const;

private:
    void map_peer(int pe);

    std::size_t heap_start_;
    std::size_t local_start_ = 0;
    std::size_t file_size_ = 0;
    Descriptor file_;
    SharedSegments files_;
    Mapping own_room_;
    Mapping peers_room_;
    std::vector<LocalPeer> peers_;
    std::mutex mapping_mutex_;
    void (*after_mapping_)(int pe) = nullptr;
    Segments segments_;
};

} // namespace isoshmem
