#include "diagnostics/races/reports.hpp"

#include "base/bytes.hpp"

#include <cstdio>

namespace isoshmem::races {
namespace {

std::string remedy_for(const Race& race) {
    using namespace access_kind;
    const Record& earlier = race.earlier;
    const unsigned pe = earlier.pe;
    if (earlier.is(atomic) && race.later.is(atomic)) {
        return ((earlier.kind ^ race.later.kind) & shared_domain) != 0
                   ? "Atomics exclude each other only if their contexts' teams stem from the same predefined "
                     "team. "
                     "Use one context, or put shmem_barrier_all between them."
                   : "Atomics exclude each other only if they have the same type. Use one type, or put "
                     "shmem_barrier_all between them.";
    }
    const std::string quiet = fmt::format("shmem_quiet on PE {} (shmem_ctx_quiet for a context{})", pe,
                                          earlier.is(buffer) ? ", shmemx_req_wait for a request" : "");
    if (!race.was_issued) {
        return fmt::format(
            "Nothing orders them. Probably missing: shmem_barrier_all between them, or {}a signal or a "
            "lock.{}",
            earlier.event != 0 ? quiet + " and then " : "",
            earlier.is(atomic) || race.later.is(atomic)
                ? " If this is a flag, read it with shmem_wait_until, an atomic or a volatile load."
                : "");
    }
    // A PE's race with itself also stands for any later race of the same lines on two PEs.
    const char* const or_barrier =
        race.owner ? ", or shmem_barrier_all if other PEs use this memory too" : "";
    if (race.fence_would_do) {
        return fmt::format("The second can overtake the first. Probably missing: shmem_fence between them "
                           "(shmem_ctx_fence for a context){}.",
                           or_barrier);
    }
    const char* const cause = earlier.is(buffer) ? "The first call is still using its buffer."
                                                 : "The first has been started, but need not be complete.";
    if (pe == race.later.pe) {
        return fmt::format("{} Probably missing: {} between them{}.", cause, quiet, or_barrier);
    }
    // A quiet tells no other PE anything, and the order that the detector has seen may be one it has assumed.
    return fmt::format(
        "{} Probably missing: shmem_barrier_all between them, or {} and then a sync or a flag that PE {} "
        "waits for.{} shmem_sync completes nothing.",
        cause, quiet, static_cast<unsigned>(race.later.pe),
        earlier.is(write) && !earlier.is(buffer)
            ? " Before a flag that goes to the same PE, shmem_fence will do."
            : "");
}

} // namespace

std::uint16_t Reports::site_of(const char* routine, const void* return_address, std::uint64_t callers) {
    const auto hash = mix_hash(callers, reinterpret_cast<std::uintptr_t>(return_address));
    KnownSite& recent = recent_sites_[hash % recent_sites_.size()];
    if (recent.return_address == return_address && recent.routine == routine && recent.callers == callers) {
        return recent.site;
    }
    const CallSite site = stacks_.find(return_address).site;
    const std::uint16_t number = intern(routine, site);
    if (callers != 0 || site == CallSite(return_address)) {
        recent = {return_address, routine, callers, number};
    }
    return number;
}

std::uint16_t Reports::intern(const char* routine, const CallSite& site) {
    const std::uint64_t key = mix_hash(site.hash(), reinterpret_cast<std::uintptr_t>(routine));
    if (const auto known = sites_.find(key); known != sites_.end()) {
        return known->second;
    }
    if (sites_.size() + 1 == Findings::max_sites) {
        return 0;
    }
    const auto number = static_cast<std::uint16_t>(sites_.size() + 1);
    const SourcePlace place = site.place();
    // Another PE reads it only after it has found the number in a shadow, under that one's lock.
    Findings::Site& shared = findings_.sites.at(static_cast<std::size_t>(me_))[number];
    shared.line = mix_hash(static_cast<std::uint64_t>(place.line), place.file);
    const std::string text = routine != nullptr
                                 ? fmt::format("in {}, called from {}", routine, site.describe())
                                 : fmt::format("in {}", site.describe());
    text.copy(shared.text.data(), shared.text.size() - 1);
    return sites_[key] = number;
}

std::string Reports::describe(const Record& record) const {
    using namespace access_kind;
    return fmt::format("PE {} {} it{} {}", static_cast<unsigned>(record.pe),
                       record.is(write) ? "writes" : "reads", record.is(atomic) ? " atomically" : "",
                       record.site != 0 ? findings_.sites[record.pe][record.site].text.data()
                                        : "at one of too many places to record");
}

std::string Reports::describe_memory(const Race& race) const {
    if (!race.owner) {
        return fmt::format("the private buffer at {:#x} on PE {}", race.address, me_);
    }
    const Location at = Place::location_of(race.address);
    if (const std::optional<std::string> element = names_.element_at(*race.owner, at)) {
        return fmt::format("{} on PE {}", *element, *race.owner);
    }
    const std::string name = is_window(at.segment) ? fmt::format("byte {} of a window", at.offset)
                             : at.segment == Segment::local
                                 ? fmt::format("byte {} of the local area", at.offset)
                                 : blocks_.byte_name_of(segments_.own(at));
    return fmt::format("{} on PE {}", name, *race.owner);
}

void Reports::add(const Race& race) {
    const auto line_of = [&](const Record& record) { return findings_.sites[record.pe][record.site].line; };
    const std::uint64_t one = line_of(race.earlier);
    const std::uint64_t other = line_of(race.later);
    const std::uint64_t lines = mix_hash(mix_hash(0, std::min(one, other)), std::max(one, other));
    std::unique_lock lock(findings_.lock);
    const std::span reported = std::span(findings_.reported).first(findings_.report_count);
    if (reported.size() == Findings::max_reports || std::ranges::find(reported, lines) != reported.end()) {
        return;
    }
    findings_.reported[findings_.report_count++] = lines;
    findings_.last_reporter = me_;
    lock.unlock();
    const std::string text =
        fmt::format("isoshmem: data race on {}:\n  {}\n  {}\n  {}\n", describe_memory(race),
                    describe(race.earlier), describe(race.later), remedy_for(race));
    std::fputs(text.c_str(), stderr);
}

void Reports::conclude(std::size_t shadow_size) {
    if (findings_.is_concluded.exchange(true)) {
        return;
    }
    const std::size_t count = findings_.report_count;
    std::string line = fmt::format("isoshmem: the race detector found {} data race{}{}.",
                                   count != 0 ? std::to_string(count) : "no", count != 1 ? "s" : "",
                                   count == Findings::max_reports ? ", and then stopped counting" : "");
    const std::array<std::string, 5> gaps{
        "Loads and stores were not watched: build with oshcc --races, oshc++ --races or oshfort --races.",
        fmt::format(
            "It forgot accesses when its {} of shadow memory on a PE ran out: raise SHMEM_RACES_SIZE, "
            "or use a smaller input.",
            format_size(shadow_size)),
        fmt::format("It forgot operations that were still incomplete after {} later ones: call shmem_quiet "
                    "more often, or use a smaller input.",
                    History::max_events),
        fmt::format(
            "It forgot accesses to words that more than {} PEs or lines used at once: run with fewer PEs "
            "too.",
            Cell().size()),
        fmt::format(
            "It forgot collectives that had not ended after {} later ones: wait for their requests sooner.",
            History::max_arrivals)};
    for (std::size_t gap = 0; gap < gaps.size(); ++gap) {
        line += findings_.gaps.at(gap) ? " " + gaps.at(gap) : "";
    }
    std::fputs((line + '\n').c_str(), stderr);
}

void Reports::intend(std::uint64_t address, std::size_t size) {
    const std::scoped_lock lock(findings_.lock);
    for (Findings::Range& range : std::span(findings_.intended).first(findings_.intended_count)) {
        if (address <= range.end && range.begin <= address + size) {
            range = {std::min(range.begin, address), std::max(range.end, address + size)};
            return;
        }
    }
    if (findings_.intended_count == Findings::max_intended) {
        fail("{} separate ranges are marked already, which is the limit. Mark a whole array with one call.",
             Findings::max_intended);
    }
    findings_.intended[findings_.intended_count++] = {address, address + size};
}

void Reports::forget_intentions(std::uint64_t address, std::size_t size) {
    const std::scoped_lock lock(findings_.lock);
    for (std::size_t i = findings_.intended_count; i-- > 0;) {
        Findings::Range& range = findings_.intended[i];
        if (range.begin >= address && range.begin < address + size) {
            range.begin = std::min(range.end, address + size);
        } else if (range.end > address && range.end <= address + size) {
            range.end = address;
        }
        if (range.begin == range.end) {
            range = findings_.intended[--findings_.intended_count];
        }
    }
}

bool Reports::is_intended(std::uint64_t address) const {
    if (findings_.intended_count == 0) {
        return false;
    }
    const std::scoped_lock lock(findings_.lock);
    return std::ranges::any_of(
        std::span(findings_.intended).first(findings_.intended_count),
        [&](Findings::Range range) { return range.begin <= address && address < range.end; });
}

} // namespace isoshmem::races
