#include "pgas/files/text_source.hpp"

#include "pgas/files/loaded_library.hpp"

#include <archive.h>
#include <fcntl.h>
#include <shmem/detail/files/file.hpp>
#include <unistd.h>
#include <zlib.h>

#include <cctype>
#include <system_error>

namespace shmem::detail {
namespace {

struct archive_library : loaded_library {
    archive_library() : loaded_library(ISOSHMEM_LIBARCHIVE_DIR, "libarchive.so.13") {}

    decltype(&archive_read_new) make = find("archive_read_new");
    decltype(&archive_read_free) free = find("archive_read_free");
    // Not all of its filters: some run programs, and one takes ordinary text for uuencode.
    std::array<decltype(&archive_read_support_format_raw), 6> supports{
        find("archive_read_support_filter_gzip"), find("archive_read_support_filter_bzip2"),
        find("archive_read_support_filter_xz"),   find("archive_read_support_filter_zstd"),
        find("archive_read_support_format_raw"),  find("archive_read_support_format_empty")};
    decltype(&archive_read_open) open = find("archive_read_open");
    decltype(&archive_read_next_header) next_header = find("archive_read_next_header");
    decltype(&archive_read_data) read = find("archive_read_data");
    decltype(&archive_filter_count) filter_count = find("archive_filter_count");
    decltype(&archive_filter_code) filter_code = find("archive_filter_code");
    decltype(&archive_error_string) error_text = find("archive_error_string");
};

struct gzip_library : loaded_library {
    gzip_library() : loaded_library(ISOSHMEM_ZLIB_DIR, "libz.so.1") {}

    decltype(&inflateInit2_) start = find("inflateInit2_");
    decltype(&::inflate) inflate = find("inflate");
    decltype(&inflateReset) reset = find("inflateReset");
    decltype(&inflateEnd) end = find("inflateEnd");
};

const archive_library& libarchive() {
    static const archive_library loaded;
    return loaded;
}

const gzip_library& zlib() {
    static const gzip_library loaded;
    return loaded;
}

class plain_text final : public text_source {
public:
    plain_text(const std::string& path, std::uint64_t size) : file_(path), size_(size) {}

    std::size_t read(std::span<char> dest, std::uint64_t offset) override {
        const std::size_t count = std::min<std::uint64_t>(dest.size(), size_ - std::min(offset, size_));
        file_.read(dest.data(), count, offset);
        return count;
    }

    bool is_plain() const override { return true; }

private:
    file file_;
    std::uint64_t size_;
};

/// Reads from start to end, and unpacks what libarchive recognises.
class text_stream final : public text_source {
public:
    explicit text_stream(std::string path)
        : path_(std::move(path)), in_(std::fopen(path_.c_str(), "rbe"), std::fclose) {
        if (!in_) {
            refuse(std::generic_category().message(errno));
        }
        for (const auto support : libarchive().supports) {
            support(archive_.get());
        }
        archive_entry* entry = nullptr;
        const int opened = libarchive().open(archive_.get(), this, nullptr, supply, nullptr);
        const int status = opened == ARCHIVE_OK ? libarchive().next_header(archive_.get(), &entry) : opened;
        require(status >= ARCHIVE_OK);
        has_ended_ = status == ARCHIVE_EOF;
        is_opening_ = false;
        is_compressed = libarchive().filter_count(archive_.get()) > 1;
        // libarchive ignores gzip's checksum, and would pass damaged text on. So zlib reads it from the
        // start.
        if (libarchive().filter_count(archive_.get()) == 2 &&
            libarchive().filter_code(archive_.get(), 0) == ARCHIVE_FILTER_GZIP) {
            constexpr int with_gzip_header = 16 + MAX_WBITS;
            zlib().start(&gzip_.emplace(), with_gzip_header, ZLIB_VERSION, sizeof(z_stream));
            give_to_zlib(*gzip_, opening_);
            has_ended_ = false;
        }
    }
    text_stream(const text_stream&) = delete;
    text_stream& operator=(const text_stream&) = delete;

    ~text_stream() override { // NOLINT(bugprone-exception-escape): zlib is loaded by then
        if (gzip_) {
            zlib().end(&*gzip_);
        }
    }

    std::size_t read(std::span<char> dest, std::uint64_t offset) override {
        constexpr std::size_t kept = std::size_t{1} << 20;
        if (offset < start_.size()) {
            return start_.copy(dest.data(), dest.size(), offset);
        }
        if (offset < position_) {
            refuse("a pipe can be read only once. Save it to a file first.");
        }
        for (;;) {
            const bool skips = position_ < offset;
            const std::size_t count =
                take(skips ? dest.first(std::min<std::uint64_t>(dest.size(), offset - position_)) : dest);
            if (position_ < kept) {
                start_.append(dest.data(), count);
            }
            position_ += count;
            if (!skips || count == 0) {
                return count;
            }
        }
    }

    bool is_plain() const override { return false; }

    bool is_compressed = false;

private:
    [[noreturn]] void refuse(std::string_view cause) const { throw file_error(message(path_, ": ", cause)); }

    [[noreturn]] void refuse_as_damaged(const char* detail) const {
        refuse(read_error_ != 0 ? std::generic_category().message(read_error_)
                                : message("this compressed file is truncated or damaged: ",
                                          detail != nullptr ? detail : "no cause is known", "."));
    }

    void require(bool succeeded) const {
        if (!succeeded) {
            refuse_as_damaged(libarchive().error_text(archive_.get()));
        }
    }

    std::string_view next_raw() {
        const std::size_t count = std::fread(raw_.data(), 1, raw_.size(), in_.get());
        read_error_ = std::ferror(in_.get()) != 0 ? errno : 0;
        return {raw_.data(), count};
    }

    static la_ssize_t supply(archive* /*archive*/, void* stream, const void** bytes) noexcept {
        text_stream& self = *static_cast<text_stream*>(stream);
        const std::string_view raw = self.next_raw();
        self.opening_.append(self.is_opening_ ? raw : "");
        *bytes = raw.data();
        return self.read_error_ != 0 ? ARCHIVE_FATAL : std::ssize(raw);
    }

    static void give_to_zlib(z_stream& stream, std::string_view bytes) {
        stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
        stream.avail_in = static_cast<uInt>(bytes.size());
    }

    std::size_t take(std::span<char> dest) {
        if (has_ended_ || gzip_) {
            return gzip_ && !has_ended_ ? inflate(*gzip_, dest) : 0;
        }
        const la_ssize_t count = libarchive().read(archive_.get(), dest.data(), dest.size());
        require(count >= 0);
        has_ended_ = count == 0;
        return static_cast<std::size_t>(count);
    }

    // A file may have several members, as bgzip writes it, and zeros behind them.
    std::size_t inflate(z_stream& stream, std::span<char> dest) {
        stream.next_out = reinterpret_cast<Bytef*>(dest.data());
        stream.avail_out = static_cast<uInt>(dest.size());
        while (stream.avail_out != 0 && !has_ended_) {
            if (stream.avail_in == 0) {
                give_to_zlib(stream, next_raw());
            }
            if (const bool is_between_members = stream.total_in == 0;
                is_between_members && read_error_ == 0 && stream.avail_in == 0) {
                has_ended_ = true;
            } else if (is_between_members && stream.avail_in != 0 && *stream.next_in == 0) {
                ++stream.next_in, --stream.avail_in;
            } else if (const int status = zlib().inflate(&stream, Z_NO_FLUSH); status == Z_STREAM_END) {
                zlib().reset(&stream);
            } else if (status != Z_OK) {
                refuse_as_damaged(stream.msg != nullptr ? stream.msg : "it ends too early");
            }
        }
        return dest.size() - stream.avail_out;
    }

    std::string path_;
    std::unique_ptr<FILE, int (*)(FILE*)> in_;
    std::unique_ptr<archive, decltype(&archive_read_free)> archive_{libarchive().make(), libarchive().free};
    std::optional<z_stream> gzip_;
    std::vector<char> raw_ = std::vector<char>(std::size_t{64} << 10);
    std::string opening_; ///< what libarchive has read to recognise the format
    std::string start_;   ///< of the text
    std::uint64_t position_ = 0;
    int read_error_ = 0;
    bool is_opening_ = true;
    bool has_ended_ = false;
};

/// Throws if the first bytes show that cutting it at line ends would make nonsense.
void require_text(const std::string& path, text_source& source) {
    using namespace std::string_view_literals;
    std::string start(64, '\0');
    start.resize(source.read(start, 0));
    const char* const cause =
        start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)
            ? "this is UTF-32. Convert it with iconv -f UTF-32 -t UTF-8."
        : start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")
            ? "this is UTF-16. Convert it with iconv -f UTF-16 -t UTF-8."
        : start.find('\0') != std::string::npos ? "this has NUL bytes, so it is binary, an archive such as "
                                                  "zip or tar, or UTF-16 with no byte order mark. "
                                                  "Unpack it, or convert it to UTF-8 text."
        : !start.empty() && std::iscntrl(static_cast<unsigned char>(start[0])) != 0 &&
                std::isspace(static_cast<unsigned char>(start[0])) == 0 && start[0] != '\x1B'
            ? "this starts with a control character, so it is binary, or a compressed file that is truncated."
            : nullptr;
    if (cause != nullptr) {
        throw file_error(message(path, ": ", cause));
    }
}

} // namespace

std::shared_ptr<text_source> open_text(const std::string& path, std::optional<std::uint64_t> size) {
    if (size && file(path).size() < *size) {
        raise<file_error>(path.c_str(), ": the file is shorter on PE ", shmem_my_pe(),
                          " than on the team's first. All must see the same files.");
    }
    const auto stream = std::make_shared<text_stream>(path);
    std::shared_ptr<text_source> source = stream;
    if (size && !stream->is_compressed) {
        source = std::make_shared<plain_text>(path, *size);
    }
    require_text(path, *source);
    return source;
}

} // namespace shmem::detail
