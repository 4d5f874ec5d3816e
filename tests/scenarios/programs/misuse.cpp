// Programs that misuse the library. tests/scenarios/errors.cpp says what each must be told.
#include "scenarios/programs/scenario.hpp"

#include <cstdio>
#include <memory>

using namespace isoshmem::test;

namespace {

long global[8];
std::uint64_t global_signal;
long sync_array[SHMEM_SYNC_SIZE];
constexpr std::size_t overflowing = SIZE_MAX / 4;

// Prints an address, so that the test can look for it in the error message.
template <class T>
T* offending(T* address) {
    std::printf("%p\n", static_cast<const void*>(address));
    std::fflush(stdout);
    return address;
}

long* misaligned(long* address) {
    return reinterpret_cast<long*>(reinterpret_cast<char*>(address) + 2);
}

shmem_ctx_t destroyed_context() {
    return Context();
}

shmemx_window_t destroyed_window(std::span<long> words) {
    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    shmemx_window_create(SHMEM_TEAM_WORLD, words.data(), words.size_bytes(), &window);
    shmemx_window_destroy(window);
    return window;
}

void* borrowed_packet() {
    void* packet = nullptr;
    shmemx_packet_borrow(&packet);
    return packet;
}

shmem_team_t destroyed_team() {
    return Team(0, 1, shmem_n_pes());
}

} // namespace

// PE 1 does something wrong while the others wait for it in finalize.
#define MISUSE(name, ...)                                                                                    \
    SCENARIO(name) {                                                                                         \
        const Job job;                                                                                       \
        [[maybe_unused]] long local[8] = {};                                                                 \
        [[maybe_unused]] auto* const block = static_cast<long*>(shmem_calloc(8, sizeof(long)));              \
        [[maybe_unused]] shmem_team_t dead_team = destroyed_team();                                          \
        [[maybe_unused]] const Team successor(0, 1, shmem_n_pes());                                          \
        if (shmem_my_pe() == 1) {                                                                            \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    }

MISUSE(put_to_stack, shmem_long_p(offending(local), 1, 0))
MISUSE(put_to_null, shmem_long_put(nullptr, local, 1, 0))
MISUSE(get_from_malloc, shmem_long_g(offending(std::make_unique<long>().get()), 0))
MISUSE(atomic_on_stack, shmem_long_atomic_add(offending(local), 1, 0))
MISUSE(signal_on_stack, std::uint64_t signal = 0;
       shmem_putmem_signal(block, local, 8, offending(&signal), 1, SHMEM_SIGNAL_SET, 0))
MISUSE(wait_on_stack, shmem_long_wait_until(offending(local), SHMEM_CMP_EQ, 1))
MISUSE(lock_on_stack, shmem_set_lock(offending(local)))
MISUSE(put_off_the_heap, shmem_putmem(offending(block), local, std::size_t{1} << 46, 0))
MISUSE(get_off_static_data, shmem_getmem(local, offending(global), GiB, 0))
MISUSE(stride_off_static_data, shmem_long_iput(offending(global), local, std::ptrdiff_t{1} << 30, 1, 2, 0))

// The same with a window, of which PE 0 has 4 longs and PE 1 all 8.
#define WINDOW_MISUSE(name, ...)                                                                             \
    SCENARIO(name) {                                                                                         \
        const Job job;                                                                                       \
        std::vector<long> words(8);                                                                          \
        std::vector<long> gone(8);                                                                           \
        std::vector<long> only_ours(8);                                                                      \
        const Window window(words.data(), shmem_my_pe() == 0 ? 32 : 64);                                     \
        const Team only_pe_1(1, 1, 1);                                                                       \
        [[maybe_unused]] shmemx_window_t dead = destroyed_window(gone);                                      \
        if (shmem_my_pe() == 1) {                                                                            \
            const Window of_one(only_ours.data(), 64, only_pe_1);                                            \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    }

WINDOW_MISUSE(window_put_off_the_end, shmem_long_put(offending(&words[2]), global, 3, 0))
WINDOW_MISUSE(window_atomic_off_the_end, shmem_long_atomic_inc(offending(&words[4]), 0))
WINDOW_MISUSE(window_stride_off_the_end, shmem_long_iget(global, offending(words.data()), 1, 4, 2, 0))
WINDOW_MISUSE(window_wait_off_the_end, shmem_long_wait_until(offending(words.data() + 8), SHMEM_CMP_EQ, 1))
WINDOW_MISUSE(window_misaligned, shmem_long_atomic_inc(offending(misaligned(words.data())), 0))
WINDOW_MISUSE(window_outside_team, shmem_long_p(offending(only_ours.data()), 1, 0))
WINDOW_MISUSE(window_destroyed, shmem_long_p(offending(gone.data()), 1, 0))
WINDOW_MISUSE(window_destroyed_twice, shmemx_window_destroy(dead))
WINDOW_MISUSE(window_address_off_the_end, shmem_long_p(offending(window.address() + 4), 1, 0))
WINDOW_MISUSE(window_address_destroyed, long* const stale = Window(gone.data(), 64, only_pe_1).address();
              shmem_long_p(offending(stale), 1, 1))
WINDOW_MISUSE(window_address_in_collective,
              shmem_long_sum_reduce(only_pe_1, offending(window.address()), global, 1))

SCENARIO(window_from_null) {
    const Job job;
    std::vector<long> words(shmem_my_pe() == 0 ? 1 : 0);
    const Window window(words.data(), words.size() * sizeof(long));
    if (shmem_my_pe() == 1) {
        shmem_long_p(words.data(), 1, 0);
    }
}

// Two windows lie side by side. PE 1 has `length` longs of the first, and PE 0 has 8. The message must name
// both.
#define AMBIGUITY(name, length, second_length, ...)                                                          \
    SCENARIO(name) {                                                                                         \
        const Job job;                                                                                       \
        std::vector<long> words(16);                                                                         \
        long* const first = words.data();                                                                    \
        long* const second = first + (shmem_my_pe() == 1 ? (length) : 8);                                    \
        const Window first_window(first, static_cast<std::size_t>(second - first) * sizeof(long));           \
        const Window second_window(second, (shmem_my_pe() == 1 ? (second_length) : 4) * sizeof(long));       \
        if (shmem_my_pe() == 1) {                                                                            \
            offending(first);                                                                                \
            offending(second);                                                                               \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    }

AMBIGUITY(ambiguous_put, 4, 4, shmem_long_p(first + 5, 1, 0))
AMBIGUITY(ambiguous_get, 4, 4, shmem_long_get_nbi(global, first + 4, 2, 0))
AMBIGUITY(ambiguous_atomic, 4, 4, shmem_long_atomic_inc(first + 7, 0))
AMBIGUITY(ambiguous_signal, 4, 4,
          shmem_long_put_signal(global, global, 1, reinterpret_cast<std::uint64_t*>(second), 1,
                                SHMEM_SIGNAL_SET, 0))
AMBIGUITY(ambiguous_stride, 4, 4, shmem_long_iput(second, global, -2, 1, 2, 0))
AMBIGUITY(ambiguous_index, 4, 4, const int pe = 0; const std::size_t index = 1;
          shmemx_long_put_indexed(second, global, &pe, &index, 1))
AMBIGUITY(ambiguous_offset, 4, 4, shmemx_offset_of(first + 5))
AMBIGUITY(ambiguous_after_empty_part, 0, 4, shmem_long_p(first + 1, 1, 0))
AMBIGUITY(ambiguous_past_both_parts, 4, 1, shmem_long_p(first + 6, 1, 0))

MISUSE(packet_sent_twice, void* const packet = offending(borrowed_packet());
       shmemx_packet_put(SHMEM_CTX_DEFAULT, block, packet, 8, 0); shmemx_packet_return(packet))
MISUSE(packet_foreign, shmemx_packet_put(SHMEM_CTX_DEFAULT, block, offending(local), 8, 0))
MISUSE(packet_overfull, shmemx_packet_put(SHMEM_CTX_DEFAULT, block, borrowed_packet(), 99999, 0))
MISUSE(deregister_unknown, shmemx_deregister(offending(local)))
MISUSE(offset_names_nothing, shmemx_address_of(12345))

MISUSE(pe_too_large, shmem_long_p(block, 1, 77))
MISUSE(pe_beyond_inline_table, shmem_long_p(block, 1, ISOSHMEM_INLINE_PEERS))
MISUSE(pe_negative, shmem_long_atomic_fetch_add(global, 1, -1))
MISUSE(pe_quiet_out_of_range, const int pe = 77; shmem_pe_quiet(&pe, 1))
MISUSE(pe_outside_team, shmem_ctx_long_p(Context(0, successor), block, 1, 77))

MISUSE(put_count_overflows, shmem_long_put(block, local, overflowing, 0))
MISUSE(stride_overflows, shmem_long_iget(local, block, 1, PTRDIFF_MAX, 3, 0))
MISUSE(reduce_count_overflows, shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, global, overflowing))

// The inline form does not look at alignment, and the twin is never inlined.
MISUSE(misaligned_atomic, pshmem_long_atomic_add(offending(misaligned(block)), 1, 0))
MISUSE(bad_comparison, shmem_long_wait_until(global, 99, 0))
MISUSE(bad_signal_operator, shmem_putmem_signal(block, local, 8, &global_signal, 1, 99, 0))
MISUSE(clear_free_lock, shmem_clear_lock(offending(global)))

MISUSE(invalid_context, shmem_ctx_long_p(SHMEM_CTX_INVALID, block, 1, 0))
MISUSE(use_destroyed_context, shmem_ctx_t dead = destroyed_context(); const Context reusing_its_place;
       shmem_ctx_long_p(dead, block, 1, 0))
MISUSE(destroy_context_twice, shmem_ctx_destroy(destroyed_context()))
MISUSE(invalid_team, shmem_long_broadcast(SHMEM_TEAM_INVALID, block, global, 1, 0))
MISUSE(use_destroyed_team, shmem_team_sync(dead_team))
MISUSE(destroy_world, shmem_team_destroy(SHMEM_TEAM_WORLD))
MISUSE(root_outside_team, shmem_long_broadcast(SHMEM_TEAM_WORLD, block, global, 1, 77))
MISUSE(collective_to_null, shmem_long_fcollect(SHMEM_TEAM_WORLD, nullptr, global, 1))
MISUSE(collective_off_static_data, shmem_broadcastmem(SHMEM_TEAM_WORLD, offending(global), block, GiB, 0))
MISUSE(active_set_too_large, shmem_barrier(0, 0, 77, sync_array))
MISUSE(root_outside_active_set, shmem_broadcast64(block, global, 1, 77, 1, 0, 1, sync_array))

MISUSE(request_null, shmemx_sync_all_nb(nullptr))
MISUSE(request_ended_twice, shmemx_req_h request = SHMEMX_REQ_INVALID; shmemx_quiet_nb(&request);
       shmemx_req_h copy = request; shmemx_req_wait(&request); shmemx_req_test(&copy))
MISUSE(request_left_over, shmemx_req_h request = SHMEMX_REQ_INVALID; shmemx_quiet_nb(&request))
MISUSE(too_many_requests, for (shmemx_req_h request = SHMEMX_REQ_INVALID;;) { shmemx_quiet_nb(&request); })
MISUSE(alltoallv_negative_count, std::array<std::size_t, 2> counts{1, SIZE_MAX};
       std::array<std::size_t, 2> offsets{};
       shmemx_long_alltoallv(SHMEM_TEAM_WORLD, block, 8, offsets.data(), offsets.data(), local, counts.data(),
                             offsets.data()))
MISUSE(reduce_scatter_negative_count, const std::array<std::size_t, 2> counts{1, SIZE_MAX};
       shmemx_long_sum_reduce_scatter(SHMEM_TEAM_WORLD, block, local, counts.data()))
MISUSE(indexed_pe_too_large, const std::array pes{0, 77}; const std::array<std::size_t, 2> indices{};
       shmemx_long_put_indexed(block, local, pes.data(), indices.data(), 2))
MISUSE(indexed_off_static_data, const std::array pes{0, 0}; const std::array<std::size_t, 2> indices{0, GiB};
       shmemx_long_get_indexed(local, global, pes.data(), indices.data(), 2))

SCENARIO(alltoallv_overfull) {
    const Job job;
    const std::array<std::size_t, 2> counts{1, 4};
    const std::array<std::size_t, 2> offsets{};
    std::array<std::size_t, 4> received{};
    std::array<long, 7> dest{};
    shmemx_long_alltoallv(SHMEM_TEAM_WORLD, dest.data(), dest.size(), received.data(), &received[2], global,
                          counts.data(), offsets.data());
}

MISUSE(free_global, shmem_free(offending(global)))
MISUSE(free_inside_block, shmem_free(offending(block + 1)))
MISUSE(realloc_stack, shmem_realloc(offending(local), 8))

SCENARIO(all_call_a_set_of_some) {
    const Job job;
    global[1] = 1;
    shmem_long_sum_to_all(global, global + 1, 1, 0, 1, 2, global + 2, sync_array);
    expect(global[0] == (shmem_my_pe() % 2 == 0 ? 2 : 0), "only the members have the sum");
}

SCENARIO(one_calls_a_set_of_others) {
    const Job job;
    if (shmem_my_pe() == 3) {
        shmem_long_sum_to_all(global, global + 1, 1, 0, 1, 2, global + 2, sync_array);
    }
}

SCENARIO(free_twice) {
    const Job job;
    void* const block = shmem_malloc(8);
    shmem_free(block);
    if (shmem_my_pe() == 1) {
        shmem_free(offending(block));
    }
}

SCENARIO(sizes_differ) {
    const Job job;
    shmem_malloc(shmem_my_pe() == 1 ? 2000 : 1000);
}

SCENARIO(all_pes_err) {
    const Job job;
    shmem_long_broadcast(SHMEM_TEAM_WORLD, global, global + 1, 1, 77);
}

SCENARIO(put_before_init) {
    shmem_long_p(global, 1, 0);
}

SCENARIO(put_after_finalize) {
    start();
    const int me = shmem_my_pe();
    shmem_finalize();
    if (me == 1) {
        shmem_long_p(global, 1, 0);
    }
}
