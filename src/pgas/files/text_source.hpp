// The bytes of a text, from a plain file, a compressed one or a pipe. Every failure is a file_error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace shmem::detail {

class text_source {
public:
    virtual ~text_source() = default;

    /// Reads some bytes, and gives their number, which is 0 only at the end. Offsets only grow, except in a
    /// plain file and in the first MiB of any other.
    virtual std::size_t read(std::span<char> dest, std::uint64_t offset) = 0;

    /// Whether members can read parts of it.
    virtual bool is_plain() const = 0;
};

/// `size` is that of a regular file when it was listed, and no more is read. A pipe has none. It refuses what
/// is not text.
std::shared_ptr<text_source> open_text(const std::string& path, std::optional<std::uint64_t> size);

} // namespace shmem::detail
