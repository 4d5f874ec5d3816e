#include "diagnostics/late/late_queue.hpp"

#include <random>
#include <thread>

namespace isoshmem {

LateQueue::LateQueue(const Context& context, Delays& delays)
    : delivery_context_(context.routes(), context.pes(), context.table()), delays_(delays) {}

LateQueue::Outcome LateQueue::defer(const Operation& operation) {
    const bool copies = operation.kind == Operation::Kind::put && operation.mode == Mode::blocking;
    const std::size_t copied = copies ? operation.data.blocks.bytes() : 0;
    const std::scoped_lock lock(mutex_);
    // The specification's table has no fence order a blocking get, but its text does, and programs count on
    // that. What touches device memory is never put off.
    if ((operation.mode == Mode::blocking && !copies) || copied > most_bytes ||
        operation.data.contiguous().touches_device()) {
        deliver([&](const Entry& entry) {
            return entry.operation.data.pe == operation.data.pe && entry.fences < fences_;
        });
        return Outcome::left;
    }
    if (entries_.size() == most_operations || bytes_ + copied > most_bytes) {
        deliver([](const Entry&) { return true; });
    }
    Entry& entry = entries_.emplace_back(
        Entry{operation, {}, fences_, current_call.site, delays_.is_early(current_call.site)});
    if (copies) {
        copy_source(entry);
    }
    if (entry.is_early) {
        deliver([&](const Entry& other) {
            return other.is_early || (other.operation.data.pe == operation.data.pe && other.fences < fences_);
        });
        return Outcome::kept;
    }
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = now + delays_.stay_for(entry.site);
    first_arrival_ = entries_.size() == 1 ? now : first_arrival_;
    deadline_ =
        std::min(entries_.size() == 1 ? due : std::max(due, deadline_.load()), first_arrival_ + longest_stay);
    return entries_.size() == 1 ? Outcome::kept_first : Outcome::kept;
}

void LateQueue::copy_source(Entry& entry) {
    StridedTransfer& data = entry.operation.data;
    entry.copy.resize(data.blocks.bytes());
    const Strided<std::byte*> source =
        std::exchange(data.local, {entry.copy.data(), static_cast<std::ptrdiff_t>(data.blocks.size)});
    copy_blocks(data.local.start, data.local.stride, source.start, source.stride, data.blocks);
    entry.operation.mode = Mode::blocking;
    bytes_ += entry.copy.size();
}

void LateQueue::copy_sources() {
    const std::scoped_lock lock(mutex_);
    for (Entry& entry : entries_) {
        if (entry.operation.kind == Operation::Kind::put && entry.copy.empty()) {
            copy_source(entry);
        }
    }
}

void LateQueue::fence(const std::function<bool(int pe)>& reaches_by_stores) {
    const std::scoped_lock lock(mutex_);
    ++fences_;
    deliver([&](const Entry& entry) {
        return entry.operation.kind != Operation::Kind::get && reaches_by_stores(entry.operation.data.pe);
    });
}

void LateQueue::deliver_fenced(int pe) {
    const std::scoped_lock lock(mutex_);
    deliver([&](const Entry& entry) { return entry.operation.data.pe == pe && entry.fences < fences_; });
}

void LateQueue::complete(std::optional<int> only_pe) {
    std::unique_lock lock(mutex_);
    if (!entries_.empty()) {
        // The target may be acting on something that was not put off, such as a store.
        std::this_thread::sleep_for(delays_.gap_between(nullptr, entries_.back().site));
    }
    deliver([&](const Entry& entry) {
        return only_pe.value_or(entry.operation.data.pe) == entry.operation.data.pe;
    });
    lock.unlock();
    only_pe ? delivery_context_.quiet({&*only_pe, 1}) : delivery_context_.quiet();
}

void LateQueue::deliver_if_due() {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && Clock::now() >= deadline()) {
        delays_.note_delay(Clock::now() - first_arrival_);
        deliver([](const Entry&) { return true; });
    }
}

// Reverses or shuffles the entries, and then has each PE's keep to their fences within the places that they
// hold.
void LateQueue::arrange(std::vector<Entry>& entries) {
    if (const std::optional<std::uint64_t> seed = delays_.shuffle_for(entries.back().site)) {
        std::ranges::shuffle(entries, std::mt19937_64(*seed));
    } else {
        std::ranges::reverse(entries);
    }
    std::unordered_map<int, std::vector<std::size_t>> places;
    for (std::size_t place = 0; place < entries.size(); ++place) {
        places[entries[place].operation.data.pe].push_back(place);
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
            delivery_context_.fence();
        }
        // A gap lets the target act on what has arrived, and so miss what has not.
        if (const Clock::duration gap =
                last != nullptr ? delays_.gap_between(last->site, entry.site) : Clock::duration{};
            gap != Clock::duration{}) {
            delivery_context_.quiet();
            std::this_thread::sleep_for(gap);
        }
        perform(entry.operation);
        bytes_ -= entry.copy.size();
        last = &entry;
    }
    delivery_context_.fence();
    if (entries_.empty()) {
        deadline_ = Clock::time_point::max();
    }
}

void LateQueue::perform(const Operation& operation) {
    const auto& [kind, mode, data, signal_or_atomic] = operation;
    if (kind == Operation::Kind::get) {
        get_strided(delivery_context_, data, Mode::non_blocking);
    } else if (!signal_or_atomic) {
        put_strided(delivery_context_, data, mode);
    } else if (kind == Operation::Kind::put) {
        put_signal(delivery_context_, data.contiguous(), *signal_or_atomic, mode);
    } else {
        atomic(delivery_context_, *signal_or_atomic, Mode::non_blocking);
    }
}

} // namespace isoshmem
