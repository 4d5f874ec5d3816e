#include <shmem/collectives/uneven.hpp>
#include <shmem/detail/core/team_block.hpp>
#include <shmem/detail/files/saving.hpp>

namespace shmem::detail {
namespace {

void write_ends(const file& out, saved_header header, const std::vector<chunk_entry>& entries,
                const contents& what) {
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

    out.write(trailer.data(), trailer.size(), end);
    out.write(&header, sizeof header, 0);
}

} // namespace

void save_file(const team_block& block, const std::string& path, const contents& what,
               std::array<std::uint64_t, 2> extents, const std::function<void(chunk_writer&)>& write_own) {
    const team& members = block.members();
    const global_ref end(block.spare_word(), block.pe(0));
    if (members.my_pe() == 0) {
        end.atomic_store(sizeof(saved_header));
    }
    std::vector<chunk_entry> entries;
    const auto write = [&](const file& out) {
        chunk_writer chunks(out, end, entries);
        write_own(chunks);
        chunks.flush();
    };
    replace_file(members, path, write, [&](const file* out) {
        std::vector<std::size_t> counts(static_cast<std::size_t>(members.n_pes()));
        counts.front() = entries.size();
        entries = alltoallv(members, entries, counts).values;
        if (out != nullptr) {
            write_ends(*out, {.extents = extents}, entries, what);
        }
    });
}

} // namespace shmem::detail
