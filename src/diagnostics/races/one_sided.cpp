// The detector's view of puts, gets and atomics, and of the calls that order and complete them.
#include "base/text.hpp"
#include "diagnostics/races/timeline.hpp"

namespace isoshmem::races {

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
            accesses_.add({data.pe, place.at + offset}, size,
                          as((puts ? write : 0) | (data.scale ? accumulate : 0), event), next);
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

} // namespace isoshmem::races
