// Tells the user of races: once for each pair of source lines, whichever PEs meet it.
#pragma once

#include "diagnostics/call_site_cache.hpp"
#include "diagnostics/check/allocation_log.hpp"
#include "diagnostics/memory_names.hpp"
#include "diagnostics/races/address_map.hpp"
#include "diagnostics/races/shadow.hpp"

#include <unordered_map>

namespace isoshmem::races {

/// What may have hidden a race.
enum class Gap { not_instrumented, full_shadow, full_history, crowded_word, distant_collective };

/// It starts as zeros, in memory that all PEs map.
struct Findings {
    static constexpr std::size_t max_sites = 16384;
    static constexpr std::size_t max_reports = 1000;
    static constexpr std::size_t max_intended = 4096;

    /// In words, since an address of code means nothing in another process.
    struct Site {
        std::uint64_t line; ///< a hash of the file and the line
        std::array<char, 312> text;
    };

    struct Range {
        std::uint64_t begin;
        std::uint64_t end;
    };

    SpinLock lock;
    std::atomic<std::size_t> report_count;
    std::atomic<int> last_reporter;
    std::array<std::atomic<bool>, 5> gaps; ///< by Gap
    std::atomic<bool> is_concluded;
    std::atomic<std::size_t> intended_count;
    std::array<std::uint64_t, max_reports> reported;
    std::array<Range, max_intended> intended;
    std::array<std::array<Site, max_sites>, max_pes> sites; ///< by PE; site 0 stands for any that did not fit
};

struct Race {
    Record earlier;
    Record later;
    std::optional<int> owner; ///< of the memory, unless that is private
    std::uint64_t address;    ///< of the first byte that both touch, as Place::address or in this process
    bool was_issued;          ///< the earlier one's call comes before the later one, but its end does not
    bool fence_would_do;
};

/// For one thread at a time.
class Reports {
public:
    Reports(Findings& findings, const Segments& segments, const AllocationLog& blocks,
            const MemoryNames& names, int me)
        : findings_(findings), segments_(segments), blocks_(blocks), names_(names), me_(me) {}

    /// The number of a call's site, or with no routine, of a load's or store's. `callers` is as for the
    /// hooks.
    std::uint16_t site_of(const char* routine, const void* return_address, std::uint64_t callers = 0);

    void add(const Race& race);
    bool has_any() const { return findings_.report_count != 0; }

    void note(Gap gap) {
        // Loads share the cache line, which stores from all PEs would not.
        if (std::atomic<bool>& is_known = findings_.gaps.at(static_cast<std::size_t>(gap)); !is_known) {
            is_known = true;
        }
    }

    /// Prints the job's last line, unless another PE has.
    void conclude(std::size_t shadow_size);

    // Ranges of Place::address, on all PEs.
    void intend(std::uint64_t address, std::size_t size);
    void forget_intentions(std::uint64_t address, std::size_t size);
    bool is_intended(std::uint64_t address) const;

private:
    struct KnownSite {
        const void* return_address = nullptr;
        const char* routine = nullptr;
        std::uint64_t callers = 0;
        std::uint16_t site = 0;
    };

    std::uint16_t intern(const char* routine, const CallSite& site);
    std::string describe(const Record& record) const;
    std::string describe_memory(const Race& race) const;

    Findings& findings_;
    const Segments& segments_;
    const AllocationLog& blocks_;
    const MemoryNames& names_;
    int me_;
    std::vector<KnownSite> recent_sites_{4096};
    CallSiteCache stacks_;
    std::unordered_map<std::uint64_t, std::uint16_t> sites_;
};

} // namespace isoshmem::races
