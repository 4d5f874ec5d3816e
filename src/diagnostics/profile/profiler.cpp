#include "diagnostics/profile/profiler.hpp"

#include "collectives/collectives.hpp"
#include "diagnostics/profile/gather.hpp"
#include "diagnostics/profile/output.hpp"

#include <cerrno>

namespace isoshmem {
namespace {

std::optional<std::int64_t> share_of_events(const Settings& settings, int n_pes) {
    return settings.trace ? std::optional(std::max(settings.trace_events / n_pes, 1)) : std::nullopt;
}

profile::Movement movement_of(Operation::Kind kind) {
    using profile::Movement;
    return kind == Operation::Kind::put   ? Movement::put
           : kind == Operation::Kind::get ? Movement::get
                                          : Movement::atomic;
}

Route route_of(Context& context, const Operation& operation) {
    const StridedTransfer& data = operation.data;
    OperationKind kind = operation.kind == Operation::Kind::put ? OperationKind::put : OperationKind::get;
    if (operation.kind == Operation::Kind::atomic) {
        kind = OperationKind::atomic;
    } else if (operation.atomic) {
        kind = put_with_signal_by(
            context.path(OperationKind::atomic, data.pe, operation.atomic->remote.segment).route);
    } else if (!data.is_dense()) {
        kind = data.scale ? OperationKind::accumulate : OperationKind::strided;
    }
    return context.reported_route(kind, data.pe, data.remote.start, data.memory,
                                  data.is_dense() ? data.blocks.bytes() : data.blocks.size);
}

/// The bytes that this PE brings to a collective.
std::uint64_t contribution(const Group& group, const CollectiveCall& call) {
    const auto count = static_cast<std::uint64_t>(call.count);
    if (call.source.size == 0) {
        return count; // shmemx_allgather counts in bytes
    }
    if (call.strides[1] > 1) { // the source of an alltoalls has gaps
        const std::uint64_t elements = count * static_cast<std::uint64_t>(group.size());
        return call.source.size / ((elements - 1) * static_cast<std::uint64_t>(call.strides[1]) + 1) *
               elements;
    }
    return call.source.size;
}

/// Only in an alltoall or a collect does the program decide what goes from one PE to another. In the other
/// collectives that is up to the algorithm, and this is 0.
std::uint64_t share_for_each_member(const Group& group, const CollectiveCall& call,
                                    std::uint64_t contributed) {
    if (call.strides[1] != 0) {
        return contributed / static_cast<std::uint64_t>(group.size());
    }
    const bool is_collect = call.shares_differ || call.dest.size > call.source.size || call.source.size == 0;
    return is_collect ? contributed : 0;
}

} // namespace

Profiler::Profiler(const Settings& settings, const Transport& transport, const AllocationLog& blocks,
                   const MemoryNames& names)
    : segments_(transport.segments), blocks_(blocks), names_(names), layout_(transport.layout),
      facts_{.program = program_invocation_short_name,
             .n_pes = layout_.n_pes(),
             .n_nodes = layout_.n_nodes(),
             .atomics_by_nic = transport.policy.atomics_by_nic,
             .checked = settings.check,
             .late_delivery = settings.late_delivery.has_value(),
             .traced = settings.trace},
      recorder_(profile::Recorder::instance(layout_.n_pes(), share_of_events(settings, layout_.n_pes()))) {
    // The first use of debug information takes long, and should not be in the times.
    CallSite::with_callers();
    variable_at(nullptr);
    try {
        if (layout_.my_pe() == 0) {
            directory_.emplace(settings.profile);
        }
    } catch (const Error& error) {
        abort_job(error.what()); // unwinding would cut the connections, and a peer might report that first
    }
}

void Profiler::count_memory(const profile::Recorder::Counting& counting, int pe, Location at,
                            profile::Movement movement, std::uint64_t bytes) const {
    const auto look_up = [&] { return profile::NamedRange::around(segments_, blocks_, names_, pe, at); };
    counting.volumes_at(pe, at, look_up)[static_cast<std::size_t>(movement)] += {1, bytes};
}

void Profiler::count(Context& context, const Operation& operation) {
    const StridedTransfer& data = operation.data;
    const std::uint64_t bytes = data.blocks.bytes();
    const Route route = route_of(context, operation); // it may take a lock, and a thread holds one at a time
    if (const profile::Recorder::Counting counting{recorder_, bytes}) {
        const profile::Movement movement = movement_of(operation.kind);
        counting.call().tally.bytes += bytes;
        counting.call().target = data.pe;
        counting.log().count_operation(movement, bytes, data.pe, route);
        count_memory(counting, data.pe, data.remote.start, movement, bytes);
    }
}

void Profiler::count(const Group& group, const CollectiveCall& call) {
    const profile::Recorder::Counting counting(recorder_, call.source.size);
    if (!counting) {
        return;
    }
    std::uint64_t total = 0;
    if (call.counts != nullptr) {
        for (int rank = 0; rank < group.size(); ++rank) {
            const std::uint64_t bytes = call.counts[rank] * static_cast<std::uint64_t>(call.strides[0]);
            counting.log().count_collective(bytes, group.members().select({rank, 1, 1}), bytes);
            total += bytes;
        }
    } else {
        total = contribution(group, call);
        counting.log().count_collective(total, group.members(), share_for_each_member(group, call, total));
    }
    counting.call().tally.bytes += total;
    if (const std::optional<Location> dest =
            total != 0 ? segments_.find_data(call.dest.address, 1, Access::read, layout_.my_pe())
                       : std::nullopt) {
        count_memory(counting, layout_.my_pe(), *dest, profile::Movement::collective, total);
    }
}

void Profiler::finish(Group& everyone) {
    recorder_.leave_call();
    recorder_.set_recording(false);
    // This comes first, so that no PE's work from here on takes the core of one that is still recording.
    facts_.began =
        reduce_value(everyone, Signature::Kind::finalize, Least<profile::Nanoseconds>{recorder_.began()})
            .value;

    // After a failure PE 0 still takes what the others offer, since they wait for that.
    std::optional<profile::Output> output;
    const auto attempt = [&](const auto& step) {
        try {
            step();
        } catch (const std::exception& error) {
            output.reset();
            report(fmt::format("the profile is lost: {}", error.what()));
        }
    };
    if (directory_) {
        attempt([&] { output.emplace(*directory_, facts_); });
    }
    const std::vector<std::byte> mine = profile::encode(recorder_.snapshot());
    profile::gather(everyone, mine, [&](int pe, std::span<const std::byte> bytes) {
        if (output) {
            attempt([&] { output->add(pe, layout_.node_of(pe), profile::decode(bytes)); });
        }
    });
    if (output) {
        attempt([&] { report(output->publish()); });
    }
    sync(everyone); // or a PE that returns a failure would have the launcher end PE 0 as it writes
}

} // namespace isoshmem
