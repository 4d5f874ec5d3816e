#include "api/checked_collectives.hpp"

#include "api/strides.hpp"
#include "collectives/algorithms/device.hpp"
#include "collectives/algorithms/direct.hpp"

namespace isoshmem::api {
namespace {

enum class DeviceMemory { accepted, refused };

/// A collective's buffers, once it is known that they can be used.
struct CheckedBuffers {
    CheckedBuffers(const Operands& operands, std::size_t dest_size, std::size_t source_size,
                   DeviceMemory device_memory)
        : segments(operands.group.context().segments()), dest(static_cast<std::byte*>(operands.dest)),
          source(static_cast<std::byte*>(const_cast<void*>(operands.source))),
          call{.count = static_cast<std::int64_t>(operands.count),
               .dest = {dest, dest_size},
               .source = {source, source_size},
               .is_standard = operands.form.is_standard,
               .element_size = operands.element_size} {
        if (device_memory == DeviceMemory::refused) {
            on_host("dest", dest_size != 0 ? dest : nullptr);
            on_host("source", source_size != 0 ? source : nullptr);
        }
        on_device = check_buffer(segments, "dest", dest, dest_size, Access::write).has_value();
        on_device =
            check_buffer(segments, "source", source, source_size, Access::read).has_value() || on_device;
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

/// Whether it fits in one round of posts, for which a blocking call needs no task.
bool is_one_round(const Operands& operands, std::size_t size) {
    return operands.form.is_blocking && operands.group.is_flat() && size - 1 < Post::capacity;
}

/// True for the heap and its like, which need no further check.
[[gnu::always_inline]] inline bool is_symmetric(const Operands& operands, const void* buffer,
                                                std::size_t size) {
    return operands.group.context().segments().try_locate(buffer, size, [](Location) { return true; });
}

int perform(const Operands& operands, CollectiveCall& call, Task task) {
    call.flow = task.is_done() ? CollectiveCall::Flow::from_none : call.flow;
    return perform_collective(operands.form, operands.group, call, std::move(task));
}

/// The same, but a blocking call within a node first tries `directly`, if all members know it to be
/// `short_enough`.
int perform(const Operands& operands, CollectiveCall& call, bool short_enough, const auto& directly,
            const auto& make_task) {
    if (!operands.form.is_blocking || !operands.group.is_flat() || !short_enough) {
        return perform(operands, call, make_task());
    }
    announce(operands.group, call);
    if (!directly()) {
        operands.group.run(make_task());
    }
    return 0;
}

bool is_short(std::size_t block_size) {
    return block_size != 0 && block_size <= longest_direct_block;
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
    if (buffers.on_device) {
        return perform(operands, buffers.call,
                       broadcast_on_device(
                           group, buffers.segments.locate_data("dest", buffers.dest, size, Access::write),
                           buffers.segments.locate_data("source", buffers.source, size, Access::read), size,
                           root, dest != nullptr));
    }
    return perform(
        operands, buffers.call, is_short(size),
        [&] { return broadcast_directly(group, dest, buffers.source, size, root); },
        [&] { return size != 0 ? broadcast(group, dest, buffers.source, size, root) : Task(); });
}

int checked_collect(const Operands& operands, Shares shares) {
    const std::size_t size = size_of(operands);
    // The full size of a collect's dest is known only later, but a bad address needs no wait.
    CheckedBuffers buffers(operands, shares == Shares::equal ? for_all_members(operands, size) : size, size,
                           DeviceMemory::accepted);
    buffers.call.shares_differ = shares == Shares::unequal;
    Group& group = operands.group;
    const auto make_task = [&] {
        if (shares == Shares::unequal) {
            return collect(group, buffers.dest, buffers.source, size);
        }
        if (buffers.on_device) {
            return collect_on_device(group, buffers.dest, buffers.source,
                                     [size](int rank) { return static_cast<std::size_t>(rank) * size; });
        }
        return size != 0 ? allgather(group, Signature::Kind::collect, buffers.dest, buffers.source, size)
                         : Task();
    };
    return perform(
        operands, buffers.call, shares == Shares::unequal || (is_short(size) && !buffers.on_device),
        [&] { return collect_directly(group, buffers.dest, buffers.source, size, shares == Shares::equal); },
        make_task);
}

int checked_alltoall(const Operands& operands, std::ptrdiff_t dst, std::ptrdiff_t sst) {
    if (operands.count == 0) {
        return perform_collective(operands.form, operands.group, {.flow = CollectiveCall::Flow::from_none},
                                  {});
    }
    Group& group = operands.group;
    const Segments& segments = group.context().segments();
    const std::size_t element = operands.element_size;
    const Blocks all{element, for_all_members(operands, size_of(operands)) / element};
    const auto reach = [&](const char* name, const void* address, std::ptrdiff_t stride, Access access) {
        return stride == 1 ? all.bytes() : check_strided(name, address, stride, all, access, segments);
    };
    CheckedBuffers buffers(operands, reach("dest", operands.dest, dst, Access::write),
                           reach("source", operands.source, sst, Access::read), DeviceMemory::accepted);
    buffers.call.strides = {dst, sst};
    const Strided<std::byte*> dest{buffers.dest, dst * static_cast<std::ptrdiff_t>(element)};
    if (buffers.on_device) {
        const auto source = locate_strided(segments, "source", operands.source, sst, element, all,
                                           Access::read, group.members().pe(group.rank()));
        return perform(operands, buffers.call,
                       alltoall_on_device(group, dest, source, {element, operands.count}));
    }
    const std::size_t block_size = size_of(operands);
    return perform(
        operands, buffers.call, is_short(block_size) && dst == 1 && sst == 1,
        [&] { return alltoall_directly(group, buffers.dest, buffers.source, block_size); },
        [&] {
            return alltoall(group, dest, {buffers.source, sst * static_cast<std::ptrdiff_t>(element)},
                            {element, operands.count});
        });
}

int checked_reduce(const Operands& operands, const Reduction& reduction) {
    const std::size_t size = size_of(operands);
    if (is_one_round(operands, size)) {
        // A short sum takes little more than a barrier, so it is spared the description that nobody reads.
        if (Diagnostics::instance() != nullptr || !is_symmetric(operands, operands.dest, size) ||
            !is_symmetric(operands, operands.source, size)) [[unlikely]] {
            announce(operands.group, CheckedBuffers(operands, size, size, DeviceMemory::refused).call);
        }
        reduce_now(operands.group, Signature::of(Signature::Kind::reduce, size), operands.dest,
                   operands.source, operands.count, reduction);
        return 0;
    }
    CheckedBuffers buffers(operands, size, size, DeviceMemory::refused);
    Group& group = operands.group;
    return perform(
        operands, buffers.call,
        group.size() > 1 && is_short(size) && is_short(for_all_members(operands, size)),
        [&] { return reduce_directly(group, buffers.dest, buffers.source, operands.count, reduction); },
        [&] {
            return size != 0 ? reduce(group, buffers.dest, buffers.source, operands.count, reduction)
                             : Task();
        });
}

int checked_scan(const Operands& operands, const Reduction& reduction, Scan kind) {
    const std::size_t size = size_of(operands);
    CheckedBuffers buffers(operands, size, size, DeviceMemory::refused);
    buffers.call.flow = CollectiveCall::Flow::from_lower_ranks;
    return perform(operands, buffers.call,
                   size != 0
                       ? scan(operands.group, buffers.dest, buffers.source, operands.count, reduction, kind)
                       : Task());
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
    return perform(operands, buffers.call,
                   alltoallv(operands.group,
                             {buffers.dest, required("dest_counts", dest_counts),
                              required("dest_offsets", dest_offsets)},
                             operands.count, {buffers.source, source_counts, source_offsets},
                             operands.element_size));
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
    return perform(operands, buffers.call,
                   total != 0
                       ? reduce_scatter(operands.group, buffers.dest, buffers.source, counts, reduction)
                       : Task());
}

} // namespace isoshmem::api
