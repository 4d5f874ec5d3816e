#include "runtime/summary.hpp"

#include "rma/operations.hpp"

namespace isoshmem {
namespace {

const char* route_to(Context& context, int pe, OperationKind operation) {
    constexpr std::array names{"direct", "rma", "am", "cma"};
    return names.at(static_cast<std::size_t>(context.reported_route(operation, pe, {Segment::heap, 0})));
}

std::string routes_to(Context& context, int pe) {
    return fmt::format("data {}, atomics {}", route_to(context, pe, OperationKind::put),
                       route_to(context, pe, OperationKind::atomic));
}

std::string describe_routes(Runtime& runtime) {
    const Job& job = runtime.job();
    const Layout& layout = *job.layout;
    Context& context = runtime.default_context();
    std::string text =
        fmt::format("Job: {} PEs on {} node{}; heap of {} a PE\n", layout.n_pes(), layout.n_nodes(),
                    layout.n_nodes() == 1 ? "" : "s", format_size(job.heap_size));
    text += fmt::format("Route within a node: {}\n", routes_to(context, layout.my_pe()));
    if (!job.statics_mapped) {
        text +=
            "Static data is served like a window, because the library was loaded after threads had started\n";
    }
    if (const std::optional<int> first_remote = layout.first_remote_pe()) {
        const int remote = *first_remote;
        const bool by_rma = context.path(OperationKind::put, remote, Segment::heap).route == Route::rma;
        text += fmt::format("Route between nodes (PE 0 to PE {}): {}, because {}\n", remote,
                            routes_to(context, remote),
                            job.settings.transport != TransportChoice::automatic ? "SHMEM_TRANSPORT says so"
                            : by_rma                                             ? "the connection does RDMA"
                                     : "the connection does no RDMA");
    }
    text += fmt::format("Atomic policy: {}, because {}\n", job.atomics.by_nic ? "nic" : "cpu",
                        job.atomics.reason);
    if (job.network() != nullptr) {
        const fabric::Capabilities& fabric = job.network()->fabric().capabilities;
        text += fmt::format(
            "Network: {}{}; the agent {}\n", job.network_description,
            fabric.library.empty() ? "" : fmt::format("; {} {}", fabric.library, fabric.version),
            runtime.progress().agent().has_own_core() ? "has a spare core" : "shares its PE's cores");
    }
    if (device::is_recognising()) {
        text += "Local buffers are checked for being on a GPU, so only fence and quiet are inlined\n";
    }
    return text;
}

} // namespace

void print_summary(Runtime& runtime, const std::optional<std::string>& tool) {
    const Job& job = runtime.job();
    const Settings& settings = job.settings;
    if (job.layout->my_pe() == 0 && (settings.version || settings.info)) {
        fmt::print("Isoshmem {}, OpenSHMEM 1.6\n{}", ISOSHMEM_VERSION,
                   settings.info ? describe_settings(settings) + describe_routes(runtime) : "");
        std::fflush(stdout);
    }
    if (settings.debug) {
        const auto describe = [&](Segment segment) {
            const std::span<std::byte> bytes = job.segments().local(segment);
            return fmt::format("{} at {}", format_size(bytes.size()), static_cast<const void*>(bytes.data()));
        };
        report(fmt::format(
            "process {} on node {}; heap {}; static data {}; {}{}", getpid(),
            job.layout->node_of(job.layout->my_pe()), describe(Segment::heap), describe(Segment::statics),
            runtime.progress().is_oversubscribed() ? "shares its cores" : "has its own cores",
            tool ? fmt::format("; nothing is inlined, because a tool defines {}", *tool) : ""));
    }
}

} // namespace isoshmem
