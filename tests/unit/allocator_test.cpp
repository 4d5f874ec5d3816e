#include "harness/catch.hpp"
#include "heap/allocator.hpp"
#include "heap/placement.hpp"

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

using isoshmem::Allocator;

namespace {

constexpr std::size_t granule = Allocator::granule;

/// The same heap as one flag for each granule.
class Model {
public:
    explicit Model(std::size_t capacity) : taken_(capacity / granule) {}

    bool is_free(std::size_t offset, std::size_t size) const {
        const std::size_t end = (offset + size + granule - 1) / granule;
        return end <= taken_.size() &&
               std::none_of(at(offset / granule), at(end), [](std::uint8_t taken) { return taken != 0; });
    }

    bool has_room(std::size_t size, std::size_t alignment) const {
        for (std::size_t offset = 0; offset < taken_.size() * granule;
             offset += std::max(alignment, granule)) {
            if (is_free(offset, size)) {
                return true;
            }
        }
        return false;
    }

    void mark(std::size_t offset, std::size_t size, bool taken) {
        std::fill_n(&taken_[offset / granule], (size + granule - 1) / granule, taken);
    }

    std::size_t in_use() const { return static_cast<std::size_t>(std::ranges::count(taken_, 1)) * granule; }

private:
    const std::uint8_t* at(std::size_t index) const { return taken_.data() + index; }

    std::vector<std::uint8_t> taken_;
};

} // namespace

TEST_CASE("one block can take the whole heap, and again once it is freed", "[allocator]") {
    constexpr std::size_t capacity = std::size_t{256} << 20;
    Allocator allocator(capacity);
    REQUIRE_FALSE(allocator.allocate(capacity + 1, 1));
    REQUIRE_FALSE(allocator.allocate(SIZE_MAX, 1));
    REQUIRE(allocator.allocate(capacity, 1) == 0U);
    REQUIRE_FALSE(allocator.allocate(1, 1));
    REQUIRE_FALSE(allocator.resize(0, SIZE_MAX));
    REQUIRE(allocator.free(0) == capacity);
    REQUIRE(allocator.allocate(capacity, 1) == 0U);
}

TEST_CASE("an empty heap gives nothing", "[allocator]") {
    Allocator allocator(0);
    CHECK_FALSE(allocator.allocate(1, 1));
    CHECK(allocator.largest_free() == 0);
}

TEST_CASE("blocks are known by their start and by any byte in them", "[allocator]") {
    Allocator allocator(4096);
    REQUIRE(allocator.allocate(100, 1) == 0U);
    REQUIRE(allocator.allocate(1, 1024) == 1024U);
    CHECK(allocator.size_of(0) == 128U);
    CHECK_FALSE(allocator.size_of(64));
    CHECK(allocator.block_around(127) == 0U);
    CHECK_FALSE(allocator.block_around(128));
    CHECK(allocator.block_around(1024) == 1024U);
    CHECK_FALSE(allocator.block_around(4095));
}

TEST_CASE("random calls agree with a model, and with a second allocator", "[allocator]") {
    constexpr std::size_t capacity = 512 * granule;
    const auto seed = GENERATE(range(0U, 8U));
    CAPTURE(seed);
    std::mt19937 random(seed);
    Allocator allocator(capacity);
    Allocator twin(capacity);
    Model model(capacity);
    std::vector<std::pair<std::size_t, std::size_t>> blocks;

    for (int call = 0; call < 2000; ++call) {
        const std::size_t size = 1 + random() % (std::size_t{1} << random() % 14);
        const auto action = blocks.empty() ? 0 : random() % 4;
        if (action < 2) {
            const std::size_t alignment = std::size_t{1} << random() % 13;
            const auto offset = allocator.allocate(size, alignment);
            REQUIRE(offset == twin.allocate(size, alignment));
            REQUIRE(offset.has_value() == model.has_room(size, alignment));
            if (offset) {
                REQUIRE(*offset % std::max(alignment, granule) == 0);
                REQUIRE(model.is_free(*offset, size));
                model.mark(*offset, size, true);
                blocks.emplace_back(*offset, size);
            }
        } else {
            std::swap(blocks[random() % blocks.size()], blocks.back());
            auto& [offset, old_size] = blocks.back();
            model.mark(offset, old_size, false);
            if (action == 2) {
                const bool resized = allocator.resize(offset, size);
                REQUIRE(resized == twin.resize(offset, size));
                REQUIRE(resized == model.is_free(offset, size));
                old_size = resized ? size : old_size;
                model.mark(offset, old_size, true);
            } else {
                REQUIRE(allocator.free(offset) == twin.free(offset));
                blocks.pop_back();
            }
        }
        REQUIRE(allocator.in_use() == model.in_use());
        const std::size_t largest = allocator.largest_free();
        REQUIRE((largest == 0 || model.has_room(largest, granule)));
        REQUIRE_FALSE(model.has_room(largest + granule, granule));
    }
    for (const auto& block : blocks) {
        allocator.free(block.first);
    }
    CHECK(allocator.largest_free() == capacity);
}

TEST_CASE("With guards, blocks keep apart and the same requests succeed as without", "[allocator]") {
    constexpr std::size_t size = 1 << 20;
    isoshmem::Placement plain(size, size);
    isoshmem::Placement guarded(size, isoshmem::Placement::room_with_guards(size));
    std::array<std::optional<std::pair<std::size_t, std::size_t>>, 24> blocks;
    std::mt19937 random(1);
    for (int step = 0; step < 5000; ++step) {
        auto& block = blocks.at(random() % blocks.size());
        const std::size_t bytes = 1 + random() % (size / 10);
        if (block && random() % 2 == 0) {
            REQUIRE(plain.free(block->first) == guarded.free(block->second));
            REQUIRE_FALSE(guarded.block_around(block->second));
            block.reset();
            continue;
        }
        const auto one = block ? plain.resize(block->first, bytes) : plain.allocate(bytes, 64);
        const auto other = block ? guarded.resize(block->second, bytes) : guarded.allocate(bytes, 64);
        REQUIRE(one.has_value() == other.has_value());
        if (one && other) {
            block = {*one, *other};
            REQUIRE(guarded.block_around(*other + bytes + 63) == *other);
        }
    }
}
