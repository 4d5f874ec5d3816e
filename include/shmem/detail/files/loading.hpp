// Reads a container's file, and trusts nothing in it.
#pragma once

#include "file.hpp"
#include "saved_format.hpp"

namespace shmem::detail {

/// The fields of a chunk, each checked against its end.
class chunk_reader {
public:
    chunk_reader(const file& in, std::span<const std::byte> bytes)
        : in_(in), next_(bytes.data()), end_(next_ + bytes.size()) {}

    bool empty() const noexcept { return next_ == end_; }

    template <class T>
    view_t<T> take() {
        const std::byte* start = next_;
        require(field<T>::skip(next_, end_));
        return unpack<T>(start);
    }

    void require(bool holds) const;

private:
    const file& in_;
    const std::byte* next_;
    const std::byte* end_;
};

class saved_file {
public:
    /// Collective. Throws file_error on all members unless it is a whole file with such contents.
    saved_file(const team& members, const std::string& path, const contents& wanted);

    const saved_header& header() const noexcept { return header_; }

    /// For what all members find alike.
    void require(bool holds) const;

    /// Calls `take_record` until this member's chunks are used up. It gives how many elements it has taken.
    /// A failure is kept for `verdict`.
    void read_own(const std::function<std::uint64_t(chunk_reader&)>& take_record);

    /// Collective. Throws on all members if one has failed, or if they have not taken this many elements.
    void verdict(std::uint64_t elements) const {
        throw_first_failure(members_, failure_);
        require(reduce(members_, taken_) == elements);
    }

private:
    void read_header();

    void read_trailer(const contents& wanted);

    /// A struct comes before those inside it, so the first that differs is the one that was changed.
    void compare_structs(chunk_reader& trailer, const std::vector<struct_record>& wanted) const;

    team members_;
    std::string path_;
    std::unique_ptr<file> in_;
    saved_header header_;
    std::vector<chunk_entry> entries_;
    std::uint64_t taken_ = 0;
    std::string failure_;
};

} // namespace shmem::detail
