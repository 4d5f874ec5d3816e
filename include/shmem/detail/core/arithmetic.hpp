// Division, scaling and mixing for the hot paths.
#pragma once

#include "standard.hpp"

#include <cstdint>
#include <limits>

namespace shmem::detail {

/// a * b / 2^64, which also scales a random `a` to [0, b).
constexpr std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) noexcept {
    __extension__ using wide = unsigned __int128;
    return static_cast<std::uint64_t>(static_cast<wide>(a) * b >> 64);
}

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) noexcept {
    return a / b + (a % b != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t a, std::uint64_t multiple) noexcept {
    return (a + multiple - 1) / multiple * multiple;
}

/// A size that no allocation can satisfy, and to which a header can still be added.
inline constexpr std::uint64_t impossible_size = std::uint64_t{1} << 62;

constexpr std::uint64_t bytes_for(std::uint64_t count, std::uint64_t size) noexcept {
    return size != 0 && count > impossible_size / size ? impossible_size : count * size;
}

/// The finaliser of SplitMix64: a bijection in which every bit affects every other.
constexpr std::uint64_t mix(std::uint64_t x) noexcept {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/// Divides by one number many times, with multiplications.
class divisor {
public:
    struct result {
        std::uint64_t quotient;
        std::uint64_t remainder;
    };

    explicit constexpr divisor(std::uint64_t value) noexcept
        : value_(value), reciprocal_(std::numeric_limits<std::uint64_t>::max() / value) {}

    constexpr std::uint64_t value() const noexcept { return value_; }

    constexpr result divide(std::uint64_t dividend) const noexcept {
        // The estimate is exact or one too low, at random, so the correction must not branch.
        const std::uint64_t estimate = multiply_high(dividend, reciprocal_);
        const std::uint64_t quotient = estimate + (dividend - estimate * value_ >= value_ ? 1 : 0);
        return {quotient, dividend - quotient * value_};
    }

private:
    std::uint64_t value_;
    std::uint64_t reciprocal_;
};

} // namespace shmem::detail
