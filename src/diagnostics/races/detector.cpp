#include "diagnostics/races/detector.hpp"

#include "base/text.hpp"

namespace isoshmem::races {
namespace {

// These outlive a detector, since any thread's hook may run while another thread finalizes.
constinit SpinLock timeline;
constinit std::atomic<Detector*> current_detector = nullptr;
constinit std::atomic<bool> had_race = false;

// A signal handler, or an instrumented malloc, can run a hook in the midst of the detector.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_detector = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_unfinished_call = false;

// A lock's waiters meet in the history alone, so any one PE can stand for its home.
Flag flag_of_lock(Location lock) {
    return flag_at({0, lock}, sizeof(long));
}

/// Calls `visit(offset, size)` for each run of bytes.
void for_each_block(Blocks blocks, std::ptrdiff_t stride, const auto& visit) {
    if (stride == static_cast<std::ptrdiff_t>(blocks.size)) {
        return visit(0, blocks.bytes());
    }
    for (std::size_t i = 0; i < (stride != 0 ? blocks.count : 1); ++i) {
        visit(static_cast<std::ptrdiff_t>(i) * stride, blocks.size);
    }
}

std::vector<int> awaited_members(const Group& group, const CollectiveCall& call) {
    using enum CollectiveCall::Flow;
    std::vector<int> members;
    for (int rank = 0; rank < group.size(); ++rank) {
        if (call.flow == from_all || (call.flow == from_root && rank == call.root) ||
            (call.flow == from_lower_ranks && rank < group.rank())) {
            members.push_back(group.members().pe(rank));
        }
    }
    return members;
}

} // namespace

/// A thread's hold on the timeline.
class Detector::Turn {
public:
    Turn() {
        is_in_detector = true;
        timeline.lock();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
        timeline.unlock();
        is_in_detector = false;
    }
};

bool has_found_race() {
    if (current_detector == nullptr || is_in_detector) {
        return had_race;
    }
    const Detector::Turn turn;
    const Detector* const detector = current_detector;
    return had_race || (detector != nullptr && detector->reports_.has_any());
}

Detector::Detector(Group& world, const AllocationLog& blocks, std::size_t shadow_size)
    : me_(world.rank()), shared_(world, shadow_size), order_(shared_.history(), me_, world.size()),
      addresses_(world.context().segments(), me_),
      reports_(shared_.findings(), world.context().segments(), blocks, me_),
      accesses_(shared_, order_, addresses_, reports_) {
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

void Detector::before_operation(Source& source, const Operation& operation) {
    using namespace access_kind;
    const Turn turn;
    catch_up();
    const StridedTransfer& data = operation.data;
    const std::optional<Atomic>& word = operation.atomic;
    const bool puts = operation.kind == Operation::Kind::put;
    const bool gets = operation.kind == Operation::Kind::get;
    const bool blocks = operation.mode == Mode::blocking;
    const bool updates = word && word->op.kind != AtomicKind::fetch;
    const bool fetches = word && word->result != nullptr;
    const Place place{data.pe, data.remote.start};
    const Flag flag =
        word ? flag_at({data.pe, word->remote}, word->op.width) : flag_at(place, data.blocks.bytes());

    // The accesses belong to the time at which the event is issued, which then passes.
    const Record access = record(0, reports_.site_of(current_call.routine, current_call.site));
    const EventId event = puts || updates || !blocks
                              ? order_.issue(&source.stream, {.target = data.pe,
                                                              .writes = puts || updates ? flag : Flag{},
                                                              .fetches = fetches && !blocks ? flag : Flag{},
                                                              .obeys_fence = puts || updates,
                                                              .has_signal = puts && word})
                              : 0;
    const auto as = [&](unsigned kind, EventId id) {
        return Record::of(me_, access.time, kind, access.site, id);
    };
    const Order::Next next{&source.stream, flag.bytes != 0 && (puts || updates)};
    if (puts || gets) {
        for_each_block(data.blocks, data.remote.stride, [&](std::ptrdiff_t offset, std::size_t size) {
            accesses_.add({data.pe, place.at + offset}, size, as(puts ? write : 0, event), next);
        });
    }
    if (word) {
        // A signal has no type, though the data ahead of it has.
        const bool is_floating = !puts && mentions_any(current_call.routine, {"_float_", "_double_"}) &&
                                 !mentions_any(current_call.routine, {"_signal"});
        const unsigned kind = atomic | (updates ? write : 0) | (is_floating ? floating : 0) |
                              (source.in_shared_domain ? shared_domain : 0);
        accesses_.add({data.pe, word->remote}, word->op.width, as(kind, event), next);
    }
    if ((puts || gets || (fetches && !blocks)) && !is_on_device(data.memory)) {
        for_each_block(data.blocks, data.local.stride, [&](std::ptrdiff_t offset, std::size_t size) {
            accesses_.add({data.local.start + offset, size},
                          as((puts ? 0 : write) | (blocks ? 0 : buffer), blocks ? 0 : event));
        });
    }
    if (blocks && !puts) {
        order_.pass_fence(source.stream, data.pe);
        if (fetches || (flag.bytes != 0 && reports_.is_intended(place.address()))) {
            Unfinished& call = calls_[this_thread_id()];
            call.reading = {place, data.blocks.bytes()};
            call.atomic = event;
            has_unfinished_call = true;
        }
    }
}

void Detector::before_fence(Source& source) {
    const Turn turn;
    order_.fence(source.stream);
}

void Detector::before_completion(const Source& source, std::optional<int> only_pe) {
    const Turn turn;
    for (int pe = 0; const EventId last : source.stream.last) {
        if (last != 0 && only_pe.value_or(pe) == pe) {
            calls_[this_thread_id()].completed.push_back(last);
            has_unfinished_call = true;
        }
        ++pe;
    }
}

void Detector::before_completion_of_all() {
    const Turn turn;
    for (const auto& [id, source] : sources_) {
        std::ranges::copy_if(source.stream.last, std::back_inserter(calls_[this_thread_id()].completed),
                             [](EventId last) { return last != 0; });
    }
    has_unfinished_call = true;
}

void Detector::before_local_completion(Source& source) {
    const Turn turn;
    order_.free_sources(source.stream);
    accesses_.release_buffers();
}

void Detector::add_source(const Group& group, const CollectiveCall& call, Record access) {
    const auto* const source = static_cast<const std::byte*>(call.source.address);
    const auto add = [&](std::ptrdiff_t offset, std::size_t size) {
        accesses_.add({source + offset, size}, access);
    };
    if (call.counts != nullptr) {
        for (int rank = 0; rank < group.size(); ++rank) {
            add(static_cast<std::ptrdiff_t>(call.offsets[rank] * call.element_size),
                call.counts[rank] * call.element_size);
        }
    } else if (call.strides != decltype(call.strides){}) {
        for_each_block({call.element_size, static_cast<std::size_t>(call.count * group.size())},
                       call.strides[1] * static_cast<std::ptrdiff_t>(call.element_size), add);
    } else if (call.flow != CollectiveCall::Flow::from_root || call.root == group.rank()) {
        add(0, call.source.size);
    }
}

// `shares` are the bytes of all members' sources, once the collective is over.
void Detector::add_dest(const Collective& collective, std::optional<std::size_t> shares, Record access) {
    const CollectiveCall& call = collective.call;
    const auto* const dest = static_cast<const std::byte*>(call.dest.address);
    const auto add = [&](std::ptrdiff_t offset, std::size_t size) {
        accesses_.add({dest + offset, size}, access);
    };
    if (call.counts != nullptr) {
        for (std::size_t rank = 0, end = 0; shares && rank < static_cast<std::size_t>(collective.members);
             ++rank) {
            const std::size_t size = call.received[rank] * call.element_size;
            add(static_cast<std::ptrdiff_t>(std::exchange(end, end + size)), size);
        }
    } else if (call.strides != decltype(call.strides){}) {
        for_each_block({call.element_size, static_cast<std::size_t>(call.count * collective.members)},
                       call.strides[0] * static_cast<std::ptrdiff_t>(call.element_size), add);
    } else if (call.writes_dest) {
        add(0, call.shares_differ ? shares.value_or(call.dest.size) : call.dest.size);
    }
}

// A member's source is in use from its arrival to its departure, so others do not come after that use just by
// leaving the same collective. A blocking one writes its dest after it has heard from those that it waits
// for.
void Detector::before_collective(const Group& group, const CollectiveCall& call, bool is_blocking) {
    using namespace access_kind;
    const Turn turn;
    catch_up();
    if (is_blocking) {
        settle();
    }
    Unfinished& unfinished = calls_[this_thread_id()];
    has_unfinished_call = true;
    for (const EventId last : unfinished.completed) {
        order_.promise(last);
    }
    const bool has_buffers = call.dest.size != 0 || call.source.size != 0 || call.shares_differ;
    const Collective& collective = unfinished.collective.emplace(Collective{
        group.key() + collectives_[group.key()]++, awaited_members(group, call), call, group.size(),
        has_buffers ? reports_.site_of(current_call.routine, current_call.site) : std::uint16_t{0}});
    order_.arrive(collective.id, call.source.size);
    if (is_blocking) {
        return add_source(group, call, record(0, collective.site));
    }
    const EventId event = unfinished.completed.emplace_back(order_.issue(nullptr, {}));
    add_source(group, call, record(buffer, collective.site, event));
    add_dest(collective, std::nullopt, record(buffer | write, collective.site, event));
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
