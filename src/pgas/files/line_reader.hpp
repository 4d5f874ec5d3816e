// Cuts a file into lines, which end with LF, CRLF or CR.
#pragma once

#include "pgas/files/text_source.hpp"

#include <utility>

namespace shmem::detail {

class line_reader {
public:
    line_reader(std::shared_ptr<text_source> source, std::uint64_t offset)
        : source_(std::move(source)), read_(offset) {}

    bool has_line() { return next_ < buffer_.size() || read_more(); }

    /// Where the next line starts.
    std::uint64_t offset() const noexcept { return read_ - (buffer_.size() - next_); }

    /// Moves past the next line end, or to `limit` or beyond if there is none before it. It keeps no text.
    void skip_line(std::uint64_t limit) {
        while (offset() < limit) {
            next_ = find_line_end(next_);
            if (next_ != buffer_.size()) {
                take_line();
                return;
            }
            if (!read_more()) {
                return;
            }
        }
    }

    /// Without its line end. It lasts until the next call.
    std::string_view take_line() {
        std::size_t length = 0;
        do { // a CR at the end of the buffer may be half of a CRLF
            length = find_line_end(next_ + length) - next_;
        } while (next_ + length + 1 >= buffer_.size() && read_more());
        const std::string_view rest = std::string_view(buffer_).substr(next_);
        next_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
        return rest.substr(0, length);
    }

private:
    std::size_t find_line_end(std::size_t from) const noexcept {
        while (from != buffer_.size() && buffer_[from] != '\n' && buffer_[from] != '\r') {
            ++from;
        }
        return from;
    }

    bool read_more() {
        constexpr std::size_t piece = std::size_t{256} << 10;
        buffer_.erase(0, std::exchange(next_, 0));
        const std::size_t kept = buffer_.size();
        buffer_.resize(kept + piece);
        const std::size_t count = source_->read(std::span(buffer_).subspan(kept), read_);
        buffer_.resize(kept + count);
        read_ += count;
        return count != 0;
    }

    std::shared_ptr<text_source> source_;
    std::uint64_t read_;
    std::string buffer_;
    std::size_t next_ = 0;
};

} // namespace shmem::detail
