#include "diagnostics/context_diagnostics.hpp"

#include "diagnostics/profile/profiler.hpp"

namespace isoshmem {
namespace {

/// Whether it is one of the last few operations over again, and of a kind that then changes nothing.
bool is_polling(const Operation& operation) {
    static constinit thread_local std::array<std::uint64_t, 8> recent{};
    static constinit thread_local std::size_t count = 0;
    const std::optional<Atomic>& word = operation.atomic;
    if (operation.kind == Operation::Kind::put ||
        (word && (word->result == nullptr || word->op.kind == AtomicKind::add ||
                  word->op.kind == AtomicKind::float_add || word->op.kind == AtomicKind::bit_xor))) {
        return false;
    }
    const Location at = operation.data.remote.start;
    const std::uint64_t hash =
        mix_hash(mix_hash(at.offset, index_of(at.segment) << 32 | unsigned(operation.data.pe)),
                 word ? mix_hash(word->op.operand, word->op.comparand) : 0);
    if (std::ranges::find(recent, hash) != recent.end()) {
        return true;
    }
    recent[count++ % recent.size()] = hash;
    return false;
}

} // namespace

ContextDiagnostics::ContextDiagnostics(Diagnostics& diagnostics, Context& context, const Group& team,
                                       bool is_private)
    : diagnostics_(diagnostics), context_(context),
      late_queue_(diagnostics.late_ ? diagnostics.late_->make_queue(context) : nullptr),
      race_source_(diagnostics.races_ ? &diagnostics.races_->add_context(team) : nullptr) {
    if (is_private && diagnostics.checks_) {
        owner_ = this_thread_id();
        creation_ = CallSite::with_callers();
    }
    context.set_observer(this);
}

void ContextDiagnostics::retire() {
    if (race_source_ != nullptr) {
        diagnostics_.races_->remove_context(*std::exchange(race_source_, nullptr));
    }
}

void ContextDiagnostics::check_thread() const {
    if (owner_ != 0 && owner_ != this_thread_id()) {
        fail("ctx is private to thread {}, which created it in {}, and this is thread {}. Give each thread "
             "its own context, or leave out SHMEM_CTX_PRIVATE.",
             owner_, creation_.describe(), this_thread_id());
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

void ContextDiagnostics::check(const Operation& operation) {
    check_thread();
    check_bounds(diagnostics_.blocks_, operation);
    is_polling(operation) ? diagnostics_.note_poll() : diagnostics_.stalls_.note_change();
    if (operation.kind != Operation::Kind::put) {
        if (operation.data.local.start != nullptr) { // its result may be an answer
            diagnostics_.announced_sources_.verify(nullptr, std::nullopt);
        }
    } else if (operation.mode == Mode::non_blocking && !is_on_device(operation.data.memory)) {
        (operation.atomic ? diagnostics_.announced_sources_ : sources_)
            .add(this, {operation.data.local.start, operation.data.blocks.size}, operation.data.pe);
    }
}

bool ContextDiagnostics::intercept(const Operation& operation) {
    if (diagnostics_.checks_) {
        check(operation);
    }
    if (race_source_ != nullptr) {
        diagnostics_.races_->before_operation(*race_source_, operation);
    }
    if (diagnostics_.profiler_) {
        diagnostics_.profiler_->count(context_, operation);
    }
    return diagnostics_.late_ && diagnostics_.late_->defer(*late_queue_, operation);
}

void ContextDiagnostics::before_fence() {
    sources_.move_to(diagnostics_.announced_sources_);
    if (race_source_ != nullptr) {
        diagnostics_.races_->before_fence(*race_source_);
    }
    if (diagnostics_.late_) {
        diagnostics_.late_->fence(*late_queue_);
    }
}

void ContextDiagnostics::before_local_completion() {
    sources_.verify(this, std::nullopt);
    diagnostics_.announced_sources_.verify(this, std::nullopt);
    if (race_source_ != nullptr) {
        diagnostics_.races_->before_local_completion(*race_source_);
    }
    if (late_queue_) {
        late_queue_->copy_sources();
    }
}

void ContextDiagnostics::before_completion(std::optional<int> only_pe) {
    sources_.verify(this, only_pe);
    diagnostics_.announced_sources_.verify(this, only_pe);
    if (race_source_ != nullptr) {
        diagnostics_.races_->before_completion(*race_source_, only_pe);
    }
    if (late_queue_) {
        late_queue_->complete(only_pe);
    }
}

} // namespace isoshmem
