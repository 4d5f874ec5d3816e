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
    /// By segment. That of the static data is empty if it is not shared.
    std::array<SharedFile, index_of(Segment::first_image_range)> files;
    std::uintptr_t statics_address;

    const SharedFile& operator[](Segment segment) const { return files.at(index_of(segment)); }
};

class NodeMemory {
public:
    /// A local peer may read the first `control_in_use` bytes of the control segment as soon as it knows the
    /// files.
    NodeMemory(std::size_t control_size, std::size_t control_in_use);

    const SharedSegments& files() const { return files_; }
    const Segments& segments() const { return segments_; }

    static bool can_map(const SharedSegments& files);

    /// Not for the static data. A page of a segment may be touched only once the file reaches it.
    SegmentFile& file_of(Segment segment) {
        return segment == Segment::heap    ? heap_file_
               : segment == Segment::local ? local_file_
                                           : control_file_;
    }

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

private:
    void map_peer(int pe);

    /// A PE's segments lie at these offsets in the address space that is set aside for them.
    struct Place {
        Segment segment;
        std::size_t offset;
        std::size_t size;
    };

    std::size_t control_size_;
    std::vector<Place> places_;
    SegmentFile control_file_{"isoshmem-control"};
    SegmentFile heap_file_{"isoshmem-heap"};
    SegmentFile local_file_{"isoshmem-local"};
    SharedSegments files_;
    Mapping own_room_;
    Mapping peers_room_;
    std::vector<LocalPeer> peers_;
    std::mutex mapping_mutex_;
    void (*after_mapping_)(int pe) = nullptr;
    Segments segments_;
};

} // namespace isoshmem
