#include "diagnostics/check/allocation_log.hpp"

#include "base/error.hpp"

namespace isoshmem {

void AllocationLog::allocated(const void* block, std::size_t size) {
    const std::span bytes(static_cast<const std::byte*>(block), size);
    const CallSite site = CallSite::with_callers();
    const std::scoped_lock lock(mutex_);
    if (const auto* const before = block_at_or_before(block);
        before != nullptr && covers({before->first, before->second.size}, block)) {
        blocks_.erase(blocks_.find(before->first));
    }
    blocks_.erase(blocks_.lower_bound(bytes.data()), blocks_.lower_bound(bytes.data() + size));
    blocks_.emplace(bytes.data(), Block{size, site, std::nullopt});
}

void AllocationLog::freed(const void* block) {
    const CallSite site = CallSite::with_callers();
    const std::scoped_lock lock(mutex_);
    blocks_.at(static_cast<const std::byte*>(block)).release = site;
}

const AllocationLog::Blocks::value_type* AllocationLog::block_at_or_before(const void* address) const {
    const auto after = blocks_.upper_bound(static_cast<const std::byte*>(address));
    return after != blocks_.begin() ? &*std::prev(after) : nullptr;
}

void AllocationLog::check(const char* name, const void* address, std::size_t size, int pe) const {
    const auto access = [&] { return fmt::format("{} {} with {} bytes on PE {}", name, address, size, pe); };
    if (this_executable().range_at(address) != nullptr) {
        if (const Variable* const variable = variable_at(address);
            variable != nullptr && !covers(variable->bytes, address, size)) {
            fail("{} runs {} bytes past the end of the variable {}, which has {} bytes. Check the count and "
                 "the index.",
                 access(), offset_in(variable->bytes, address) + size - variable->bytes.size(),
                 variable->name, variable->bytes.size());
        }
    }
    if (!covers(segments_.local(Segment::heap), address) && !covers(segments_.device_heap(), address)) {
        return;
    }
    const std::shared_lock lock(mutex_);
    const auto* const nearest = block_at_or_before(address);
    if (nearest == nullptr) {
        fail("{} is in the heap, but in no block. Check the index.", access());
    }
    const auto& [start, block] = *nearest;
    const std::span bytes(start, block.size);
    if (block.release) {
        fail("{} is {} a block of {} bytes that was allocated in {} and freed in {}. Finish with a block "
             "before it is freed.",
             access(), covers(bytes, address) ? "in" : "beyond", block.size, block.allocation.describe(),
             block.release->describe());
    }
    if (!covers(bytes, address, size)) {
        fail("{} runs {} bytes past the end of the block of {} bytes that was allocated in {}. Check the "
             "count and the index.",
             access(), offset_in(bytes, address) + size - block.size, block.size,
             block.allocation.describe());
    }
}

std::optional<AllocationLog::LiveBlock> AllocationLog::block_at(const void* address) const {
    const std::shared_lock lock(mutex_);
    const auto* const block = block_at_or_before(address);
    if (block == nullptr || block->second.release || !covers({block->first, block->second.size}, address)) {
        return std::nullopt;
    }
    return LiveBlock{{block->first, block->second.size}, block->second.allocation};
}

std::string AllocationLog::byte_name_of(const void* address) const {
    const Variable* const variable = variable_at(address);
    return variable != nullptr
               ? fmt::format("byte {} of {}", offset_in(variable->bytes, address), variable->name)
               : name_of(address);
}

std::string AllocationLog::name_of(const void* address) const {
    if (const Variable* const variable = variable_at(address)) {
        const std::size_t offset = offset_in(variable->bytes, address);
        return offset == 0 ? variable->name : fmt::format("{}+{}", variable->name, offset);
    }
    const std::shared_lock lock(mutex_);
    if (const auto* const block = block_at_or_before(address);
        block != nullptr && covers({block->first, block->second.size}, address)) {
        return fmt::format("byte {} of the block from {}",
                           static_cast<const std::byte*>(address) - block->first,
                           block->second.allocation.describe());
    }
    return fmt::format("{}", address);
}

} // namespace isoshmem
