#include "diagnostics/profile/data.hpp"

#include "base/error.hpp"

namespace isoshmem::profile {
namespace {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

struct Encoder {
    std::vector<std::byte> bytes;

    void copy(const void* from, std::size_t size) {
        const auto* const first = static_cast<const std::byte*>(from);
        bytes.insert(bytes.end(), first, first + size);
    }

    void length(const auto& sequence) {
        const std::size_t count = sequence.size();
        copy(&count, sizeof count);
    }
};

struct Decoder {
    std::span<const std::byte> bytes;

    void copy(void* to, std::size_t size) {
        require(size);
        std::copy_n(bytes.begin(), size, static_cast<std::byte*>(to));
        bytes = bytes.subspan(size);
    }

    void length(auto& sequence) {
        std::size_t count = 0;
        copy(&count, sizeof count);
        require(count);
        sequence.resize(count);
    }

    void require(std::size_t size) const {
        if (size > bytes.size()) {
            fail("a PE's measurements are cut short. Install the same version of Isoshmem on every node.");
        }
    }
};

// One list of the fields serves both directions.
void transcribe(auto& coder, auto& profile) {
    const auto value = [&](Plain auto& field) { coder.copy(&field, sizeof field); };
    const auto sequence = [&](auto& field) {
        coder.length(field);
        coder.copy(field.data(), std::span(field).size_bytes());
    };
    value(profile.totals);
    sequence(profile.traffic);
    sequence(profile.events);
    coder.length(profile.sites);
    for (auto& site : profile.sites) {
        sequence(site.routine);
        sequence(site.place.function);
        sequence(site.place.file);
        value(site.place.line);
        sequence(site.place.operation);
        value(site.tally);
    }
    coder.length(profile.memory);
    for (auto& use : profile.memory) {
        sequence(use.name);
        value(use.volumes);
    }
}

} // namespace

std::vector<std::byte> encode(const PeProfile& profile) {
    Encoder encoder;
    transcribe(encoder, profile);
    return std::move(encoder.bytes);
}

PeProfile decode(std::span<const std::byte> bytes) {
    PeProfile profile;
    Decoder decoder{bytes};
    transcribe(decoder, profile);
    return profile;
}

} // namespace isoshmem::profile
