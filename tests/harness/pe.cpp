#include "harness/pe.hpp"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <string>

namespace isoshmem::test {
namespace {

// Symmetric static data is handed out like a stack, which scopes guarantee.
constexpr std::size_t static_alignment = 64;
alignas(static_alignment) std::byte static_pool[32 * MiB];
std::size_t static_pool_used = 0;

std::size_t padded(std::size_t size) {
    return (size / static_alignment + 1) * static_alignment;
}

// A PE that is unwinding from a failed assertion must not wait for peers that are carrying on.
bool failing() {
    return std::uncaught_exceptions() > 0;
}

bool is_local(int pe) {
    return layout().node_of(pe) == layout().node_of(shmem_my_pe());
}

bool is_mapped(Segment segment, int pe) {
    return segment == Segment::window ? pe == shmem_my_pe() : is_local(pe);
}

shmemx_route_t expected_data_route(Segment segment, int pe) {
    if (is_mapped(segment, pe)) {
        return SHMEMX_ROUTE_DIRECT;
    }
    if (is_local(pe)) {
        return std::getenv("SHMEM_CROSS_MEMORY") != nullptr ? SHMEMX_ROUTE_AM : SHMEMX_ROUTE_CMA;
    }
    return layout().data_by_rma() ? SHMEMX_ROUTE_RMA : SHMEMX_ROUTE_AM;
}

shmemx_route_t expected_atomic_route(Segment segment, int pe) {
    if (layout().network == Network::rma) {
        return SHMEMX_ROUTE_RMA;
    }
    return is_mapped(segment, pe) ? SHMEMX_ROUTE_DIRECT : SHMEMX_ROUTE_AM;
}

void expect_route(const char* kind, Segment segment, int pe, shmemx_route_t actual, shmemx_route_t expected) {
    constexpr std::array names{"none", "direct", "rma", "am", "cma"};
    constexpr std::array places{"the heap", "the static data", "a window"};
    if (actual != expected) {
        fail(std::string(kind) + " route to " + places.at(static_cast<std::size_t>(segment)) + " of PE " +
             std::to_string(pe) + " is " + names.at(actual) + ", not " + names.at(expected));
    }
}

// Calls visit(offset, pattern, length) for each word of the bytes that `key` stands for.
void for_each_word(std::size_t size, std::uint64_t key, auto visit) {
    std::uint64_t word = scramble(key);
    std::size_t offset = 0;
    for (; offset + sizeof word <= size; offset += sizeof word) {
        visit(offset, &word, sizeof word);
        word += 0x9e3779b97f4a7c15;
    }
    if (offset < size) {
        visit(offset, &word, size - offset);
    }
}

} // namespace

void fail(std::string_view what, std::source_location where) {
    int initialized = 0;
    shmem_query_initialized(&initialized);
    std::fprintf(stderr, "%s:%u: FAILED on PE %d: %.*s\n", where.file_name(), where.line(),
                 initialized != 0 ? shmem_my_pe() : -1, static_cast<int>(what.size()), what.data());
    if (initialized != 0) {
        shmem_global_exit(EXIT_FAILURE);
    }
    std::_Exit(EXIT_FAILURE);
}

const Layout& layout() {
    static const Layout asked = [] {
        const char* const name = std::getenv(layout_variable);
        return name == nullptr ? Layout{} : Layout::named(name);
    }();
    return asked;
}

bool uses_default_thread_level() {
    return std::getenv("TEST_DEFAULT_THREAD_LEVEL") != nullptr;
}

void expect_layout(std::span<const Segment> kinds) {
    expect(shmem_n_pes() == layout().pes, "the job has as many PEs as TEST_LAYOUT says");
    for (const Segment segment : kinds) {
        const Symmetric<long> word(1, segment);
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            expect_route("data", segment, pe, shmemx_data_route(word, pe), expected_data_route(segment, pe));
            expect_route("atomic", segment, pe, shmemx_atomic_route(word, pe),
                         expected_atomic_route(segment, pe));
        }
    }
}

int next_pe() {
    return (shmem_my_pe() + 1) % shmem_n_pes();
}

int previous_pe() {
    return (shmem_my_pe() + last_pe()) % shmem_n_pes();
}

int last_pe() {
    return shmem_n_pes() - 1;
}

long scaled(long count) {
    return layout().nodes == 1 ? count : std::max(count / 10, 1L);
}

std::uint64_t scramble(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
    std::uint64_t state = 0;
    for (const std::uint64_t part : {a, b, c}) {
        state = (state + part + 1) * 0x9e3779b97f4a7c15;
        state ^= state >> 29;
    }
    return state;
}

void fill(std::span<std::byte> bytes, std::uint64_t key) {
    for_each_word(bytes.size(), key, [&](std::size_t offset, const void* pattern, std::size_t length) {
        std::memcpy(bytes.data() + offset, pattern, length);
    });
}

bool holds(std::span<const std::byte> bytes, std::uint64_t key) {
    bool same = true;
    for_each_word(bytes.size(), key, [&](std::size_t offset, const void* pattern, std::size_t length) {
        same = same && std::memcmp(bytes.data() + offset, pattern, length) == 0;
    });
    return same;
}

Window::Window(void* base, std::size_t size, shmem_team_t team) {
    const int result = shmemx_window_create(team, base, size, &handle_);
    expect(result == 0, shmemx_error_string(result));
}

Window::~Window() {
    if (!failing()) {
        shmemx_window_destroy(handle_);
    }
}

SymmetricBytes::SymmetricBytes(std::size_t size, Segment segment) : segment_(segment) {
    if (segment == Segment::heap) {
        bytes_ = {static_cast<std::byte*>(shmem_calloc(1, padded(size))), size};
        expect(bytes_.data() != nullptr, "the heap has room");
        return;
    }
    if (segment == Segment::window) {
        // Its alignment and its size differ between neighbours.
        const std::size_t skew = alignof(std::max_align_t) * static_cast<std::size_t>(shmem_my_pe() % 3);
        // With room for the longest part, so that none of its addresses could mean a later window.
        behind_window_.resize(size + skew + 2 * alignof(std::max_align_t));
        bytes_ = {behind_window_.data() + skew, size};
        window_.emplace(bytes_.data(), size + skew);
        return;
    }
    expect(padded(size) <= sizeof static_pool - static_pool_used, "the pool of static data has room");
    bytes_ = {static_pool + static_pool_used, size};
    static_pool_used += padded(size);
    std::memset(bytes_.data(), 0, size);
    shmem_barrier_all();
}

SymmetricBytes::~SymmetricBytes() {
    if (failing()) {
        return;
    }
    if (segment_ == Segment::heap) {
        shmem_free(bytes_.data());
    } else if (segment_ == Segment::statics) {
        shmem_barrier_all();
        static_pool_used -= padded(bytes_.size());
    }
}

Context::Context(long options, shmem_team_t team) {
    const int status = team == SHMEM_TEAM_WORLD ? shmem_ctx_create(options, &handle_)
                                                : shmem_team_create_ctx(team, options, &handle_);
    expect(status == 0 && handle_ != SHMEM_CTX_INVALID, "a context can be created");
}

Context::~Context() {
    if (!failing()) {
        shmem_ctx_destroy(handle_);
    }
}

Team::Team(int start, int stride, int size, shmem_team_t parent) {
    expect(shmem_team_split_strided(parent, start, stride, size, nullptr, 0, &handle_) == 0,
           "a team can be created");
}

Team::~Team() {
    if (!failing()) {
        shmem_team_destroy(handle_);
    }
}

std::vector<int> members_of(shmem_team_t team) {
    std::vector<int> members(static_cast<std::size_t>(std::max(shmem_team_n_pes(team), 0)));
    int index = 0;
    for (int& member : members) {
        member = shmem_team_translate_pe(team, index++, SHMEM_TEAM_WORLD);
    }
    return members;
}

} // namespace isoshmem::test

// Virtual nodes hold consecutive PEs. For a round-robin layout the library is told other host names instead.
extern "C" int uname(utsname* name) noexcept {
    const auto result = static_cast<int>(syscall(SYS_uname, name));
    const isoshmem::test::Layout& layout = isoshmem::test::layout();
    if (const char* const rank = std::getenv("PMIX_RANK"); layout.round_robin && rank != nullptr) {
        std::snprintf(name->nodename, sizeof name->nodename, "node%d", layout.node_of(std::atoi(rank)));
    }
    return result;
}
