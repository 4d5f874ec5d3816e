// The detector's view of the loads and stores of an instrumented program.
#include "diagnostics/races/timeline.hpp"

namespace isoshmem::races {

void Detector::notify(const volatile void* address, std::size_t size, ProgramAccess access, const void* site,
                      std::uint64_t callers) noexcept {
    if (is_in_detector || current_detector.load(std::memory_order_relaxed) == nullptr) {
        return;
    }
    const int program_errno = errno;
    try {
        const Turn turn;
        if (Detector* const detector = current_detector) {
            detector->before_access({static_cast<const std::byte*>(const_cast<const void*>(address)), size},
                                    access, site, callers);
        }
    } catch (const std::exception& error) {
        abort_job(error);
    }
    errno = program_errno;
}

void Detector::poll(Reading reading) {
    const auto repeats = [&](const Poll& last) {
        return last.thread == this_thread_id() && last.reading.place.pe == reading.place.pe &&
               last.reading.place.address() == reading.place.address() && last.reading.size == reading.size;
    };
    if (std::ranges::any_of(polls_, repeats)) {
        return;
    }
    catch_up();
    // Only threads that end right after a poll leave theirs behind.
    constexpr std::size_t most_polls = 256;
    if (polls_.size() == most_polls) {
        polls_.erase(polls_.begin());
    }
    polls_.push_back({this_thread_id(), reading});
}

void Detector::before_access(std::span<const std::byte> bytes, ProgramAccess access, const void* site,
                             std::uint64_t callers) {
    using enum ProgramAccess;
    const bool reads = access == load || access == flag_load;
    const bool is_atomic = access == atomic_store || access == atomic_update;
    const auto make_record = [&] {
        if (!polls_.empty()) {
            catch_up();
        }
        return record((reads ? 0 : access_kind::write) |
                          (is_atomic ? access_kind::atomic | access_kind::by_cpu : 0),
                      reports_.site_of(nullptr, site, callers));
    };
    const std::optional<Place> found = addresses_.find(bytes.data());
    if (!found) {
        if (!accesses_.is_free(bytes)) {
            accesses_.add(bytes, make_record());
        }
        return;
    }
    const Place place = *found;
    const Flag flag = flag_at(place, bytes.size());
    if (flag.bytes != 0 && reads && (access == flag_load || reports_.is_intended(place.address()))) {
        return poll({place, bytes.size()});
    }
    accesses_.add(place, bytes.size(), make_record());
    if (flag.bytes == 0 || reads) {
        return;
    }
    // A fence orders a store like a put. Behind one, even a plain store needs an event to say so.
    Stream& stream = sources_.begin()->second.stream;
    const EventId fenced = stream.fenced[static_cast<std::size_t>(place.pe)];
    if (access != store || (fenced != 0 && !order_.is_finished(fenced))) {
        order_.issue(&stream, {.target = place.pe, .writes = flag, .obeys_fence = true});
    }
    if (access == atomic_update) {
        poll({place, bytes.size()});
    }
}

} // namespace isoshmem::races
