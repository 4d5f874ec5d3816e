// Merging the output of many PEs without mixing their lines.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

namespace isoshmem::oshrun {

/// Holds back the unfinished line of one stream, unless it has a carriage return, as a progress meter does.
class LineBuffer {
public:
    /// An unfinished line longer than this is released in pieces.
    static constexpr std::size_t limit = std::size_t{4} << 20;

    /// Takes more bytes and returns those that may be written now.
    std::string add(std::string_view bytes);

    /// Returns the unfinished line and forgets it.
    std::string flush();

    bool empty() const { return held_.empty(); }

private:
    std::string held_;
    bool is_redrawn_ = false; ///< The unfinished line has a carriage return.
};

/// Knows whose line is unfinished in one file, and ends that line before anyone else writes.
class LineMerger {
public:
    /// Returns what to write for `text` from `stream`, with `tag` at the start of each line.
    std::string merge(std::size_t stream, std::string_view tag, std::string_view text);

private:
    bool in_line_ = false;
    bool after_return_ = false;
    std::size_t last_stream_ = 0;
    std::set<std::size_t>
        ended_by_us_; ///< Streams whose own newline, if it comes next, would be a second one.
};

} // namespace isoshmem::oshrun
