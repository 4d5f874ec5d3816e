// Writes a container's file: all members at once, under another name until it is whole.
#pragma once

#include "../../rma/global_ref.hpp"
#include "file.hpp"
#include "saved_format.hpp"

namespace shmem::detail {

/// Collects one member's records into chunks, and writes each where a shared counter says.
class chunk_writer {
public:
    static constexpr std::size_t usual_size = std::size_t{1} << 20;

    chunk_writer(const file& out, const global_ref<std::uint64_t>& end, std::vector<chunk_entry>& entries)
        : out_(out), end_(end), entries_(entries) {}

    template <class T>
    void add(const view_t<T>& value) {
        pack<T>(bytes_, value);
    }

    /// A chunk ends only here, so that each can be read alone.
    void end_record() {
        if (bytes_.size() >= usual_size) {
            flush();
        }
    }

    void flush() {
        if (!bytes_.empty()) {
            entries_.push_back({end_.fetch_add(bytes_.size()), bytes_.size(), checksum_of(bytes_)});
            out_.write(bytes_.data(), bytes_.size(), entries_.back().offset);
            bytes_.clear();
        }
    }

private:
    const file& out_;
    global_ref<std::uint64_t> end_;
    std::vector<chunk_entry>& entries_;
    std::vector<std::byte> bytes_;
};

/// Collective. `write_own` adds this member's records. Throws file_error on all members. It needs no local
/// memory, of which the container that has `block` may have left none.
void save_file(const team_block& block, const std::string& path, const contents& what,
               std::array<std::uint64_t, 2> extents, const std::function<void(chunk_writer&)>& write_own);

} // namespace shmem::detail
