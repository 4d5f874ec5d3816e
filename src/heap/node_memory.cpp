#include "heap/node_memory.hpp"

#include "heap/executable.hpp"
#include "heap/heap_size.hpp"
#include "heap/static_data.hpp"
#include "job/machine.hpp"

#include <sys/resource.h>

namespace isoshmem {
namespace {

// Old programs send heap addresses to other PEs, so all ask for the same one, far from anything else.
constexpr std::uintptr_t heap_address = 0x2000'0000'0000;

std::byte* align_up(std::byte* address, std::size_t alignment) {
    return reinterpret_cast<std::byte*>(round_up(reinterpret_cast<std::uintptr_t>(address), alignment));
}

} // namespace

NodeMemory::NodeMemory(std::size_t control_size, std::size_t control_in_use)
    : control_size_(control_size),
      files_{{heap_file_.shared(), share_static_data(), local_file_.shared(), control_file_.shared()},
             reinterpret_cast<std::uintptr_t>(this_executable().ranges.front().pages.data())} {
    // A limit on file size only lowers the number of sync slots.
    control_file_.set_capacity(std::clamp(resource_limit(RLIMIT_FSIZE).value_or(SIZE_MAX),
                                          round_up(control_in_use, huge_page_size),
                                          round_up(control_size, huge_page_size)));
    control_file_.fit_to(control_in_use);
}

bool NodeMemory::can_map(const SharedSegments& files) {
    return leads_to_memory_file(files[Segment::heap]) && open_shared_file(files[Segment::heap]);
}

void NodeMemory::map_own(const Layout& layout, std::size_t heap_size, std::size_t local_size,
                         std::optional<int> other_executable) {
    segments_.set_job(layout.my_pe(), layout.n_pes());
    heap_file_.set_capacity(round_up(heap_size, page_size()));
    local_file_.set_capacity(round_up(local_size, page_size()));
    heap_file_.fit_to(0);
    std::size_t end = 0;
    for (const auto& [segment, size] :
         {std::pair{Segment::heap, heap_size}, std::pair{Segment::local, local_size},
          std::pair{Segment::control, control_size_}}) {
        places_.push_back({segment, end, size});
        // The gap keeps an access just past one segment from passing for one to the next.
        end += round_up(size, huge_page_size) + huge_page_size;
    }
    own_room_ = Mapping::reserve(end + max_heap_alignment, heap_address);
    std::byte* const start = align_up(own_room_.data(), max_heap_alignment);
    for (const auto& [segment, offset, size] : places_) {
        map_file_at(start + offset, size, file_of(segment).descriptor());
        segments_.set_local(segment, {start + offset, size});
    }
    const Executable& executable = this_executable();
    places_.push_back({Segment::statics, end, other_executable ? 0 : executable.shared_size});
    if (other_executable) {
        segments_.note_other_executable(*other_executable);
    } else {
        segments_.set_local(Segment::statics, executable.ranges.front().pages);
        segments_.set_image_ranges(std::span(executable.ranges).subspan(1));
    }
    for (const Place& place : places_) {
        segments_.set_mapped(place.segment, layout.my_pe(), segments_.local(place.segment).data());
    }
}

void NodeMemory::place_local_peers(std::vector<LocalPeer> peers) {
    peers_ = std::move(peers);
    const std::size_t room = round_up(places_.back().offset + places_.back().size, huge_page_size);
    peers_room_ = Mapping::reserve(room * peers_.size() + huge_page_size, 0);
    std::byte* next = align_up(peers_room_.data(), huge_page_size);
    for (const LocalPeer& peer : peers_) {
        for (const auto& [segment, offset, size] : places_) {
            if (peer.files[segment] && size != 0) {
                segments_.set_mapped(segment, peer.pe, next + offset);
            }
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
    for (const Place& place : places_) {
        if (std::byte* const base = segments_.base(place.segment, pe)) {
            const Descriptor file = open_shared_file(files_of(pe)[place.segment]);
            if (!file) {
                give_way_to_the_cause();
                fail("cannot open the memory of PE {}, which has probably ended. Look for its error.", pe);
            }
            map_file_at(base, place.size, file);
        }
    }
    segments_.note_mapped(pe);
    if (after_mapping_ != nullptr) {
        after_mapping_(pe);
    }
}

} // namespace isoshmem
