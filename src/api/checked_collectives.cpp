#include "api/checked_collectives.hpp"

#include "api/strides.hpp"
#include "collectives/algorithms/device.hpp"

namespace isoshmem::api {
namespace {

enum class DeviceMemory { accepted, refused };

/// A collective's buffers, once it is known that they can be used.
struct CheckedBuffers {
    [[gnu::always_inline]] CheckedBuffers(const Operands& operands, std::size_t dest_size,
                                          std::size_t source_size, DeviceMemory device_memory)
        : segments(operands.group.context().segments()), dest(static_cast<std::byte*>(operands.dest)),
          source(static_cast<std::byte*>(const_cast<void*>(operands.source))),
          call{.count = static_cast<std::int64_t>(operands.count),
               .dest = {dest, dest_size},
               .source = {source, source_size},
               .is_standard = operands.form.is_standard,
               .element_size = operands.element_size} {
        if (is_in_fixed_segment(segments, dest, dest_size) &&
            is_in_fixed_segment(segments, source, source_size)) [[likely]] {
            return;
        }
        if (device_memory == DeviceMemory::refused) {
            on_host("dest", dest_size != 0 ? dest : nullptr);
            on_host("source", source_size != 0 ? source : nullptr);
        }
        on_device = check_buffer(segments, "dest", dest, dest_size, Access::write);
        on_device = check_buffer(segments, "source", source, source_size, Access::read) || on_device;
    }

    const Segments& segments;
    std::byte* dest;
    std::byte* source;
    CollectiveCall call;
    bool on_device = false;
};

std::size_t size_of(const Operands& operands) {
    return byte_count(operands.count, operands.element_size);
}

std::size_t for_all_members(const Operands& operands, std::size_t size) {
    return byte_count(static_cast<std::size_t>(operands.group.size()), size);
}

/// Runs or starts the task that `make_task(start)` gives, unless the collective `is_empty` on all members.
[[gnu::always_inline]] inline int perform(const Operands& operands, CollectiveCall& call, bool is_empty,
                                          const auto& make_task) {
    const bool blocks = operands.form.request == nullptr;
    call.flow = is_empty ? CollectiveCall::Flow::from_none : call.flow;
    if (blocks) {
        announce(operands.group, call);
    }
    Task task = is_empty ? Task() : make_task(blocks ? Start::now : Start::later);
    if (!blocks) {
        return start_collective(operands.form, operands.group, call, std::move(task));
    }
    operands.group.run(std::move(task));
    return 0;
}

/// Checks one side of an alltoall, and gives the bytes from its first element on.
std::size_t check_strided(const char* name, const void* address, std::ptrdiff_t stride, Blocks all,
                          Access access, const Segments& segments) {
    const Extent extent = checked_extent(name, stride, all.size, all);
    check_buffer(segments, name,
                 reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) - extent.before),
                 extent.size, access);
    return extent.size - extent.before;
}

/// The sum of two numbers of elements, if their bytes can be counted.
std::size_t checked_end(const char* name, std::size_t rank, std::size_t start, std::size_t count,
                        std::size_t element_size) {
    const std::size_t most = PTRDIFF_MAX / element_size;
    if (start > most || count > most - start) {
        fail("{}[{}] is {}, at an offset of {}, which overflows. Check both; was one negative?", name, rank,
             count, start);
    }
    return start + count;
}

} // namespace

int checked_broadcast(const Operands& operands, int root, RootsDest roots_dest) {
    Group& group = operands.group;
    if (!group.members().has_rank(root)) {
        fail("PE_root {} is out of range: there are {} members. Use the root's number among them, from 0 to "
             "{}.",
             root, group.size(), group.size() - 1);
    }
    const std::size_t size = size_of(operands);
    // As in MPI, only the root needs a source.
    const bool lacks_source = operands.source == nullptr && group.rank() != root;
    CheckedBuffers buffers(operands, size, lacks_source ? 0 : size, DeviceMemory::accepted);
    buffers.call.root = root;
    std::byte* const dest = group.rank() != root || roots_dest == RootsDest::written ? buffers.dest : nullptr;
    buffers.call.flow = CollectiveCall::Flow::from_root;
    buffers.call.writes_dest = dest != nullptr && (group.rank() != root || dest != buffers.source);
    return perform(operands, buffers.call, size == 0, [&](Start start) {
        if (buffers.on_device) {
            return broadcast_on_device(
                group, buffers.segments.locate_data("dest", buffers.dest, size, Access::write),
                buffers.segments.locate_data("source", buffers.source, size, Access::read), size, root,
                dest != nullptr);
        }
        return broadcast(group, buffers.call.writes_dest ? dest : nullptr, buffers.source, size, root, start);
    });
}

int checked_collect(const Operands& operands, Shares shares) {
    const std::size_t size = size_of(operands);
    // The full size of a collect's dest is known only later, but a bad address needs no wait.
    CheckedBuffers buffers(operands, shares == Shares::equal ? for_all_members(operands, size) : size, size,
                           DeviceMemory::accepted);
    buffers.call.shares_differ = shares == Shares::unequal;
    Group& group = operands.group;
    return perform(operands, buffers.call, size == 0 && shares == Shares::equal, [&](Start start) {
        if (shares == Shares::unequal) {
            return collect(group, buffers.dest, buffers.source, size, start);
        }
        if (buffers.on_device) {
            return collect_on_device(group, buffers.dest, buffers.source,
                                     [size](int rank) { return static_cast<std::size_t>(rank) * size; });
        }
        return allgather(group, Signature::Kind::collect, buffers.dest, buffers.source, size, start);
    });
}

int checked_alltoall(const Operands& operands, std::ptrdiff_t dst, std::ptrdiff_t sst) {
    Group& group = operands.group;
    const Segments& segments = group.context().segments();
    const std::size_t element = operands.element_size;
    const Blocks all{element, for_all_members(operands, size_of(operands)) / element};
    const auto reach = [&](const char* name, const void* address, std::ptrdiff_t stride, Access access) {
        return stride == 1 || all.count == 0 ? all.bytes()
                                             : check_strided(name, address, stride, all, access, segments);
    };
    CheckedBuffers buffers(operands, reach("dest", operands.dest, dst, Access::write),
                           reach("source", operands.source, sst, Access::read), DeviceMemory::accepted);
    buffers.call.strides = {dst, sst};
    const Strided<std::byte*> dest{buffers.dest, dst * static_cast<std::ptrdiff_t>(element)};
    return perform(operands, buffers.call, all.count == 0, [&](Start start) {
        if (buffers.on_device) {
            const auto source = locate_strided(segments, "source", operands.source, sst, element, all,
                                               Access::read, group.members().pe(group.rank()));
            return alltoall_on_device(group, dest, source, {element, operands.count});
        }
        return alltoall(group, dest, {buffers.source, sst * static_cast<std::ptrdiff_t>(element)},
                        {element, operands.count}, start);
    });
}

int checked_reduce(const Operands& operands, const Reduction& reduction) {
    const std::size_t size = size_of(operands);
    const Segments& segments = operands.group.context().segments();
    auto* const dest = static_cast<std::byte*>(operands.dest);
    const auto* const source = static_cast<const std::byte*>(operands.source);
    // A short sum takes little more than a barrier, so it is spared the description that nobody reads.
    if (operands.form.request == nullptr && size != 0 && Diagnostics::instance() == nullptr &&
        is_in_fixed_segment(segments, dest, size) && is_in_fixed_segment(segments, source, size)) [[likely]] {
        operands.group.run(reduce(operands.group, dest, source, operands.count, reduction, Start::now));
        return 0;
    }
    CheckedBuffers buffers(operands, size, size, DeviceMemory::refused);
    return perform(operands, buffers.call, size == 0, [&](Start start) {
        return reduce(operands.group, dest, source, operands.count, reduction, start);
    });
}

int checked_scan(const Operands& operands, const Reduction& reduction, Scan kind) {
    const std::size_t size = size_of(operands);
    CheckedBuffers buffers(operands, size, size, DeviceMemory::refused);
    buffers.call.flow = CollectiveCall::Flow::from_lower_ranks;
    return perform(operands, buffers.call, size == 0, [&](Start) {
        return scan(operands.group, buffers.dest, buffers.source, operands.count, reduction, kind);
    });
}

int checked_alltoallv(const Operands& operands, std::size_t* dest_counts, std::size_t* dest_offsets,
                      const std::size_t* source_counts, const std::size_t* source_offsets) {
    const std::span counts(required("source_counts", source_counts),
                           static_cast<std::size_t>(operands.group.size()));
    required("source_offsets", source_offsets);
    std::size_t end = 0;
    for (std::size_t rank = 0; rank < counts.size(); ++rank) {
        if (counts[rank] != 0) {
            end = std::max(end, checked_end("source_counts", rank, source_offsets[rank], counts[rank],
                                            operands.element_size));
        }
    }
    CheckedBuffers buffers(operands, size_of(operands), end * operands.element_size, DeviceMemory::refused);
    buffers.call.count = 0;
    buffers.call.strides[0] = static_cast<std::int64_t>(operands.element_size);
    buffers.call.counts = source_counts;
    buffers.call.offsets = source_offsets;
    buffers.call.received = dest_counts;
    const UnevenBuffer<std::size_t> dest{buffers.dest, required("dest_counts", dest_counts),
                                         required("dest_offsets", dest_offsets)};
    return perform(operands, buffers.call, false, [&](Start) {
        return alltoallv(operands.group, dest, operands.count,
                         {buffers.source, source_counts, source_offsets}, operands.element_size);
    });
}

int checked_reduce_scatter(const Operands& operands, const std::size_t* counts, const Reduction& reduction) {
    std::size_t total = 0;
    for (std::size_t rank = 0;
         const std::size_t count :
         std::span(required("counts", counts), static_cast<std::size_t>(operands.group.size()))) {
        total = checked_end("counts", rank++, total, count, operands.element_size);
    }
    CheckedBuffers buffers(operands, counts[operands.group.rank()] * operands.element_size,
                           total * operands.element_size, DeviceMemory::refused);
    buffers.call.count = static_cast<std::int64_t>(total);
    return perform(operands, buffers.call, total == 0, [&](Start) {
        return reduce_scatter(operands.group, buffers.dest, buffers.source, counts, reduction);
    });
}

} // namespace isoshmem::api
