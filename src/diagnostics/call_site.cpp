#include "diagnostics/call_site.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <execinfo.h>

#include <algorithm>
#include <thread>

namespace isoshmem {
namespace {

bool is_in_library(const SourcePlace& place) {
    return mentions_any(place.file, {"include/shmem/", "include/c++/"}) ||
           place.function.starts_with("shmem::");
}

// A C++ function's parameters, and the namespaces that have no name, only get in the way.
std::string short_name(std::string function) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = function.find(anonymous)) != std::string::npos;) {
        function.erase(at, anonymous.size());
    }
    const std::size_t cut =
        function.starts_with("operator()") ? std::string::npos : function.find_first_of("(.");
    return function.substr(0, std::min<std::size_t>(cut, 100));
}

} // namespace

CallSite CallSite::with_callers() {
    std::array<void*, 32> stack{};
    const std::span frames(stack.data(), static_cast<std::size_t>(backtrace(stack.data(), stack.size())));
    const auto first = std::ranges::find(frames, current_call.site);
    CallSite site(current_call.site);
    std::copy_n(first, std::min(frames.end() - first, std::ssize(site.frames_)), site.frames_.begin());
    return site;
}

SourcePlace CallSite::place() const {
    SourcePlace found;
    for (const void* const frame : frames_) {
        for (SourcePlace& place : frame != nullptr ? places_of(frame) : std::vector<SourcePlace>()) {
            found = std::move(place);
            found.function = short_name(found.function);
            if (!is_in_library(found)) {
                return found;
            }
        }
    }
    return found;
}

std::string describe_calls() {
    // A thread that polls is between two calls at times.
    std::vector<Call> calls = calls_in_progress();
    for (int glances = 1; calls.empty() && glances < 20; ++glances) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        calls = calls_in_progress();
    }
    std::string text;
    for (const Call& call : calls) {
        text += text.empty() ? "" : "; another thread ";
        text += call.site != nullptr
                    ? fmt::format("in {}, called from {}", call.routine, CallSite(call.site).describe())
                    : "exiting without shmem_finalize, and waiting for the others";
    }
    return text.empty() ? "computing" : text;
}

} // namespace isoshmem
