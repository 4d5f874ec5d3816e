#include "base/bytes.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

namespace isoshmem {

std::optional<std::size_t> parse_size(std::string_view text) {
    double number = 0;
    const char* const end = text.data() + text.size();
    const auto [suffix, error] = std::from_chars(std::to_address(text.begin()), end, number);
    if (error != std::errc{} || std::signbit(number)) {
        return std::nullopt;
    }
    if (suffix != end) {
        const auto letter = static_cast<char>(std::tolower(static_cast<unsigned char>(*suffix)));
        const std::size_t power = std::string_view("kmgt").find(letter);
        if (power == std::string_view::npos) {
            return std::nullopt;
        }
        number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    }
    if (!std::isfinite(number) || number >= 0x1p63) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(std::ceil(number));
}

std::string format_size(std::size_t bytes) {
    constexpr std::array units = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024; ++unit) {
        value /= 1024;
    }
    return fmt::format("{:.4g} {}", value, units.at(unit));
}

} // namespace isoshmem
