// Cuts a file into lines, which end with LF, CRLF or CR.
#pragma once

#include "file.hpp"

namespace shmem::detail {

/// It throws shmem::error, since a file_error would say that all members have thrown it.
class line_reader {
public:
    /// It reads no further than `size`, even if the file has grown.
    line_reader(const std::string& path, std::uint64_t size, std::uint64_t offset) try
        : file_(path), size_(size), read_(offset) {
    } catch (const file_error& failure) {
        throw error(failure.what());
    }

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
        constexpr std::uint64_t piece = std::uint64_t{256} << 10;
        if (read_ >= size_) {
            return false;
        }
        const std::size_t count = std::min(piece, size_ - read_);
        buffer_.erase(0, std::exchange(next_, 0));
        buffer_.resize(buffer_.size() + count);
        try {
            file_.read(&buffer_[buffer_.size() - count], count, read_);
        } catch (const file_error& failure) {
            throw error(failure.what());
        }
        read_ += count;
        return true;
    }

    file file_;
    std::uint64_t size_;
    std::uint64_t read_;
    std::string buffer_;
    std::size_t next_ = 0;
};

} // namespace shmem::detail
