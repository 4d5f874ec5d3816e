// Searching text for words.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace isoshmem {

inline bool mentions(std::string_view text, std::string_view word) {
    return text.find(word) != std::string_view::npos;
}

inline bool mentions_any(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [text](std::string_view word) { return mentions(text, word); });
}

} // namespace isoshmem
