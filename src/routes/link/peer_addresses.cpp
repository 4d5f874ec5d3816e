#include "routes/link/peer_addresses.hpp"

namespace isoshmem {
namespace {

// An address travels as a series of fields, each preceded by its size.
void append_field(std::vector<std::byte>& packed, std::span<const std::byte> field) {
    const std::size_t size = field.size();
    std::ranges::copy(std::as_bytes(std::span(&size, 1)), std::back_inserter(packed));
    packed.insert(packed.end(), field.begin(), field.end());
}

std::vector<std::byte> take_field(std::span<const std::byte>& packed) {
    std::size_t size = 0;
    std::memcpy(&size, packed.data(), std::min(sizeof size, packed.size()));
    if (packed.size() < sizeof size || size > packed.size() - sizeof size) {
        fail("SHMEM_VIRTUAL_NODES or the version of Isoshmem differs between PEs. Give every PE the same.");
    }
    const std::span<const std::byte> field = packed.subspan(sizeof size, size);
    packed = packed.subspan(sizeof size + size);
    return {field.begin(), field.end()};
}

PeerAddress unpack(std::span<const std::byte> packed) {
    PeerAddress address{take_field(packed)};
    // Padding reads as a base of no size.
    for (std::vector<std::byte> base;
         packed.size() >= sizeof(std::size_t) && !(base = take_field(packed)).empty();) {
        PeerAddress::Region& region = address.regions.emplace_back();
        std::memcpy(&region.base, base.data(), sizeof region.base);
        region.packed_key = take_field(packed);
    }
    return address;
}

} // namespace

std::vector<std::byte> PeerAddress::pack(fabric::Bytes worker, const Segments& segments, Registry* registry) {
    std::vector<std::byte> packed;
    append_field(packed, worker);
    for (Segment segment{};
         registry != nullptr && (segment == Segment::control || segments.is_writable(segment));
         segment = static_cast<Segment>(index_of(segment) + 1)) {
        const std::span<std::byte> bytes =
            segment != Segment::control ? segments.local(segment) : std::span<std::byte>();
        const auto base = reinterpret_cast<std::uint64_t>(bytes.data());
        append_field(packed, std::as_bytes(std::span(&base, 1)));
        append_field(packed,
                     registry->add_for_good(bytes, segment != Segment::heap && segment != Segment::local));
    }
    return packed;
}

void PeerAddresses::put(fabric::Bytes packed) {
    round_ = launcher_.put(packed);
    known_ = {{launcher_.my_pe(), unpack(packed)}};
}

void PeerAddresses::set_all(std::vector<std::byte> packed) {
    all_ = std::move(packed);
    known_.clear();
}

const PeerAddress& PeerAddresses::of(int pe) {
    std::unique_lock lock(mutex_);
    if (!known_.contains(pe)) {
        lock.unlock(); // so that other threads do not wait for the launcher too
        ++started_;
        const std::size_t size = all_.size() / static_cast<std::size_t>(launcher_.n_pes());
        PeerAddress address = size != 0
                                  ? unpack(std::span(all_).subspan(size * static_cast<std::size_t>(pe), size))
                                  : unpack(launcher_.look_up(round_, pe));
        ++ended_;
        lock.lock();
        known_.try_emplace(pe, std::move(address));
    }
    return known_.at(pe);
}

} // namespace isoshmem
