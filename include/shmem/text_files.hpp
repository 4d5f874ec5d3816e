// Reads the lines of many files in parallel.
#pragma once

#include "detail/files/file_list.hpp"
#include "detail/files/line_reader.hpp"

namespace shmem {

/// A line, and where it is.
struct text_line {
    std::string_view
        text;         ///< without its line end or a byte order mark; it lasts for the call that is given it
    std::size_t file; ///< an index into text_files::paths()
    std::uint64_t offset; ///< of its first byte in that file
    std::uint64_t end;    ///< the offset of the next line

    /// The text.
    operator std::string_view() const noexcept { return text; }
};

/// Files that all members can open, whose bytes are shared out evenly. A line belongs to the member that has
/// its first byte, so each is read exactly once. Lines end with LF, CRLF or CR, and may have any length.
class text_files {
public:
    /// Collective, on a team or on the world. Member 0's paths count. A folder stands for all files under it,
    /// in the order of their names, but for those whose name or folder starts with a dot. A file that is
    /// named twice is read once. Throws file_error on all members if a file cannot be read or is not text in
    /// UTF-8 or an encoding of single bytes.
    ///@{
    text_files(const shmem::team& members, const std::vector<std::string>& paths) : team_(members) {
        const std::vector<detail::listed_file> files = detail::list_files(members, paths);
        for (const auto& [path, size] : files) {
            paths_.push_back(path);
            starts_.push_back(starts_.back() + size);
        }
        detail::throw_first_failure(members, detail::failure_of("shmem::text_files", [&] {
                                        for_each_own_part(
                                            [&](std::size_t file, std::uint64_t, std::uint64_t) {
                                                detail::require_text(files[file]);
                                                return true;
                                            });
                                    }));
    }
    explicit text_files(const std::vector<std::string>& paths) : text_files(shmem::team::world(), paths) {}
    explicit text_files(std::initializer_list<std::string> paths) : text_files(shmem::team::world(), paths) {}
    template <std::convertible_to<std::string> Path>
    explicit text_files(const Path& path) : text_files(shmem::team::world(), {std::string(path)}) {}
    ///@}

    /// The members.
    const shmem::team& team() const noexcept { return team_; }

    /// All files, in order.
    const std::vector<std::string>& paths() const noexcept { return paths_; }

    /// Calls `f` with each of this member's lines, in order, blank ones too. If `f` gives a bool, false stops
    /// it. It is not collective and waits for nobody, so `f` may push to aggregators and batches. Throws
    /// shmem::error, on this member alone, if reading fails.
    template <std::invocable<const text_line&> F>
    void for_each_line(F f) const {
        for_each_own_part([&](std::size_t file, std::uint64_t first, std::uint64_t end) {
            return read_lines(file, first, end, f);
        });
    }

    /// The same for the lines of one file that start at `offset` or later, whoever they belong to: for a
    /// record that runs on past this member's last line. Throws std::out_of_range if there is no such file.
    template <std::invocable<const text_line&> F>
    void for_each_line_from(std::size_t file, std::uint64_t offset, F f) const {
        read_lines(file, offset, size_of(file), f);
    }

    /// The line's number in its file, from 1. It reads the file up to there, or on from the line that it was
    /// last asked about.
    std::uint64_t line_number(const text_line& line) const {
        if (!counter_ || counter_->file != line.file || counter_->lines.offset() > line.offset) {
            counter_ = std::make_unique<counter>(line.file, paths_.at(line.file), size_of(line.file));
        }
        for (; counter_->lines.offset() < std::min(line.offset, size_of(line.file)); ++counter_->number) {
            counter_->lines.skip_line(line.offset);
        }
        return counter_->number;
    }

    /// "PATH:NUMBER", for a message.
    std::string where(const text_line& line) const {
        return detail::message(paths_.at(line.file), ":", line_number(line));
    }

private:
    struct counter {
        counter(std::size_t index, const std::string& path, std::uint64_t size)
            : file(index), lines(path, size, 0) {}

        std::size_t file;
        detail::line_reader lines;
        std::uint64_t number = 1;
    };

    std::uint64_t size_of(std::size_t file) const {
        if (file >= paths_.size()) {
            detail::raise<std::out_of_range>("shmem::text_files: there is no file ", file, " among ",
                                             paths_.size(), ".");
        }
        return starts_[file + 1] - starts_[file];
    }

    /// Calls `visit` with each file that this member has bytes of, and their range, until it gives false.
    void
    for_each_own_part(const std::function<bool(std::size_t, std::uint64_t, std::uint64_t)>& visit) const {
        const auto [first, length] = detail::share_of(starts_.back(), team_, team_.my_pe());
        for (std::size_t file = 0; file < paths_.size(); ++file) {
            const std::uint64_t low = std::max<std::uint64_t>(first, starts_[file]);
            const std::uint64_t high = std::min<std::uint64_t>(first + length, starts_[file + 1]);
            if (low < high && !visit(file, low - starts_[file], high - starts_[file])) {
                return;
            }
        }
    }

    /// The lines that start from `first` to before `end`. False if `f` has stopped it.
    bool read_lines(std::size_t file, std::uint64_t first, std::uint64_t end, auto& f) const {
        constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
        detail::line_reader lines(paths_[file], size_of(file), first == 0 ? 0 : first - 1);
        if (first != 0) {
            lines.skip_line(end); // the byte before is in a line that started earlier, if only as its end
        }
        while (lines.offset() < end) {
            text_line line{{}, file, lines.offset(), 0};
            line.text = lines.take_line();
            line.end = lines.offset();
            if (line.text.starts_with(byte_order_mark)) { // on any line, since files are often concatenated
                line.text.remove_prefix(byte_order_mark.size());
                if (line.end - line.offset == byte_order_mark.size()) {
                    break; // an empty file
                }
            }
            if constexpr (std::is_same_v<decltype(f(std::as_const(line))), bool>) {
                if (!f(std::as_const(line))) {
                    return false;
                }
            } else {
                f(std::as_const(line));
            }
        }
        return true;
    }

    shmem::team team_;
    std::vector<std::string> paths_;
    std::vector<std::uint64_t> starts_{0}; // of each file among all bytes, and then their number
    mutable std::unique_ptr<counter> counter_;
};

} // namespace shmem
