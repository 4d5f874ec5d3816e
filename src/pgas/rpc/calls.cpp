#include <shmem/detail/rpc/calls.hpp>

namespace shmem::detail {

auto arrivals::take() noexcept -> call {
    const std::size_t size = 8 * std::size_t{header().words};
    const int from = tag_size_ != 0 ? field<std::int32_t>::read(next_) : from_;
    const std::byte* const fields = next_ + sizeof(call_header);
    next_ = fields + size;
    return {fields, from};
}

} // namespace shmem::detail
