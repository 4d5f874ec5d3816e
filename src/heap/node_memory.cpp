#include "heap/node_memory.hpp"

#include "heap/executable.hpp"
#include "heap/heap_size.hpp"
#include "heap/static_data.hpp"

#include <fcntl.h>

namespace isoshmem {
namespace {

// Old programs send heap addresses to other PEs, so all ask for the same one, far from anything else.
constexpr std::uintptr_t heap_address = 0x2000'0000'0000;

std::byte* align_up(std::byte* address, std::size_t alignment) {
    return reinterpret_cast<std::byte*>(round_up(reinterpret_cast<std::uintptr_t>(address), alignment));
}

} // namespace

NodeMemory::NodeMemory(std::size_t control_size)
    : heap_start_(round_up(control_size, huge_page_size)), file_(create_memory_file("isoshmem-heap")),
      files_{describe_file(file_), share_static_data(),
             reinterpret_cast<std::uintptr_t>(inspect_executable().writable.data())} {
    resize_memory_file(file_, heap_start_);
}

bool NodeMemory::can_map(const SharedSegments& files) {
    return leads_to_memory_file(files.heap) && open_shared_file(files.heap);
}

void NodeMemory::map_own(const Layout& layout, std::size_t heap_size, std::size_t local_size,
                         std::optional<int> other_executable) {
    segments_.set_job(layout.my_pe(), layout.n_pes());
    // The gap keeps an access just past the heap from passing for one to the local area.
    local_start_ =
        heap_start_ + (local_size != 0 ? round_up(heap_size, huge_page_size) + huge_page_size : heap_size);
    file_size_ = round_up(local_start_ + local_size, page_size());
    resize_memory_file(file_, file_size_);
    own_room_ = Mapping::reserve(file_size_ + max_heap_alignment, heap_address - heap_start_);
    std::byte* const heap = align_up(own_room_.data() + heap_start_, max_heap_alignment);
    map_file_at(heap - heap_start_, file_size_, file_);
    segments_.set_local(Segment::control, {heap - heap_start_, heap_start_});
    segments_.set_local(Segment::heap, {heap, heap_size});
    segments_.set_local(Segment::local, {heap - heap_start_ + local_start_, local_size});
    if (other_executable) {
        segments_.note_other_executable(*other_executable);
    } else {
        const Executable executable = inspect_executable();
        segments_.set_local(Segment::statics, executable.writable);
        segments_.set_local(Segment::constants, executable.read_only);
    }
    for (const Segment segment : {Segment::heap, Segment::statics, Segment::local, Segment::control}) {
        segments_.set_mapped(segment, layout.my_pe(), segments_.local(segment).data());
    }
}

void NodeMemory::place_local_peers(std::vector<LocalPeer> peers) {
    peers_ = std::move(peers);
    const std::size_t statics_size = segments_.local(Segment::statics).size();
    const std::size_t room = round_up(file_size_ + statics_size, huge_page_size);
    peers_room_ = Mapping::reserve(room * peers_.size() + huge_page_size, 0);
    std::byte* next = align_up(peers_room_.data(), huge_page_size);
    for (const LocalPeer& peer : peers_) {
        segments_.set_mapped(Segment::control, peer.pe, next);
        segments_.set_mapped(Segment::heap, peer.pe, next + heap_start_);
        segments_.set_mapped(Segment::local, peer.pe, next + local_start_);
        if (peer.files.statics && statics_size != 0) {
            segments_.set_mapped(Segment::statics, peer.pe, next + file_size_);
        }
        segments_.defer_mapping(peer.pe);
        next += room;
    }
    segments_.set_mapper([this](int pe) { map_peer(pe); });
}

void NodeMemory::map_peer(int pe) {
    const std::scoped_lock lock(mapping_mutex_);
    if (!segments_.is_deferred(pe)) {
        return;
    }
    const auto map = [&](Segment first, std::size_t size, const SharedFile& shared) {
        const Descriptor file = open_shared_file(shared);
        if (!file) {
            fail("cannot open the memory of PE {}, which has probably ended. Look for its error.", pe);
        }
        map_file_at(segments_.base(first, pe), size, file);
    };
    const SharedSegments& files = files_of(pe);
    map(Segment::control, file_size_, files.heap);
    if (segments_.base(Segment::statics, pe) != nullptr) {
        map(Segment::statics, segments_.local(Segment::statics).size(), files.statics);
    }
    segments_.note_mapped(pe);
    if (after_mapping_ != nullptr) {
        after_mapping_(pe);
    }
}

void NodeMemory::purge(std::size_t offset, std::size_t size) const {
    if (fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(heap_start_ + offset), static_cast<off_t>(size)) != 0) {
        fail_with_errno("cannot release heap pages");
    }
}

} // namespace isoshmem
