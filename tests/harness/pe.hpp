// For test code that runs as a PE.
#pragma once

#include "harness/layout.hpp"
#include "harness/leak_check.h"

#include <shmemx.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

namespace isoshmem::test {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

/// Reports a failure and ends the job.
[[noreturn]] void fail(std::string_view what, std::source_location where = std::source_location::current());

/// An assertion for threads, hot loops and programs that do without Catch2.
inline void expect(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
    if (!holds) {
        fail(what, where);
    }
}

/// The layout that this job was asked to have.
const Layout& layout();

/// Whether it was asked to start with shmem_init, and not under SHMEM_THREAD_MULTIPLE.
bool uses_default_thread_level();

/// The neighbours in a ring of all PEs. With several nodes, some neighbours are on different ones.
int next_pe();
int previous_pe();

/// The last PE: on another node than PE 0 whenever there is one.
int last_pe();

/// A repeat count for round trips: `count` on one node, and fewer where each crosses the network.
long scaled(long count);

/// A well-mixed function of its arguments, for data that differs by PE, position and round.
std::uint64_t scramble(std::uint64_t a, std::uint64_t b = 0, std::uint64_t c = 0);

/// Writes, or looks for, the bytes that `key` stands for.
void fill(std::span<std::byte> bytes, std::uint64_t key);
bool holds(std::span<const std::byte> bytes, std::uint64_t key);

enum class Segment { heap, statics, window };
inline constexpr std::array cross_mapped_segments{Segment::heap, Segment::statics};
inline constexpr std::array segments{Segment::heap, Segment::statics, Segment::window};

/// Fails unless the job has the layout that it was asked to have, with the routes that it implies.
/// Collective.
void expect_layout(std::span<const Segment> kinds = segments);

/// A window that is destroyed with its scope. Collective on the team.
class Window {
public:
    Window(void* base, std::size_t size, shmem_team_t team = SHMEM_TEAM_WORLD);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    long* address() const { return static_cast<long*>(shmemx_window_address(handle_)); }

private:
    shmemx_window_t handle_ = SHMEMX_WINDOW_INVALID;
};

/// Zeroed symmetric memory. Construction and destruction are collective, and each is a barrier.
class SymmetricBytes {
public:
    SymmetricBytes(std::size_t size, Segment segment);
    SymmetricBytes(const SymmetricBytes&) = delete;
    SymmetricBytes& operator=(const SymmetricBytes&) = delete;
    ~SymmetricBytes();

    std::span<std::byte> bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
    Segment segment_;
    std::vector<std::byte> behind_window_;
    std::optional<Window> window_;
};

/// A symmetric array that stands in for a pointer to its first element.
template <class T>
class Symmetric : public SymmetricBytes {
public:
    explicit Symmetric(std::size_t count = 1, Segment segment = Segment::heap)
        : SymmetricBytes(count * sizeof(T), segment) {}

    T* data() const { return reinterpret_cast<T*>(bytes().data()); }
    operator T*() const { return data(); }
};

/// A context that is destroyed with its scope.
class Context {
public:
    explicit Context(long options = 0, shmem_team_t team = SHMEM_TEAM_WORLD);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    operator shmem_ctx_t() const { return handle_; }

private:
    shmem_ctx_t handle_ = SHMEM_CTX_INVALID;
};

/// A strided team that is destroyed with its scope. Collective on the parent.
class Team {
public:
    Team(int start, int stride, int size, shmem_team_t parent = SHMEM_TEAM_WORLD);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    operator shmem_team_t() const { return handle_; }
    bool has_me() const { return handle_ != SHMEM_TEAM_INVALID; }

private:
    shmem_team_t handle_ = SHMEM_TEAM_INVALID;
};

/// The world numbers of a team's PEs, in the team's order.
std::vector<int> members_of(shmem_team_t team);

} // namespace isoshmem::test
