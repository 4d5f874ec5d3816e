#include <shmem/detail/files/loading.hpp>

namespace shmem::detail {

void chunk_reader::require(bool holds) const {
    if (!holds) {
        in_.refuse("the file is damaged: a record does not fit.");
    }
}

saved_file::saved_file(const team& members, const std::string& path, const contents& wanted)
    : members_(members), path_(path) {
    throw_first_failure(members, failure_of(path, [&] {
                            in_ = std::make_unique<file>(path);
                            read_header();
                            read_trailer(wanted);
                        }));
    const bool is_same = broadcast(members, header_.checksum, 0) == header_.checksum;
    throw_first_failure(
        members,
        is_same ? "" : message(path, ": PE ", shmem_my_pe(), " sees another file than the team's first."));
}

void saved_file::require(bool holds) const {
    if (!holds) {
        in_->refuse("the file is damaged: it has more or fewer elements than its header says.");
    }
}

void saved_file::read_own(const std::function<std::uint64_t(chunk_reader&)>& take_record) {
    failure_ = failure_of(path_, [&] {
        std::vector<std::byte> bytes;
        const auto [first, count] = share_of(entries_.size(), members_, members_.my_pe());
        for (const chunk_entry& entry : std::span(entries_).subspan(first, count)) {
            bytes.resize(entry.size);
            in_->read(bytes.data(), bytes.size(), entry.offset);
            if (checksum_of(bytes) != entry.checksum) {
                in_->refuse("the file is damaged: the ", entry.size, " bytes from offset ", entry.offset,
                            " fail their checksum.");
            }
            for (chunk_reader chunk(*in_, bytes); !chunk.empty();) {
                taken_ += take_record(chunk);
            }
        }
    });
}

void saved_file::read_header() {
    const std::uint64_t size = in_->size();
    const std::size_t present = std::min<std::uint64_t>(size, sizeof header_);
    in_->read(&header_, present, 0);
    if (size == 0 || header_.magic != saved_header::own_magic) {
        in_->refuse(size == 0 ? "the file is empty." : "this is not a file that shmem::save wrote.");
    }
    if (present < sizeof header_) {
        in_->refuse("the file is truncated: it has only ", size, " bytes.");
    }
    if (header_.byte_order != saved_header::own_byte_order) {
        in_->refuse("the file was saved on a machine with another byte order, or is damaged.");
    }
    if (header_.version == 0 || header_.version > saved_header::own_version) {
        in_->refuse("the file has version ", header_.version,
                    " of the format, and this library reads versions 1 to ", saved_header::own_version, ".");
    }
    if (size != header_.file_size) {
        in_->refuse("the file is ", size < header_.file_size ? "truncated" : "damaged", ": it has ", size,
                    " bytes, and was saved with ", header_.file_size, ".");
    }
}

void saved_file::read_trailer(const contents& wanted) {
    const bool fits = header_.trailer_size <= header_.file_size - sizeof header_;
    const std::uint64_t chunks_end = header_.file_size - header_.trailer_size;
    std::vector<std::byte> bytes(fits ? header_.trailer_size : 0);
    in_->read(bytes.data(), bytes.size(), chunks_end);
    if (!fits || checksum_of(header_, bytes) != header_.checksum) {
        in_->refuse("the file is damaged: its header and list of chunks fail their checksum.");
    }
    chunk_reader trailer(*in_, bytes);
    while (entries_.size() < header_.chunks) {
        const chunk_entry& entry = entries_.emplace_back(trailer.take<chunk_entry>());
        trailer.require(entry.offset <= chunks_end && entry.size <= chunks_end - entry.offset);
    }
    if (const std::string_view saved = trailer.take<std::string>(); saved != wanted.description) {
        in_->refuse("the file holds ", saved, ", and cannot be loaded into ", wanted.description, ".");
    }
    if (header_.version >= 2) {
        compare_structs(trailer, wanted.structs);
    }
}

void saved_file::compare_structs(chunk_reader& trailer, const std::vector<struct_record>& wanted) const {
    const std::uint64_t count = trailer.take<std::uint64_t>();
    for (std::size_t i = 0; i < std::max<std::uint64_t>(count, wanted.size()); ++i) {
        struct_record saved;
        if (i < count) {
            saved.name = trailer.take<std::string>();
            for (std::uint64_t left = trailer.take<std::uint64_t>(); left != 0; --left) {
                const auto [name, type, offset] = trailer.take<saved_field>();
                saved.fields.push_back({std::string(name), std::string(type), offset});
            }
        }
        if (const struct_record own = i < wanted.size() ? wanted[i] : struct_record(); !saved.matches(own)) {
            in_->refuse("the file holds ", saved.text(), ", and this program has ", own.text(),
                        ". Load it with the fields that it was saved with, and convert it.");
        }
    }
}

} // namespace shmem::detail
