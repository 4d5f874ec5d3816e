#include "oshrun/local/lines.hpp"

#include <utility>

namespace isoshmem::oshrun {

std::string LineBuffer::add(std::string_view bytes) {
    const std::size_t last_end = bytes.find_last_of("\r\n");
    if (last_end != std::string_view::npos) {
        is_redrawn_ = bytes[last_end] == '\r';
    }
    if (is_redrawn_ || last_end == std::string_view::npos) {
        held_ += bytes;
        return is_redrawn_ || held_.size() > limit ? flush() : std::string();
    }
    held_ += bytes.substr(0, last_end + 1);
    return std::exchange(held_, std::string(bytes.substr(last_end + 1)));
}

std::string LineBuffer::flush() {
    return std::exchange(held_, std::string());
}

std::string LineMerger::merge(std::size_t stream, std::string_view tag, std::string_view text) {
    std::string merged;
    if (!text.empty() && ended_by_us_.erase(stream) != 0 && text.front() == '\n') {
        text.remove_prefix(1);
    }
    while (!text.empty()) {
        if (in_line_ && stream != last_stream_) {
            merged += '\n';
            ended_by_us_.insert(last_stream_);
            in_line_ = false;
        }
        // What follows a carriage return overwrites the tag on a terminal.
        if (!in_line_ || (after_return_ && text.front() != '\n' && text.front() != '\r')) {
            merged += tag;
        }
        const std::size_t end = tag.empty() ? std::string_view::npos : text.find_first_of("\r\n");
        const std::string_view piece = end == std::string_view::npos ? text : text.substr(0, end + 1);
        in_line_ = piece.back() != '\n';
        after_return_ = piece.back() == '\r';
        last_stream_ = stream;
        merged += piece;
        text.remove_prefix(piece.size());
    }
    return merged;
}

} // namespace isoshmem::oshrun
