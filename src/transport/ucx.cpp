#include "transport/ucx.hpp"

#include <ucs/debug/log_def.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdlib>
#include <thread>

namespace isoshmem {
namespace {

constexpr std::string_view memory_remedy = "Raise the limits on address space and data (ulimit -v, -d).";

[[noreturn]] void abort_for_lack_of_memory() {
    abort_job(fmt::format("UCX has no memory for a transfer. {}", memory_remedy));
}

// Whether a line from this file of UCX's says that it has dropped a connection or a message for lack of
// memory. Its other parts return such errors to us, and some of those can be survived.
bool tells_of_loss(std::string_view file, std::string_view line) {
    const auto has_any = [](std::string_view text, std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(parts,
                                   [&](auto part) { return text.find(part) != std::string_view::npos; });
    };
    return has_any(file, {"wireup", "rndv", "_sw.c", "ucp_am.c", "ucp_ep.c", "ucp_request", "tcp_ep.c"}) &&
           has_any(line, {" to allocate", "not allocate", "unable to get a buffer"});
}

// Two shortages show only in UCX's log. Without a descriptor for a peer it stops listening, and the peer gets
// the blame. Without memory for what arrives it drops that, or tries again for ever.
ucs_log_func_rc_t watch_log(const char* file, unsigned, const char*, ucs_log_level_t level,
                            const ucs_log_component_config_t*, const char* format,
                            va_list arguments) noexcept {
    if (level <= UCS_LOG_LEVEL_WARN) {
        std::array<char, 256> text{};
        va_list copy;
        va_copy(copy, arguments);
        std::vsnprintf(text.data(), text.size(), format, copy);
        va_end(copy);
        const std::string_view line = text.data();
        if (line.starts_with("accept() failed") && line.find("files") != std::string_view::npos) {
            abort_job("UCX cannot accept a connection: too many open files. Raise the limit (ulimit -n).");
        }
        if (tells_of_loss(file, line)) {
            abort_for_lack_of_memory();
        }
    }
    return UCS_LOG_FUNC_RC_CONTINUE;
}

void* open_library() {
    constexpr const char* name = "libucp.so.0";
    if (void* const already = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) {
        return already;
    }
    // UCX's hooks on mmap and its kin crash in a sanitizer's versions of those. Only its registration cache
    // needs them.
    if (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr) {
        setenv("UCX_MEM_EVENTS", "no", 0);
    }
    // The UCX that we were built against, or else whichever the system has.
    void* library = dlopen(fmt::format("{}/{}", ISOSHMEM_UCX_LIBRARY_DIR, name).c_str(), RTLD_NOW);
    if (library == nullptr) {
        library = dlopen(name, RTLD_NOW);
    }
    if (library == nullptr) {
        fail("this job needs the network, but UCX does not load: {}. Install UCX 1.13 or later.", dlerror());
    }
    // Loading it has taken over SIGSEGV, SIGHUP and others, which belong to the program.
    void* const restore = dlsym(library, "ucs_debug_disable_signals");
    if (restore != nullptr && std::getenv("UCX_HANDLE_ERRORS") == nullptr) {
        reinterpret_cast<void (*)()>(restore)();
    }
    return library;
}

} // namespace

void* Ucx::load() {
    void* const library = open_library();
    if (void* const push_handler = dlsym(library, "ucs_log_push_handler")) {
        reinterpret_cast<decltype(&ucs_log_push_handler)>(push_handler)(watch_log);
    }
    return library;
}

void check(ucs_status_t status, std::string_view action) {
    if (status == UCS_ERR_NO_MEMORY) {
        fail("UCX has no memory to {}. {}", action, memory_remedy);
    }
    if (status != UCS_OK) {
        fail("UCX cannot {}: {}. Check UCX_NET_DEVICES, UCX_TLS and the limit on open files (ulimit -n).",
             action, ucx().status_string(status));
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading UCX throws, and a status shows that it is loaded
void check_traffic(ucs_status_t status, int pe) noexcept {
    if (status == UCS_ERR_NO_MEMORY) {
        abort_for_lack_of_memory();
    }
    if (status != UCS_OK) {
        // If that PE has died, its own message or its launcher's is the better one, so let it come first.
        std::this_thread::sleep_for(std::chrono::seconds(2));
        abort_job(fmt::format("lost the connection to PE {}: {}. Check whether it died, and the network.", pe,
                              ucx().status_string(status)));
    }
}

std::string printed_by(const std::function<void(FILE*)>& print) {
    char* buffer = nullptr;
    std::size_t size = 0;
    FILE* const stream = open_memstream(&buffer, &size);
    if (stream == nullptr) {
        fail_with_errno("open_memstream");
    }
    print(stream);
    std::fclose(stream);
    const std::unique_ptr<char, decltype(&std::free)> owner(buffer, std::free);
    return {buffer, size};
}

} // namespace isoshmem
