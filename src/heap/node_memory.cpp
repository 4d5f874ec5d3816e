#include "heap/node_memory.hpp"

#include "heap/executable.hpp"
#include "heap/heap_size.hpp"
#include "heap/static_data.hpp"

#include <fcntl.h>

namespace isoshmem {
namespace {

// Old programs send heap addresses to other PEs, so all ask for the same one, far from anything else.
constexpr std::uintptr_t heap_address = 0x2000'0000'0000;

// An empty heap still needs an address.
std::size_t mapped_size(std::size_t size) {
    return round_up(std::max(size, std::size_t{1}), page_size());
}

} // namespace

NodeMemory::NodeMemory(std::size_t control_size)
    : control_size_(control_size), heap_file_(create_memory_file("isoshmem-heap")),
      control_file_(create_memory_file("isoshmem-control")),
      tickets_{ticket_for(heap_file_), share_static_data(), ticket_for(control_file_)} {
    resize_memory_file(control_file_, control_size);
}

bool NodeMemory::can_map(const MemoryTickets& tickets) {
    return static_cast<bool>(open_memory_file(tickets.heap));
}

void NodeMemory::map_own(const Layout& layout, std::size_t heap_size, std::optional<int> other_executable) {
    segments_ = Segments(layout.n_pes());
    segments_.set_local(Segment::control,
                        {keep(Mapping::shared(control_file_, control_size_, 1)), control_size_});
    resize_memory_file(heap_file_, mapped_size(heap_size));
    std::byte* const heap =
        keep(Mapping::shared(heap_file_, mapped_size(heap_size), max_heap_alignment, heap_address));
    segments_.set_local(Segment::heap, {heap, heap_size});
    if (other_executable) {
        segments_.note_other_executable(*other_executable);
    } else {
        const Executable executable = inspect_executable();
        segments_.set_local(Segment::statics, executable.writable);
        segments_.set_local(Segment::constants, executable.read_only);
    }
    for (const Segment segment : {Segment::heap, Segment::statics, Segment::control}) {
        segments_.set_mapped(segment, layout.my_pe(), segments_.local(segment).data());
    }
}

void NodeMemory::map_mate(int pe, const MemoryTickets& tickets) {
    const auto map = [&](Segment segment, const FileTicket& ticket, std::size_t alignment) {
        const Descriptor file = open_memory_file(ticket);
        if (!file) {
            fail("cannot open the memory of PE {}, which has probably ended. Look for its error.", pe);
        }
        const std::size_t size = mapped_size(segments_.local(segment).size());
        segments_.set_mapped(segment, pe, keep(Mapping::shared(file, size, alignment)));
    };
    map(Segment::heap, tickets.heap, huge_page_size);
    map(Segment::control, tickets.control, 1);
    if (tickets.statics && !segments_.local(Segment::statics).empty()) {
        map(Segment::statics, tickets.statics, 1);
    }
}

void NodeMemory::purge(std::size_t offset, std::size_t size) const {
    if (fallocate(heap_file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                  static_cast<off_t>(size)) != 0) {
        fail_with_errno("cannot release heap pages");
    }
}

std::byte* NodeMemory::keep(Mapping mapping) {
    return mappings_.emplace_back(std::move(mapping)).data();
}

} // namespace isoshmem
