// The sources of one context's non-blocking puts, which must not change until quiet. Thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>

namespace isoshmem {

class PendingSources {
public:
    /// Takes the routine and the site from the current call.
    void add(std::span<const std::byte> source, int pe);

    /// Throws an Error if one has changed, and otherwise forgets them: all, or those for one PE.
    void verify(std::optional<int> only_pe);

    /// For a routine that completes the operations of every context.
    static void forget_all();

private:
    /// Beyond this many, the oldest is verified early.
    static constexpr std::size_t most_pending = 65536;

    struct Source {
        std::span<const std::byte> bytes;
        std::size_t hash;
        int pe;
        const char* routine;
        const void* site;
        std::uint64_t era;
    };

    void verify(const Source& source);

    std::mutex mutex_;
    std::deque<Source> sources_;
    std::span<const std::byte> known_mapped_; ///< during one verification
};

} // namespace isoshmem
