// The sources of non-blocking puts, which must not change until quiet. Thread-safe.
//
// A put with a signal, or before a fence, is announced: its target can tell that it has arrived, and an
// answer then frees the source with no quiet. Such a source is checked only until this PE next hears from
// another. An answer that is polled by plain loads goes unseen, so a change is then only a warning.
#pragma once

#include "diagnostics/call_site.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <span>

namespace isoshmem {

class PendingSources {
public:
    enum class Verdict { error, warning };

    explicit PendingSources(Verdict verdict = Verdict::error) : verdict_(verdict) {}

    /// Takes the routine and the site from the current call.
    void add(const void* context, std::span<const std::byte> source, int pe);

    /// Hands all of them over.
    void move_to(PendingSources& other);

    /// Gives the verdict on each that has changed, and forgets them: all, or those of one context or PE.
    void verify(const void* only_context, std::optional<int> only_pe);

    /// For a routine that completes the operations of every context.
    static void forget_all();

private:
    /// Beyond this many, the oldest is verified early.
    static constexpr std::size_t most_pending = 65536;

    struct Source {
        std::span<const std::byte> bytes;
        std::size_t hash;
        const void* context;
        int pe;
        const char* routine;
        CallSite site;
        std::uint64_t era;
    };

    void push(const Source& source);
    void verify(const Source& source);

    Verdict verdict_;
    std::set<std::uint64_t> warned_of_; ///< hashes of sites
    std::mutex mutex_;
    std::deque<Source> sources_;
    std::span<const std::byte> known_mapped_; ///< during one verification
};

} // namespace isoshmem
