#include "oshrun/local/lines.hpp"

#include <utility>

namespace isoshmem::oshrun {

std::string LineBuffer::add(std::string_view bytes) {
    const std::size_t last_newline = bytes.rfind('\n');
    if (last_newline == std::string_view::npos) {
        held_ += bytes;
        return held_.size() > limit ? flush() : std::string();
    }
    held_ += bytes.substr(0, last_newline + 1);
    return std::exchange(held_, std::string(bytes.substr(last_newline + 1)));
}

std::string LineBuffer::flush() {
    return std::exchange(held_, std::string());
}

std::string LineMerger::merge(std::size_t stream, std::string_view tag, std::string_view text) {
    std::string merged;
    while (!text.empty()) {
        if (in_line_ && stream != last_stream_) {
            merged += '\n';
            in_line_ = false;
        }
        if (!in_line_) {
            merged += tag;
        }
        const std::size_t newline = tag.empty() ? text.rfind('\n') : text.find('\n');
        in_line_ = newline == std::string_view::npos;
        last_stream_ = stream;
        const std::size_t length = in_line_ ? text.size() : newline + 1;
        merged += text.substr(0, length);
        text.remove_prefix(length);
    }
    return merged;
}

} // namespace isoshmem::oshrun
