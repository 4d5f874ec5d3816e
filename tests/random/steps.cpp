// The one-sided steps of a random program.
#include "random/program.hpp"

#include <algorithm>

namespace isoshmem::test {

// Mostly small, otherwise near a size at which the library changes method.
std::size_t Program::any_size(std::size_t limit) {
    constexpr std::array edges{8UL, 64UL, KiB, 8 * KiB, 16 * KiB, 32 * KiB, 256 * KiB, MiB, 2 * MiB};
    const std::size_t edge = edges[below(below(6) == 0 ? edges.size() : 3)];
    return std::min(below(3) == 0 ? 1 + below(edge) : edge - 4 + below(9), limit);
}

// Half of all accesses are near the start of the lane, so that many overlap.
std::size_t Program::any_offset(const Lane& lane, std::size_t size, std::size_t alignment) {
    const std::size_t room = lane.size - size;
    return lane.begin + below((below(2) == 0 ? std::min(room, 128UL) : room) + 1) / alignment * alignment;
}

void Program::deal_lanes() {
    lanes_.clear();
    for (int target = 0; target < shmem_n_pes(); ++target) {
        for (std::size_t area = 0; area < areas; ++area) {
            const std::size_t cut = 64 * KiB + 8 * below(64 * KiB);
            lanes_.push_back({any_pe(), target, area, 0, cut, {}});
            lanes_.push_back({any_pe(), target, area, cut, area_size - cut, {}});
        }
    }
}

void Program::step(Lane& lane) {
    const std::size_t context = below(4) == 0 ? 1 : 0;
    if (below(64) == 0) {
        return add_under_lock(lane);
    }
    switch (below(8)) {
    case 0:
    case 1:
    case 2:
        return put(lane, context);
    case 3:
        return get(lane, context);
    case 4:
        return strided(lane, context);
    case 5:
        return atomic<std::uint32_t>(lane, context);
    case 6:
        return atomic<Word>(lane, context);
    default:
        return tally(lane, context);
    }
}

// Orders an access after those it conflicts with: by a fence if both write on one context, else by quiet.
void Program::order(Lane& lane, Pending access) {
    for (std::size_t context = 0; context < 2; ++context) {
        bool needs_fence = false;
        bool needs_quiet = false;
        for (const Pending& earlier : lane.pending) {
            if (earlier.context == context && earlier.begin < access.end && access.begin < earlier.end &&
                (earlier.writes || access.writes)) {
                const bool fence_will_do = earlier.writes && access.writes && context == access.context;
                needs_fence = needs_fence || (fence_will_do && !earlier.fenced);
                needs_quiet = needs_quiet || !fence_will_do;
            }
        }
        if (needs_quiet) {
            quiet(lane, context);
        } else if (needs_fence) {
            fence(lane, context);
        }
    }
    lane.pending.push_back(access);
}

void Program::fence(Lane& lane, std::size_t context) {
    for (Pending& earlier : lane.pending) {
        earlier.fenced = earlier.fenced || earlier.context == context;
    }
    if (lane.owner == me_) {
        shmem_ctx_fence(handle(context));
    }
}

void Program::quiet(Lane& lane, std::size_t context) {
    std::erase_if(lane.pending, [&](const Pending& earlier) { return earlier.context == context; });
    const bool one_pe = below(2) == 0;
    if (lane.owner == me_ && one_pe) {
        shmem_ctx_pe_quiet(handle(context), &lane.target, 1);
    } else if (lane.owner == me_) {
        shmem_ctx_quiet(handle(context));
    }
}

std::byte* Program::expect_reading(const std::byte* expected, std::size_t size) {
    return readings_.emplace_back(Reading{Bytes(size), Bytes(expected, expected + size)}).actual.data();
}

void Program::put(Lane& lane, std::size_t context) {
    const std::size_t size = any_size(lane.size);
    const std::size_t offset = any_offset(lane, size, 1);
    const std::byte* const data = noise_.data() + below(area_size - size + 1);
    const std::size_t form = below(4);
    order(lane, {offset, offset + size, context, true, false});
    std::memcpy(modelled(lane.target, lane.area) + offset, data, size);
    expected_signals_ += form >= 2 && lane.target == me_ ? 1 : 0;
    if (lane.owner != me_) {
        return;
    }
    std::byte* const dest = memory(lane.area) + offset;
    shmem_ctx_t ctx = handle(context);
    std::memcpy(reused_.data(), data, size);
    if (form == 0) {
        shmem_ctx_putmem(ctx, dest, reused_.data(), size, lane.target);
    } else if (form == 1) {
        shmem_ctx_putmem_nbi(ctx, dest, data, size, lane.target);
    } else if (form == 2) {
        shmem_ctx_putmem_signal(ctx, dest, reused_.data(), size, signal_, 1, SHMEM_SIGNAL_ADD, lane.target);
    } else {
        shmem_ctx_putmem_signal_nbi(ctx, dest, data, size, signal_, 1, SHMEM_SIGNAL_ADD, lane.target);
    }
    std::memset(reused_.data(), 0, size);
}

void Program::get(Lane& lane, std::size_t context) {
    const std::size_t size = any_size(lane.size);
    const std::size_t offset = any_offset(lane, size, 1);
    const bool blocks = below(2) == 0;
    order(lane, {offset, offset + size, context, false, false});
    if (blocks) {
        lane.pending.pop_back();
    }
    if (lane.owner == me_) {
        std::byte* const dest = expect_reading(modelled(lane.target, lane.area) + offset, size);
        (blocks ? shmem_ctx_getmem : shmem_ctx_getmem_nbi)(handle(context), dest, memory(lane.area) + offset,
                                                           size, lane.target);
        require(!blocks || readings_.back().actual == readings_.back().expected, "a blocking get");
    }
}

void Program::strided(Lane& lane, std::size_t context) {
    constexpr std::size_t width = sizeof(std::uint32_t);
    const std::size_t block = 1 + any_size(lane.size / 4) / width;
    const std::size_t far_stride = block + below(4);
    const std::size_t near_stride = block + below(4);
    // On the rma route each block is an operation of its own.
    const std::size_t most = layout().data_by_rma() ? 40 : 5000;
    const std::size_t blocks = 1 + below(std::min(most, lane.size / width / (block + 3)));
    const std::size_t extent = ((blocks - 1) * far_stride + block) * width;
    const std::size_t offset = any_offset(lane, extent, width);
    const bool writes = below(2) == 0;
    order(lane, {offset, offset + extent, context, writes, false});

    std::byte* const far = modelled(lane.target, lane.area) + offset;
    std::byte* const remote = memory(lane.area) + offset;
    const auto far_step = static_cast<std::ptrdiff_t>(far_stride);
    const auto near_step = static_cast<std::ptrdiff_t>(near_stride);
    if (writes) {
        for (std::size_t i = 0; i < blocks; ++i) {
            std::memcpy(far + i * far_stride * width, &noise_[i * near_stride * width], block * width);
        }
        if (lane.owner == me_) {
            shmem_ctx_ibput32(handle(context), remote, noise_.data(), far_step, near_step, block, blocks,
                              lane.target);
        }
    } else if (lane.owner == me_) {
        Bytes expected(blocks * near_stride * width);
        for (std::size_t i = 0; i < blocks; ++i) {
            std::memcpy(&expected[i * near_stride * width], far + i * far_stride * width, block * width);
        }
        Bytes actual(expected.size());
        shmem_ctx_ibget32(handle(context), actual.data(), remote, near_step, far_step, block, blocks,
                          lane.target);
        require(actual == expected, "a strided get");
    }
}

template <class T>
void Program::atomic(Lane& lane, std::size_t context) {
    enum Kind { add, bit_xor, set, fetch_or, fetch_add_nbi, swap_nbi, compare_swap, kinds };
    const std::size_t offset = any_offset(lane, sizeof(T), sizeof(T));
    const auto kind = static_cast<Kind>(below(kinds));
    const auto value = static_cast<T>(random_());
    order(lane, {offset, offset + sizeof(T), context, true, false});

    std::byte* const far = modelled(lane.target, lane.area) + offset;
    const T old = load<T>(far);
    const T condition = old + static_cast<T>(below(2));
    if (lane.owner == me_) {
        T* const dest = reinterpret_cast<T*>(memory(lane.area) + offset);
        shmem_ctx_t ctx = handle(context);
        const auto reading = [&] { return reinterpret_cast<T*>(expect_reading(far, sizeof(T))); };
        if (kind == add) {
            shmem_atomic_add(ctx, dest, value, lane.target);
        } else if (kind == bit_xor) {
            shmem_atomic_xor(ctx, dest, value, lane.target);
        } else if (kind == set) {
            shmem_atomic_set(ctx, dest, value, lane.target);
        } else if (kind == fetch_or) {
            require(shmem_atomic_fetch_or(ctx, dest, value, lane.target) == old, "a fetch_or");
        } else if (kind == fetch_add_nbi) {
            shmem_atomic_fetch_add_nbi(ctx, reading(), dest, value, lane.target);
        } else if (kind == swap_nbi) {
            shmem_atomic_swap_nbi(ctx, reading(), dest, value, lane.target);
        } else {
            require(shmem_atomic_compare_swap(ctx, dest, condition, value, lane.target) == old,
                    "a compare_swap");
        }
    }
    const std::array<T, kinds> results{
        old + value, old ^ value, value, old | value, old + value, value, condition == old ? value : old};
    store(far, results[kind]);
}

// The one place where PEs do race: sums, whose order does not matter.
void Program::tally(const Lane& lane, std::size_t context) {
    const Word amount = random_();
    expected_tally_ += lane.target == me_ ? amount : 0;
    if (lane.owner == me_) {
        shmem_ctx_uint64_atomic_add(handle(context), tally_, amount, lane.target);
        shmem_ctx_uint64_atomic_add(handle(context), tally_of_all_threads_, amount, lane.target);
    }
}

// The get and the put would lose updates if two PEs held the lock at once, or if it did not complete the put.
void Program::add_under_lock(const Lane& lane) {
    const Word amount = random_();
    const bool tries_first = below(2) == 0;
    expected_locked_sum_ += lane.target == me_ ? amount : 0;
    if (lane.owner == me_) {
        if (!tries_first || shmem_test_lock(lock_) != 0) {
            shmem_set_lock(lock_);
        }
        shmem_uint64_p(locked_sum_, shmem_uint64_g(locked_sum_, lane.target) + amount, lane.target);
        shmem_clear_lock(lock_);
    }
}

} // namespace isoshmem::test
