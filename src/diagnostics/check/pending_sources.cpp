#include "diagnostics/check/pending_sources.hpp"

#include "base/bytes.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"

#include <sys/mman.h>

#include <atomic>

namespace isoshmem {
namespace {

// Sources of an earlier era have been forgotten.
constinit std::atomic<std::uint64_t> era = 0;

std::size_t hash_of(std::span<const std::byte> bytes) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

} // namespace

void PendingSources::add(const void* context, std::span<const std::byte> source, int pe) {
    push({source, hash_of(source), context, pe, current_call.routine, CallSite::with_callers(), era});
}

void PendingSources::move_to(PendingSources& other) {
    const std::scoped_lock lock(mutex_);
    for (const Source& source : sources_) {
        other.push(source);
    }
    sources_.clear();
}

void PendingSources::push(const Source& source) {
    const std::scoped_lock lock(mutex_);
    if (sources_.size() == most_pending) {
        known_mapped_ = {};
        verify(sources_.front());
        sources_.pop_front();
    }
    sources_.push_back(source);
}

void PendingSources::forget_all() {
    ++era;
}

// The lock is held throughout, so that no other thread's quiet returns while its sources are being read.
void PendingSources::verify(const void* only_context, std::optional<int> only_pe) {
    const std::scoped_lock lock(mutex_);
    known_mapped_ = {};
    std::erase_if(sources_, [&](const Source& source) {
        const bool completes = only_pe.value_or(source.pe) == source.pe &&
                               (only_context == nullptr || only_context == source.context);
        if (completes) {
            verify(source);
        }
        return completes;
    });
}

void PendingSources::verify(const Source& source) {
    if (source.era != era) {
        return;
    }
    bool mapped = covers(known_mapped_, source.bytes.data(), source.bytes.size());
    if (!mapped) {
        const auto start = reinterpret_cast<std::uintptr_t>(source.bytes.data());
        auto* const first_page = reinterpret_cast<std::byte*>(round_down(start, page_size()));
        known_mapped_ = {first_page, round_up(start % page_size() + source.bytes.size(), page_size())};
        mapped = msync(first_page, known_mapped_.size(), MS_ASYNC) == 0;
    }
    if ((mapped && hash_of(source.bytes) == source.hash) || source.era != era ||
        !warned_of_.insert(source.site.hash()).second) {
        return;
    }
    const std::string change = fmt::format("the source of {} in {}, {} bytes at {} for PE {}, has {}",
                                           source.routine, source.site.describe(), source.bytes.size(),
                                           static_cast<const void*>(source.bytes.data()), source.pe,
                                           mapped ? "changed" : "been freed");
    if (verdict_ == Verdict::error) {
        fail("{} before the put was complete. Call quiet before reusing it.", change);
    }
    report(
        fmt::format("warning: {} with no quiet. Unless this PE had seen an answer by plain loads, that was "
                    "before the put was complete; --races tells. The job goes on.",
                    change));
}

} // namespace isoshmem
