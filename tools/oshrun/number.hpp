// Numbers in options, host files and variables.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace isoshmem::oshrun {

/// Nothing unless the whole text is one number that fits.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
    Number number{};
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
    return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

} // namespace isoshmem::oshrun
