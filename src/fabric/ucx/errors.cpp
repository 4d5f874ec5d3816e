#include "fabric/ucx/errors.hpp"

#include "base/text.hpp"
#include "fabric/ucx/library.hpp"

#include <ucs/debug/log_def.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstring>

namespace isoshmem {
namespace {

constexpr std::string_view memory_remedy = "Raise the limits on address space and data (ulimit -v, -d).";

std::atomic<bool> log_is_silenced = false;

// Null if the user has said where UCX's log goes.
const char* const* level_names = nullptr;

[[noreturn]] void abort_for_lack_of_memory() {
    abort_job(fmt::format("UCX has no memory for a transfer. {}", memory_remedy));
}

// Whether a line from this file of UCX's says that it has dropped a connection or a message for lack of
// memory. Its other parts return such errors to us, and some of those can be survived.
bool tells_of_loss(std::string_view file, std::string_view line) {
    return mentions_any(file,
                        {"wireup", "rndv", "_sw.c", "ucp_am.c", "ucp_ep.c", "ucp_request", "tcp_ep.c"}) &&
           mentions_any(line, {" to allocate", "not allocate", "unable to get a buffer"});
}

// Two shortages show only in UCX's log. Without a descriptor for a peer it stops listening, and the peer gets
// the blame. Without memory for what arrives it drops that, or tries again for ever.
ucs_log_func_rc_t watch_log(const char* file, unsigned line_number, const char*, ucs_log_level_t level,
                            const ucs_log_component_config_t*, const char* format,
                            va_list arguments) noexcept {
    const int cause = errno; // for the %m of the next handler
    std::array<char, 2048> text{};
    va_list copy;
    va_copy(copy, arguments);
    std::vsnprintf(text.data(), text.size(), format, copy);
    va_end(copy);
    const std::string_view line = text.data();
    // The second is about our defaults for transports that this machine lacks.
    if (log_is_silenced || (is_making_worker && line.starts_with("invalid configuration"))) {
        return UCS_LOG_FUNC_RC_STOP;
    }
    if (level <= UCS_LOG_LEVEL_WARN) {
        if (line.starts_with("accept() failed") && mentions(line, "files")) {
            abort_job("UCX cannot accept a connection: too many open files. Raise the limit (ulimit -n).");
        }
        if (line.starts_with("socket create failed") && mentions(line, "files") && !is_making_worker) {
            abort_job("UCX cannot open a socket: too many open files. Raise the limit (ulimit -n).");
        }
        if (tells_of_loss(file, line)) {
            abort_for_lack_of_memory();
        }
        if (mentions_any(line, {"Connection refused", "Connection reset", "Broken pipe"})) {
            give_way_to_the_cause();
        }
    }
    // UCX's own choice is stdout, where its lines would mix with the program's results.
    if (level_names != nullptr) {
        std::fprintf(stderr, "[%d] %s:%u UCX  %-5s %s\n", getpid(), basename(file), line_number,
                     level_names[level], text.data());
    }
    errno = cause;
    return level_names != nullptr ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

} // namespace

void silence_ucx_log() {
    log_is_silenced = true;
}

void watch_ucx_log(void* library) {
    if (std::getenv("UCX_LOG_FILE") == nullptr) {
        level_names = static_cast<const char* const*>(dlsym(library, "ucs_log_level_names"));
    }
    if (void* const push_handler = dlsym(library, "ucs_log_push_handler")) {
        reinterpret_cast<decltype(&ucs_log_push_handler)>(push_handler)(watch_log);
    }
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

void check_connection(ucs_status_t status, int pe) {
    if (status == UCS_ERR_UNREACHABLE || status == UCS_ERR_CONNECTION_RESET) {
        give_way_to_the_cause();
        fail("UCX cannot connect to PE {}: {}. Check whether it died, and the network, UCX_NET_DEVICES and "
             "UCX_TLS.",
             pe, ucx().status_string(status));
    }
    check(status, fmt::format("connect to PE {}", pe));
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading UCX throws, and a status shows that it is loaded
void check_traffic(ucs_status_t status, int pe) noexcept {
    if (status == UCS_ERR_NO_MEMORY) {
        abort_for_lack_of_memory();
    }
    if (status != UCS_OK) {
        give_way_to_the_cause();
        abort_job(fmt::format("lost the connection to PE {}: {}. Check whether it died, and the network.", pe,
                              ucx().status_string(status)));
    }
}

} // namespace isoshmem
