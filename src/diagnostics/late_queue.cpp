#include "diagnostics/late_queue.hpp"

#include <random>
#include <thread>

namespace isoshmem {

LateQueue::LateQueue(const Context& context, Pacing& pacing)
    : courier_(context.terms(), context.pes(), context.channel()), pacing_(pacing) {}

LateQueue::Outcome LateQueue::defer(const Operation& operation) {
    const bool copies = operation.kind == Operation::Kind::put && operation.mode == Mode::blocking;
    const std::size_t copied = copies ? operation.blocks.bytes() : 0;
    const std::scoped_lock lock(mutex_);
    // The specification's table has no fence order a blocking get, but its text does, and programs count on
    // that. What touches device memory is never put off.
    if ((operation.mode == Mode::blocking && !copies) || copied > most_bytes || operation.touches_device()) {
        deliver(
            [&](const Entry& entry) { return entry.operation.pe == operation.pe && entry.fences < fences_; });
        return Outcome::left;
    }
    if (entries_.size() == most_operations || bytes_ + copied > most_bytes) {
        deliver([](const Entry&) { return true; });
    }
    Entry& entry =
        entries_.emplace_back(Entry{operation, std::vector<std::byte>(copied), fences_, current_call.site});
    if (copies) {
        entry.operation.local = {entry.copy.data(), static_cast<std::ptrdiff_t>(operation.blocks.size)};
        copy_blocks(entry.copy.data(), entry.operation.local.stride, operation.local.start,
                    operation.local.stride, operation.blocks);
        bytes_ += copied;
    }
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = now + pacing_.stay_for(entry.site);
    first_arrival_ = entries_.size() == 1 ? now : first_arrival_;
    deadline_ =
        std::min(entries_.size() == 1 ? due : std::max(due, deadline_.load()), first_arrival_ + longest_stay);
    return entries_.size() == 1 ? Outcome::kept_first : Outcome::kept;
}

void LateQueue::fence(const std::function<bool(int pe)>& reaches_by_stores) {
    const std::scoped_lock lock(mutex_);
    ++fences_;
    deliver([&](const Entry& entry) {
        return entry.operation.kind != Operation::Kind::get && reaches_by_stores(entry.operation.pe);
    });
}

void LateQueue::deliver_fenced(int pe) {
    const std::scoped_lock lock(mutex_);
    deliver([&](const Entry& entry) { return entry.operation.pe == pe && entry.fences < fences_; });
}

void LateQueue::complete(std::optional<int> only_pe) {
    std::unique_lock lock(mutex_);
    if (!entries_.empty()) {
        // The target may be acting on something that was not put off, such as a store.
        std::this_thread::sleep_for(pacing_.gap_between(nullptr, entries_.back().site));
    }
    deliver([&](const Entry& entry) { return only_pe.value_or(entry.operation.pe) == entry.operation.pe; });
    lock.unlock();
    only_pe ? courier_.quiet({&*only_pe, 1}) : courier_.quiet();
}

void LateQueue::deliver_if_due() {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && Clock::now() >= deadline()) {
        pacing_.note_delay(Clock::now() - first_arrival_);
        deliver([](const Entry&) { return true; });
    }
}

// Reverses or shuffles the entries, and then has each PE's keep to their fences within the places that they
// hold.
void LateQueue::arrange(std::vector<Entry>& entries) {
    if (const std::optional<std::uint64_t> seed = pacing_.shuffle_for(entries.back().site)) {
        std::ranges::shuffle(entries, std::mt19937_64(*seed));
    } else {
        std::ranges::reverse(entries);
    }
    std::unordered_map<int, std::vector<std::size_t>> places;
    for (std::size_t place = 0; place < entries.size(); ++place) {
        places[entries[place].operation.pe].push_back(place);
    }
    std::vector<Entry> arranged(entries.size());
    for (const auto& [pe, held] : places) {
        std::vector<std::size_t> in_order = held;
        std::ranges::sort(in_order, {},
                          [&](std::size_t place) { return std::pair(entries[place].fences, place); });
        for (std::size_t i = 0; i < held.size(); ++i) {
            arranged[held[i]] = std::move(entries[in_order[i]]);
        }
    }
    entries = std::move(arranged);
}

void LateQueue::deliver(const std::function<bool(const Entry&)>& chosen) {
    if (std::ranges::none_of(entries_, chosen)) {
        return;
    }
    std::vector<Entry> entries;
    for (Entry& entry : std::exchange(entries_, {})) {
        (chosen(entry) ? entries : entries_).push_back(std::move(entry));
    }
    arrange(entries);

    const Entry* last = nullptr;
    for (const Entry& entry : entries) {
        if (last != nullptr && entry.fences != last->fences) {
            courier_.fence();
        }
        // A gap lets the target act on what has arrived, and so miss what has not.
        if (const Clock::duration gap =
                last != nullptr ? pacing_.gap_between(last->site, entry.site) : Clock::duration{};
            gap != Clock::duration{}) {
            courier_.quiet();
            std::this_thread::sleep_for(gap);
        }
        perform(entry.operation);
        bytes_ -= entry.copy.size();
        last = &entry;
    }
    courier_.fence();
    if (entries_.empty()) {
        deadline_ = Clock::time_point::max();
    }
}

void LateQueue::perform(const Operation& operation) {
    const auto& [kind, mode, pe, remote, local, blocks, atomic, signal, local_on_device] = operation;
    if (kind == Operation::Kind::atomic) {
        perform_atomic(courier_, remote.start, atomic, local.start, pe, Mode::non_blocking);
    } else if (kind == Operation::Kind::get) {
        get_blocks(courier_, local, remote, blocks, pe, Mode::non_blocking);
    } else if (signal) {
        put_with_signal(courier_, remote.start, local.start, blocks.size, *signal, pe, mode);
    } else if (mode == Mode::non_blocking) {
        put(courier_, remote.start, local.start, blocks.size, pe, mode);
    } else {
        put_blocks(courier_, remote, {local.start, local.stride}, blocks, pe);
    }
}

} // namespace isoshmem
