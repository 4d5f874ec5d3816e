// Looks at the tags of eight slots in one word, where a loop over them would mispredict its branches.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace shmem::detail {

/// A tag is 0 for a free slot, and otherwise has its high bit set.
class tag_group {
public:
    static constexpr std::size_t most = 8;

    /// Some of the group's slots, which it yields in rising order.
    class set {
    public:
        explicit set(std::uint64_t high_bits) noexcept : high_bits_(high_bits) {}

        explicit operator bool() const noexcept { return high_bits_ != 0; }
        std::size_t operator*() const noexcept {
            return static_cast<std::size_t>(std::countr_zero(high_bits_)) / 8;
        }
        void operator++() noexcept { high_bits_ &= high_bits_ - 1; }

    private:
        std::uint64_t high_bits_;
    };

    /// Up to eight of the `available` tags, of which there is at least one.
    tag_group(const std::uint8_t* tags, std::size_t available) noexcept : size_(std::min(available, most)) {
        if (std::endian::native == std::endian::little && available >= most) [[likely]] {
            std::memcpy(&tags_, tags, most);
        } else {
            for (std::size_t i = 0; i < size_; ++i) {
                tags_ |= std::uint64_t{tags[i]} << 8 * i;
            }
            present_ >>= 8 * (most - size_);
        }
    }

    std::size_t size() const noexcept { return size_; }
    set used() const noexcept { return set(tags_ & present_); }
    set free() const noexcept { return set(~tags_ & present_); }

    /// The slots that have this tag and come before the first free one.
    set before_free(std::uint8_t tag) const noexcept {
        // Adding 0x7f to seven bits carries into the eighth unless they are all 0.
        const std::uint64_t differs = ((tags_ ^ tag * ones) & ~high_bits) + ~high_bits;
        const std::uint64_t free = ~tags_ & high_bits;
        return set(~differs & high_bits & (free - 1) & ~free);
    }

private:
    static constexpr std::uint64_t ones = 0x0101010101010101;
    static constexpr std::uint64_t high_bits = 0x80 * ones;

    std::size_t size_;
    std::uint64_t tags_ = 0;
    std::uint64_t present_ = high_bits;
};

} // namespace shmem::detail
