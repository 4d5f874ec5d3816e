#include "diagnostics/races/accesses.hpp"

#include <bit>

namespace isoshmem::races {
namespace {

Flag flag_in(int pe, std::uint64_t word, std::uint8_t bytes) {
    return {word * max_pes + static_cast<std::uint64_t>(pe), bytes};
}

} // namespace

Flag flag_at(Place place, std::size_t size) {
    Flag flag;
    if (place.address() % 8 + size <= 8) {
        for_each_word(place.address(), size,
                      [&](std::uint64_t word, std::uint8_t bytes) { flag = flag_in(place.pe, word, bytes); });
    }
    return flag;
}

Accesses::Accesses(const SharedState& shared, Order& order, AddressMap& addresses, Reports& reports)
    : shared_(shared), order_(order), addresses_(addresses), reports_(reports),
      private_memory_(Mapping::anonymous(round_up(shared.shadow_size() / 4, page_size()))),
      private_shadow_(private_memory_.bytes()) {}

void Accesses::check(const Shadow& shadow, std::optional<int> owner, std::uint64_t address, std::size_t size,
                     Record access, Order::Next next) {
    const auto was_issued = [&](const Record& old) { return order_.follows(old.pe, old.time); };
    const auto is_before = [&](const Record& old) {
        return was_issued(old) &&
               (old.event == 0 || old.event == access.event ||
                order_.is_over(old.event, old.is(access_kind::buffer) ? Side::buffer : Side::target, next));
    };
    const bool records = owner || access.event != 0;
    std::unique_lock<SpinLock> lock;
    if (owner) {
        lock = std::unique_lock(shared_.lock_of(*owner));
    }
    for_each_word(address, size, [&](std::uint64_t word, std::uint8_t bytes) {
        Cell cell = shadow.load(word);
        access.bytes = bytes;
        Shadow::check(cell, access, is_before, [&](const Record& old) {
            const std::uint64_t first =
                word * 8 + unsigned(std::countr_zero(static_cast<unsigned>(old.bytes & bytes)));
            const auto is_alike = [&](const Race& race) {
                return race.earlier.pe == old.pe && race.earlier.site == old.site;
            };
            if (std::ranges::none_of(found_, is_alike) && !(owner && reports_.is_intended(first))) {
                found_.push_back({old, access, owner, first, was_issued(old),
                                  next.stream != nullptr && old.pe == access.pe &&
                                      order_.fenceable_stream(old.event) == next.stream->id});
            }
        });
        if (records) {
            if (!Shadow::add(cell, access, is_before) && !(owner && reports_.is_intended(word * 8))) {
                reports_.note(Gap::crowded_word);
            }
            shadow.store(word, cell);
        }
    });
    if (shadow.has_forgotten()) {
        reports_.note(Gap::full_shadow);
    }
    lock = {}; // a report reads debug information, which takes long
    for (const Race& race : found_) {
        reports_.add(race);
    }
    found_.clear();
}

void Accesses::add(Place place, std::size_t size, Record access, Order::Next next) {
    check(shared_.shadow_of(place.pe), place.pe, place.address(), size, access, next);
}

void Accesses::add(std::span<const std::byte> bytes, Record access) {
    if (bytes.empty()) {
        return;
    }
    if (const std::optional<Place> place = addresses_.find(bytes.data())) {
        return add(*place, bytes.size(), access);
    }
    if (access.event != 0) {
        if (buffer_users_.size() == History::max_events) {
            buffer_users_.pop_front(); // the history has forgotten it
        }
        buffer_users_.push_back(access.event);
        addresses_.watch_buffer(bytes);
    }
    if (!buffer_users_.empty()) {
        check(private_shadow_, std::nullopt, reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(),
              access, {});
    }
}

bool Accesses::is_free(std::span<const std::byte> bytes) const {
    const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
    return buffer_users_.empty() || (address % 8 + bytes.size() <= 8 &&
                                     std::ranges::all_of(private_shadow_.load(address / 8),
                                                         [](const Record& old) { return old.bytes == 0; }));
}

void Accesses::read_flags(Place place, std::size_t size) {
    for_each_word(place.address(), size, [&](std::uint64_t word, std::uint8_t bytes) {
        order_.read(flag_in(place.pe, word, bytes));

        // Only the shadow knows of a plain store, or of a put that is longer than a flag.
        const std::scoped_lock lock(shared_.lock_of(place.pe));
        for (const Record& old : shared_.shadow_of(place.pe).load(word)) {
            if ((old.bytes & bytes) != 0 && old.kind == access_kind::write) {
                order_.read_write_of(old.pe, old.time, old.event);
            }
        }
    });
}

void Accesses::release_buffers() {
    while (!buffer_users_.empty() && order_.is_finished(buffer_users_.front())) {
        buffer_users_.pop_front();
    }
    if (buffer_users_.empty()) {
        addresses_.unwatch_buffers();
        private_shadow_.clear();
    }
}

} // namespace isoshmem::races
