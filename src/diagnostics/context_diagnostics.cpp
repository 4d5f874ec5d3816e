#include "diagnostics/context_diagnostics.hpp"

#include "diagnostics/profile/profiler.hpp"

#include <unistd.h>

namespace isoshmem {
namespace {

// Unlike a pthread_t, this is not handed to the next thread that starts.
pid_t this_thread() {
    thread_local const pid_t id = gettid();
    return id;
}

} // namespace

ContextDiagnostics::ContextDiagnostics(Diagnostics& diagnostics, Context& context, bool is_private)
    : diagnostics_(diagnostics), context_(context),
      late_queue_(diagnostics.late_ ? diagnostics.late_->make_queue(context) : nullptr) {
    if (is_private && diagnostics.blocks_) {
        owner_ = this_thread();
        creation_ = CallSite::with_callers();
    }
    context.set_observer(this);
}

void ContextDiagnostics::check_thread() const {
    if (owner_ != 0 && owner_ != this_thread()) {
        fail("ctx is private to thread {}, which created it in {}, and this is thread {}. Give each thread "
             "its own context, or leave out SHMEM_CTX_PRIVATE.",
             owner_, creation_.describe(), this_thread());
    }
}

void ContextDiagnostics::check_bounds(const AllocationLog& blocks, const Operation& operation) const {
    const auto check = [&](const char* name, const std::byte* start, std::ptrdiff_t stride, int pe) {
        const Extent extent = extent_of(operation.data.blocks, stride).value_or(Extent{0, 0});
        blocks.check(name, start - extent.before, extent.size, pe);
    };
    const Segments& segments = context_.segments();
    const std::optional<Atomic>& atomic = operation.atomic;
    const bool reads =
        operation.kind == Operation::Kind::get || (atomic && atomic->op.kind == AtomicKind::fetch);
    if (!is_window(operation.data.remote.start.segment)) {
        check(reads ? "source" : "dest", segments.own(operation.data.remote.start),
              operation.data.remote.stride, operation.data.pe);
    }
    if (operation.data.local.start != nullptr) {
        constexpr std::array names{"source", "dest", "fetch"};
        check(names.at(static_cast<std::size_t>(operation.kind)), operation.data.local.start,
              operation.data.local.stride, diagnostics_.my_pe_);
    }
    if (operation.kind == Operation::Kind::put && atomic && !is_window(atomic->remote.segment)) {
        blocks.check("sig_addr", segments.local(atomic->remote), atomic->op.width, operation.data.pe);
    }
}

bool ContextDiagnostics::intercept(const Operation& operation) {
    if (diagnostics_.blocks_) {
        check_thread();
        check_bounds(*diagnostics_.blocks_, operation);
        if (operation.kind == Operation::Kind::put && operation.mode == Mode::non_blocking &&
            !is_on_device(operation.data.memory)) {
            sources_.add({operation.data.local.start, operation.data.blocks.size}, operation.data.pe);
        }
    }
    if (diagnostics_.profiler_) {
        diagnostics_.profiler_->count(context_, operation);
    }
    return diagnostics_.late_ && diagnostics_.late_->defer(*late_queue_, operation);
}

void ContextDiagnostics::before_fence() {
    if (diagnostics_.late_) {
        diagnostics_.late_->fence(*late_queue_);
    }
}

void ContextDiagnostics::before_local_completion() {
    sources_.verify(std::nullopt);
    if (late_queue_) {
        late_queue_->copy_sources();
    }
}

void ContextDiagnostics::before_completion(std::optional<int> only_pe) {
    sources_.verify(only_pe);
    if (late_queue_) {
        late_queue_->complete(only_pe);
    }
}

} // namespace isoshmem
