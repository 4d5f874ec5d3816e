// Reads the lines of many files in parallel, and writes one file together.
#pragma once

#include "collectives/collectives.hpp"

#include <functional>
#include <vector>

namespace shmem {

/// A line, and where it is. In a compressed file, offsets count the bytes of its text.
struct text_line {
    std::string_view
        text;         ///< without its line end or a byte order mark; it lasts for the call that is given it
    std::size_t file; ///< an index into text_files::paths()
    std::uint64_t offset; ///< of its first byte in that file
    std::uint64_t end;    ///< the offset of the next line

    /// The text.
    operator std::string_view() const noexcept { return text; }
};

namespace detail {

/// A visitor that gives nothing always goes on.
template <class Item>
std::function<bool(const Item&)> until_false(auto& f) {
    return [&f](const Item& item) {
        if constexpr (std::is_same_v<decltype(f(item)), bool>) {
            return f(item);
        } else {
            f(item);
            return true;
        }
    };
}

} // namespace detail

/// Files that all members can open, whose bytes are shared out evenly. A line belongs to the member that has
/// its first byte, so each is read exactly once. Lines end with LF, CRLF or CR, and may have any length.
///
/// One member reads the whole of a file in gzip, bzip2, xz or zstd. Member 0 reads a pipe, which it can do
/// once.
class text_files {
public:
    /// Collective, on a team or on the world. Member 0's paths count. A folder stands for all files under it,
    /// in the order of their names, but for those whose name or folder starts with a dot. A file that is
    /// named twice is read once. Throws file_error on all members if a file cannot be read or is not text in
    /// UTF-8 or an encoding of single bytes.
    ///@{
    text_files(const shmem::team& members, const std::vector<std::string>& paths);
    explicit text_files(const std::vector<std::string>& paths) : text_files(shmem::team::world(), paths) {}
    explicit text_files(std::initializer_list<std::string> paths) : text_files(shmem::team::world(), paths) {}
    template <std::convertible_to<std::string> Path>
    explicit text_files(const Path& path) : text_files(shmem::team::world(), {std::string(path)}) {}
    ///@}

    /// It can be moved.
    ///@{
    text_files(text_files&& other) noexcept;
    text_files& operator=(text_files&& other) noexcept;
    ~text_files();
    ///@}

    /// The members.
    const shmem::team& team() const noexcept;

    /// All files, in order.
    const std::vector<std::string>& paths() const noexcept;

    /// Calls `f` with each of this member's lines, in order, blank ones too. If `f` gives a bool, false stops
    /// it. It is not collective and waits for nobody, so `f` may push to aggregators and batches. Throws
    /// shmem::error, on this member alone, if reading fails or a compressed file is truncated or damaged.
    template <std::invocable<const text_line&> F>
    void for_each_line(F f) const {
        read_own(detail::until_false<text_line>(f));
    }

    /// The same for the lines of one file that start at `offset` or later, whoever they belong to: for a
    /// record that runs on past this member's last line. Throws std::out_of_range if there is no such file.
    /// Of a pipe, member 0 can read the first MiB again.
    template <std::invocable<const text_line&> F>
    void for_each_line_from(std::size_t file, std::uint64_t offset, F f) const {
        read_from(file, offset, detail::until_false<text_line>(f));
    }

    /// The line's number in its file, from 1. Unless this member has just read the file from its start to
    /// that line, it does so now, or goes on from the line that it was last asked about.
    std::uint64_t line_number(const text_line& line) const;

    /// "PATH:NUMBER", for a message.
    std::string where(const text_line& line) const;

private:
    class state;

    void read_own(const std::function<bool(const text_line&)>& visit) const;
    void read_from(std::size_t file, std::uint64_t offset,
                   const std::function<bool(const text_line&)>& visit) const;

    std::unique_ptr<state> state_;
};

/// Collective. Writes member 0's text, then member 1's, and so on. As with shmem::save, the file appears
/// whole or not at all. Member 0's path counts; "-" is its standard output, and it also writes a pipe or a
/// device alone. Throws file_error on all members.
void write_text(const team& members, const std::string& path, std::string_view own);

/// The same with a line for each element of a shmem::sequence, in order. `format` gives its text.
template <class Sequence, class Format = std::identity>
    requires requires(const Sequence& elements, Format format, std::string text) {
        elements.first_index();
        text += std::invoke(format, elements.local().front());
    }
void write_lines(const Sequence& elements, const std::string& path, Format format = {}) {
    std::string text;
    for (const auto& element : elements.local()) {
        (text += std::invoke(format, element)) += '\n';
    }
    write_text(elements.team(), path, text);
}

} // namespace shmem
