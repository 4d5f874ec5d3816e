#include <shmem/detail/hash_table/strays.hpp>

namespace shmem::detail {

void refuse_changed_view() {
    raise<std::logic_error>(
        "shmem: a hash table was changed while its local() was in use. Put a barrier "
        "between the two, or copy the entries before a loop that inserts, erases or visits.");
}

void strays::add(block_ref block, std::size_t size, strays& earlier) {
    if (mapped(block) == nullptr) {
        copies_.insert(earlier.copies_.extract(key_of(block)));
        std::vector<std::byte>& copy = copies_[key_of(block)];
        copy.resize(size);
        shmem_getmem(copy.data(), block.address(), size, directory_->pe_of(block, size));
    }
}

const std::byte* strays::bytes_of_stray(block_ref block) const {
    if (const std::byte* const bytes = mapped(block)) {
        return bytes;
    }
    const auto copy = copies_.find(key_of(block));
    if (copy == copies_.end()) {
        refuse_changed_view();
    }
    return copy->second.data();
}

} // namespace shmem::detail
