// Writes a container's file: all members at once, under another name until it is whole.
#pragma once

#include "../../collectives/uneven.hpp"
#include "../../rma/global_ref.hpp"
#include "file.hpp"
#include "saved_format.hpp"

#include <filesystem>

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

/// A new file beside the one that it will replace. It is removed unless it is committed.
class draft {
public:
    explicit draft(const std::string& path)
        : name_(path), target_(std::filesystem::weakly_canonical(std::filesystem::absolute(path))) {
        const std::filesystem::file_status old = std::filesystem::status(target_);
        if (exists(old) && !is_regular_file(old)) {
            raise<file_error>(path.c_str(), ": not a regular file, so it cannot be replaced");
        }
        const auto now =
            static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
        path_ = target_.parent_path() / message(".isoshmem-", mix(now + fresh_id()), ".tmp");
        const file created(path_, O_WRONLY | O_CREAT | O_EXCL, name_);
        if (exists(old)) {
            std::error_code unsupported; // by some file systems
            permissions(path_, old.permissions() | std::filesystem::perms::owner_write, unsupported);
        }
    }

    draft(const draft&) = delete;
    draft& operator=(const draft&) = delete;
    ~draft() { ::unlink(path_.c_str()); }

    const std::string& path() const noexcept { return path_.native(); }

    void commit(saved_header header, const std::vector<chunk_entry>& entries, const contents& what) const {
        std::vector<std::byte> trailer;
        std::uint64_t end = sizeof header;
        for (const chunk_entry& entry : entries) {
            pack<chunk_entry>(trailer, entry);
            end += entry.size;
        }
        pack<std::string>(trailer, what.description);
        pack<std::uint64_t>(trailer, what.structs.size());
        for (const auto& [name, fields] : what.structs) {
            pack<std::string>(trailer, name);
            pack<std::uint64_t>(trailer, fields.size());
            for (const field_record& one : fields) {
                pack<saved_field>(trailer, {one.name, one.type, one.offset});
            }
        }
        header.file_size = end + trailer.size();
        header.chunks = entries.size();
        header.trailer_size = trailer.size();
        header.checksum = checksum_of(header, trailer);

        const file out(path_, O_WRONLY, name_);
        out.write(trailer.data(), trailer.size(), end);
        out.write(&header, sizeof header, 0);
        out.sync();
        std::filesystem::rename(path_, target_);
        file(target_.parent_path(), O_RDONLY, name_).sync();
    }

private:
    std::string name_;
    std::filesystem::path target_;
    std::filesystem::path path_;
};

/// Collective. `write_own` adds this member's records. Throws file_error on all members. It needs no local
/// memory, of which the container that has `block` may have left none.
inline void save_file(const team_block& block, const std::string& path, const contents& what,
                      std::array<std::uint64_t, 2> extents,
                      const std::function<void(chunk_writer&)>& write_own) {
    const team& members = block.members();
    const global_ref end(block.spare_word(), block.pe(0));
    std::optional<draft> new_file;
    throw_first_failure(members,
                        members.my_pe() != 0 ? "" : failure_of(path, [&] { new_file.emplace(path); }));
    if (new_file) {
        end.atomic_store(sizeof(saved_header));
    }
    const std::string temporary = first_error(members, new_file ? new_file->path() : ""); // member 0's

    std::vector<chunk_entry> entries;
    std::string failure = failure_of(path, [&] {
        const file out(temporary, O_WRONLY, message(path, ", as PE ", shmem_my_pe(), " sees it"));
        chunk_writer chunks(out, end, entries);
        write_own(chunks);
        chunks.flush();
        out.sync();
    });
    failure = first_error(members, failure);
    if (failure.empty()) {
        std::vector<std::size_t> counts(static_cast<std::size_t>(members.n_pes()));
        counts.front() = entries.size();
        entries = alltoallv(members, entries, counts).values;
        if (new_file) {
            failure = failure_of(path, [&] { new_file->commit({.extents = extents}, entries, what); });
        }
    }
    new_file.reset();
    throw_first_failure(members, failure);
}

} // namespace shmem::detail
