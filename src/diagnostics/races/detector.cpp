#include "diagnostics/races/detector.hpp"

#include "diagnostics/races/timeline.hpp"

namespace isoshmem::races {
namespace {

constinit std::atomic<bool> had_race = false;

// A lock's waiters meet in the history alone, so any one PE can stand for its home.
Flag flag_of_lock(Location lock) {
    return flag_at({0, lock}, sizeof(long));
}

} // namespace

bool has_found_race() {
    if (current_detector == nullptr || is_in_detector) {
        return had_race;
    }
    const Detector::Turn turn;
    const Detector* const detector = current_detector;
    return had_race || (detector != nullptr && detector->reports_.has_any());
}

Detector::Detector(Group& world, const AllocationLog& blocks, const MemoryNames& names,
                   std::optional<std::size_t> shadow_size)
    : me_(world.rank()), shared_(world, shadow_size), order_(shared_.history(), me_, world.size()),
      addresses_(world.context().segments(), me_),
      reports_(shared_.findings(), world.context().segments(), blocks, names, me_),
      accesses_(shared_, order_, addresses_, reports_) {
    if (!isoshmem_races_v1.is_instrumented) {
        reports_.note(Gap::not_instrumented);
    }
    current_detector = this;
    isoshmem_races_v1.notify = notify;
}

Detector::~Detector() {
    const Turn turn;
    had_race = had_race || reports_.has_any();
    current_detector = nullptr;
}

void Detector::forget() {
    current_detector = nullptr;
    had_race = false;
    timeline.unlock(); // its holder may not exist here
}

// It takes no lock, whose holder a global exit may have stopped. A launcher keeps the order of one PE's
// lines.
void Detector::conclude(bool all_pes) {
    if (!all_pes || shared_.findings().last_reporter == me_) {
        if (shared_.history().has_dropped_unfinished) {
            reports_.note(Gap::full_history);
        }
        if (shared_.history().has_dropped_arrival) {
            reports_.note(Gap::distant_collective);
        }
        reports_.conclude(shared_.shadow_size());
    }
}

Detector::Source& Detector::add_context(const Group& team) {
    const Turn turn;
    ++last_stream_;
    return sources_[last_stream_] = {{last_stream_}, shared_domain_.contains(team.key())};
}

void Detector::remove_context(const Source& source) {
    const Turn turn;
    sources_.erase(std::uint64_t{source.stream.id});
}

void Detector::add_team(const Group& team, const Group* parent) {
    const Turn turn;
    if (parent == nullptr || shared_domain_.contains(parent->key())) {
        shared_domain_.insert(team.key());
    }
}

void Detector::remove_team(const Group& team) {
    const Turn turn;
    shared_domain_.erase(team.key());
    collectives_.erase(team.key());
}

Record Detector::record(unsigned kind, std::uint16_t site, EventId event) const {
    return Record::of(me_, order_.now(), kind, site, event);
}

void Detector::catch_up() {
    for (const Poll& poll : polls_) {
        accesses_.read_flags(poll.reading.place, poll.reading.size);
    }
    std::erase_if(polls_, [](const Poll& poll) { return poll.thread == this_thread_id(); });
    if (!isoshmem_races_v1.is_instrumented) {
        order_.assume_polling();
    }
}

void Detector::finish(const Unfinished& unfinished) {
    if (unfinished.reading) {
        order_.finish_one(unfinished.atomic);
        accesses_.read_flags(unfinished.reading->place, unfinished.reading->size);
    }
    for (const EventId last : unfinished.completed) {
        order_.finish(last);
    }
    if (const std::optional<Collective>& collective = unfinished.collective) {
        const std::size_t shares = order_.depart(collective->id, collective->awaited);
        add_dest(*collective, shares, record(access_kind::write, collective->site));
    }
    if (!unfinished.completed.empty()) {
        accesses_.release_buffers();
    }
}

void Detector::settle() {
    has_unfinished_call = false;
    if (const auto call = calls_.extract(this_thread_id())) {
        finish(call.mapped());
    }
}

void Detector::leave_call() {
    if (has_unfinished_call) {
        const Turn turn;
        settle();
    }
}

void Detector::after_start(Handle request) {
    const Turn turn;
    if (auto call = calls_.extract(this_thread_id())) {
        requests_[request] = std::move(call.mapped());
    }
}

void Detector::after_end(Handle request) {
    const Turn turn;
    if (const auto ended = requests_.extract(request)) {
        finish(ended.mapped());
    }
}

void Detector::after_reading(const void* variables, std::size_t size) {
    const Turn turn;
    if (const std::optional<Place> place = addresses_.find(variables)) {
        accesses_.read_flags(*place, size);
        order_.assume_stores();
    }
}

void Detector::after_locking(Location lock) {
    const Turn turn;
    order_.read(flag_of_lock(lock));
}

void Detector::before_unlocking(Location lock) {
    const Turn turn;
    catch_up();
    settle();
    order_.issue(nullptr, {.writes = flag_of_lock(lock)});
}

void Detector::note_pointer(const std::byte* pointer, Place place) {
    const Turn turn;
    addresses_.add_pointer(pointer, place);
    if (!isoshmem_races_v1.is_instrumented) {
        order_.add_pointer_to(place.pe);
    }
}

void Detector::note_window(std::span<const std::byte> bytes) {
    const Turn turn;
    addresses_.add_window(bytes);
}

void Detector::note_closed_window() {
    const Turn turn;
    addresses_.remove_closed_windows();
}

// Every PE does this, and none can mark the place again before all have been through the next allocation.
void Detector::note_freed(Location block, std::size_t size) {
    const Turn turn;
    reports_.forget_intentions(Place{me_, block}.address(), size);
}

void Detector::intend(Location at, std::size_t size) {
    const Turn turn;
    reports_.intend(Place{me_, at}.address(), size);
}

} // namespace isoshmem::races
