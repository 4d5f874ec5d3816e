#include <shmem/detail/files/saved_format.hpp>

namespace shmem::detail {

std::uint64_t checksum_of(std::span<const std::byte> bytes, std::uint64_t sum) noexcept {
    for (const std::byte* in = bytes.data(); in != bytes.data() + bytes.size() / 8 * 8;) {
        sum = mix(sum + field<std::uint64_t>::read(in) + 1);
    }
    return sum;
}

} // namespace shmem::detail
