#include "api/define.hpp"
#include "sync/lock.hpp"
#include "sync/watch.hpp"

#include <shmem/deprecated.h>
#include <shmem/signals.h>
#include <shmem/sync.h>

namespace isoshmem::api {
namespace {

Comparison comparison_of(int cmp) {
    switch (cmp) {
    case SHMEM_CMP_EQ:
        return {false, true, false};
    case SHMEM_CMP_NE:
        return {true, false, true};
    case SHMEM_CMP_GT:
        return {false, false, true};
    case SHMEM_CMP_GE:
        return {false, true, true};
    case SHMEM_CMP_LT:
        return {true, false, false};
    case SHMEM_CMP_LE:
        return {true, true, false};
    default:
        fail("cmp {} is not a comparison. Use one of the SHMEM_CMP_ constants.", cmp);
    }
}

/// Tells diagnostics, if there are any, what `wait()` is about, and returns what that does.
[[gnu::always_inline]] inline auto expecting(const char* name, const void* address, std::size_t size,
                                             const auto& describe, const auto& wait) {
    std::optional<Expectation> expectation;
    if_diagnosed([&](Diagnostics& diagnostics) {
        diagnostics.before_wait(expectation.emplace(name, address, size, describe));
    });
    return wait();
}

// A test never blocks, so only its bounds matter.
void check_bounds(const char* name, const void* address, std::size_t size) {
    expecting(name, address, size, nullptr, [] {});
}

// What a wait or a test has read orders this PE after those that wrote it.
template <class T>
[[gnu::always_inline]] inline void note_read(const T* variable) {
    if_detecting_races([&](races::Detector& races) { races.after_reading(variable, sizeof(T)); });
}

template <class T>
[[gnu::always_inline]] inline void note_read(const T* variables, const std::size_t* indices,
                                             std::size_t count) {
    if_detecting_races([&](races::Detector& races) {
        for (std::size_t i = 0; i < count; ++i) {
            races.after_reading(variables + indices[i], sizeof(T));
        }
    });
}

template <class T>
[[gnu::always_inline]] inline void note_all_read(const WatchedArray<T>& array) {
    if_detecting_races([&](races::Detector& races) {
        for (std::size_t i = 0; i < array.count; ++i) {
            if (array.excluded == nullptr || array.excluded[i] == 0) {
                races.after_reading(array.variables + i, sizeof(T));
            }
        }
    });
}

[[gnu::always_inline]] inline void note_poll() {
    if_diagnosed([](Diagnostics& diagnostics) { diagnostics.note_poll(); });
}

template <class T>
void wait_for_array(const WatchedArray<T>& array, const auto& condition) {
    const auto describe = [&](const std::string& first) {
        return fmt::format("waiting on {} variables from {}", array.count, first);
    };
    expecting("ivars", array.variables, 0, describe,
              [&] { runtime().progress().wait_until(condition, Awaited::some_pe); });
}

bool test_for(const auto& condition) {
    const bool met = condition();
    if (!met) {
        runtime().progress().after_failed_test();
    }
    return met;
}

/// Returns the value that satisfied the comparison.
template <class T>
[[gnu::noinline]] T wait_for_value(const char* name, const T* variable, int cmp, T wanted) {
    variable = runtime().segments().own_word(name, variable);
    const Comparison comparison = comparison_of(cmp);
    T value{};
    const auto describe = [&](const std::string& subject) {
        constexpr std::array symbols{"==", "!=", ">", ">=", "<", "<="};
        return fmt::format("waiting for {} {} {} (it is {})", subject,
                           symbols.at(std::size_t(cmp - SHMEM_CMP_EQ)), wanted, value);
    };
    const auto holds = [&] { return comparison.holds(value = observe(variable), wanted) != 0; };
    expecting(name, variable, sizeof(T), describe,
              [&] { runtime().progress().wait_until(holds, Awaited::some_pe); });
    note_read(variable);
    return value;
}

template <class T>
void shmem_wait_until(T* ivar, int cmp, T cmp_value) {
    wait_for_value("ivar", ivar, cmp, cmp_value);
}

template <class T>
void shmem_wait(T* ivar, T cmp_value) {
    wait_for_value("ivar", ivar, SHMEM_CMP_NE, cmp_value);
}

// A loop may go on while a test holds, so this is a poll whatever the value.
template <class T>
[[gnu::noinline]] T read_with_diagnostics(const char* name, const T* variable) {
    check_bounds(name, variable, sizeof(T));
    note_poll();
    const T value = observe(variable);
    note_read(variable);
    return value;
}

template <class T>
[[gnu::always_inline]] inline T read_variable(const char* name, const T* variable) {
    return Diagnostics::instance() == nullptr ? observe(variable) : read_with_diagnostics(name, variable);
}

template <class T>
[[gnu::noinline]] int shmem_test(T* ivar, int cmp, T cmp_value) {
    const T value = read_variable("ivar", runtime().segments().own_word("ivar", ivar));
    return test_for([&] { return comparison_of(cmp).holds(value, cmp_value) != 0; }) ? 1 : 0;
}

std::uint64_t fetch_signal(const std::uint64_t* address) {
    return read_variable("sig_addr", runtime().segments().own_word("sig_addr", address));
}

/// `wanted` is one value, or the array of a _vector routine.
template <class T, class Wanted>
WatchedArray<T> watch(const T* ivars, std::size_t count, const int* status, int cmp, const Wanted& wanted) {
    const Segments& segments = runtime().segments();
    if (count != 0) {
        segments.locate("ivars", ivars, byte_count(count, sizeof(T)), Access::write);
        ivars = segments.own_word("ivars", ivars);
        if (Diagnostics::instance() != nullptr) [[unlikely]] {
            check_bounds("ivars", ivars, count * sizeof(T));
            note_poll();
        }
        on_host("status", status);
    }
    if constexpr (std::is_pointer_v<Wanted>) {
        return {
            ivars, count, status, comparison_of(cmp), count != 0 ? required("cmp_values", wanted) : wanted,
            true};
    } else {
        return {ivars, count, status, comparison_of(cmp), &wanted, false};
    }
}

// `rest` is status, cmp and what to compare with.

template <class T>
[[gnu::noinline]] void shmem_wait_until_all(T* ivars, std::size_t nelems, auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    std::size_t next = 0;
    wait_for_array(array, [&] { return (next = array.first_unsatisfied(next)) == no_index; });
    note_all_read(array);
}

template <class T>
[[gnu::noinline]] int shmem_test_all(T* ivars, std::size_t nelems, auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    if (!test_for([&] { return array.first_unsatisfied(0) == no_index; })) {
        return 0;
    }
    note_all_read(array);
    return 1;
}

template <class T>
[[gnu::noinline]] std::size_t shmem_wait_until_any(T* ivars, std::size_t nelems, auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    std::size_t index = no_index;
    wait_for_array(array, [&] { return (index = array.any()) != no_index || array.is_empty(); });
    note_read(array.variables, &index, index != no_index ? 1 : 0);
    return index;
}

template <class T>
[[gnu::noinline]] std::size_t shmem_test_any(T* ivars, std::size_t nelems, auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    std::size_t index = no_index;
    if (test_for([&] { return (index = array.any()) != no_index; })) {
        note_read(array.variables + index);
    }
    return index;
}

template <class T>
[[gnu::noinline]] std::size_t shmem_wait_until_some(T* ivars, std::size_t nelems, std::size_t* indices,
                                                    auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    std::size_t found = 0;
    wait_for_array(
        array, [&] { return array.is_empty() || (found = array.some(required("indices", indices))) != 0; });
    note_read(array.variables, indices, found);
    return found;
}

template <class T>
[[gnu::noinline]] std::size_t shmem_test_some(T* ivars, std::size_t nelems, std::size_t* indices,
                                              auto... rest) {
    const WatchedArray<T> array = watch(ivars, nelems, rest...);
    std::size_t found = 0;
    test_for([&] { return array.is_empty() || (found = array.some(required("indices", indices))) != 0; });
    note_read(array.variables, indices, found);
    return found;
}

// clang-format off
template <class T> void shmem_wait_until_all_vector(auto... arguments) { shmem_wait_until_all<T>(arguments...); }
template <class T> auto shmem_wait_until_any_vector(auto... arguments) { return shmem_wait_until_any<T>(arguments...); }
template <class T> auto shmem_wait_until_some_vector(auto... arguments) { return shmem_wait_until_some<T>(arguments...); }
template <class T> auto shmem_test_all_vector(auto... arguments) { return shmem_test_all<T>(arguments...); }
template <class T> auto shmem_test_any_vector(auto... arguments) { return shmem_test_any<T>(arguments...); }
template <class T> auto shmem_test_some_vector(auto... arguments) { return shmem_test_some<T>(arguments...); }
// clang-format on

Lock lock_at(long* address) {
    check_bounds("lock", address, sizeof *address);
    return {runtime().default_context(), address};
}

void note_locked(const Lock& lock) {
    if_diagnosed([&](Diagnostics& diagnostics) { diagnostics.after_locking(lock.location()); });
}

void set_lock(long* address) {
    Lock lock = lock_at(address);
    expecting(
        "lock", address, 0, [](const std::string& name) { return "waiting for the lock " + name; },
        [&] { lock.acquire(); });
    note_locked(lock);
}

int test_lock(long* address) {
    Lock lock = lock_at(address);
    if (!lock.try_acquire()) {
        note_poll();
        return 1;
    }
    note_locked(lock);
    return 0;
}

void clear_lock(long* address) {
    Lock lock = lock_at(address);
    if_detecting_races([&](races::Detector& races) {
        runtime().default_context().quiet(); // the next holder must find it in the history
        races.before_unlocking(lock.location());
    });
    lock.release();
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem::api;

// clang-format off
ISOSHMEM_SYNC_TABLE(ISOSHMEM_DEFINE)
ISOSHMEM_OLD_SYNC_TABLE(ISOSHMEM_DEFINE)
ISOSHMEM_DEFINE(void, _wait_until, _wait_until, long, (long* ivar, int cmp, long cmp_value), (ivar, cmp, cmp_value))

ISOSHMEM_DEFINE_AS(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr), fetch_signal(sig_addr))
ISOSHMEM_DEFINE_AS(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value),
                   wait_for_value("sig_addr", sig_addr, cmp, cmp_value))

ISOSHMEM_DEFINE_AS(void, shmem_set_lock, (long* lock), set_lock(lock))
ISOSHMEM_DEFINE_AS(int, shmem_test_lock, (long* lock), test_lock(lock))
ISOSHMEM_DEFINE_AS(void, shmem_clear_lock, (long* lock), clear_lock(lock))
// clang-format on
