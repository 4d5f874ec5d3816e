#include "diagnostics/call_site.hpp"

#include "base/bytes.hpp"
#include "base/text.hpp"

#include <unwind.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace isoshmem {
namespace {

// The inline forms of the C routines are in our headers too, but are not operations of the C++ layer.
bool is_in_layer(const Frame& frame) {
    return frame.qualified_name.starts_with("shmem::");
}

bool is_in_library(const Frame& frame) {
    return is_in_layer(frame) || frame.qualified_name.starts_with("std::") ||
           mentions_any(frame.place.file, {"include/shmem/", "include/c++/", "/bits/string_fortified.h",
                                           "/libshmem-fortran.so"});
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

/// What one return address stands for, up to the first frame that is the program's.
struct CodeAddress {
    SourcePlace place; ///< that frame's, or else the last one's
    bool is_in_program = false;
    std::optional<Frame> operation;
    std::optional<TypeArgument> type;
};

CodeAddress examine(const void* return_address) {
    CodeAddress code;
    for (const Frame& frame : frames_of(return_address)) {
        code.place = frame.place;
        // The symbol of a template has its arguments and its result too.
        const std::string& symbol = frame.place.function;
        code.place.function =
            short_name(mentions(symbol, "<") && mentions(symbol, "(") ? frame.qualified_name : symbol);
        code.is_in_program = !is_in_library(frame);
        if (code.is_in_program) {
            break;
        }
        if (is_in_layer(frame)) {
            code.operation = frame;
            code.type = code.type ? code.type : frame.type ? frame.type : frame.class_type;
        }
    }
    return code;
}

const CodeAddress& code_at(const void* return_address) {
    using Known = std::pair<const void* const, CodeAddress>;
    static constinit thread_local std::array<const Known*, 64> recent{};
    const Known*& last = recent[reinterpret_cast<std::uintptr_t>(return_address) % recent.size()];
    if (last == nullptr || last->first != return_address) {
        // Never destroyed, since a message may be needed at exit.
        static auto& all = *new std::unordered_map<const void*, CodeAddress>;
        static constinit std::mutex all_mutex;
        const std::scoped_lock lock(all_mutex);
        const auto known = all.find(return_address);
        last = &*(known != all.end() ? known : all.emplace(return_address, examine(return_address)).first);
    }
    return last->second;
}

} // namespace

// True once it has reached the program.
bool CallSite::add(const void* return_address) {
    const CodeAddress& code = code_at(return_address);
    caller_ = caller_ == nullptr || code.is_in_program ? return_address : caller_;
    operation_ = code.operation ? return_address : operation_;
    typed_ = typed_ == nullptr && code.type ? return_address : typed_;
    return code.is_in_program;
}

CallSite CallSite::with_callers() {
    const void* const return_address = current_call.site;
    struct Walk {
        CallSite site;
        bool is_past_call = false;
    } walk;
    if (return_address == nullptr || walk.site.add(return_address)) {
        return walk.site;
    }
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* argument) {
            Walk& state = *static_cast<Walk*>(argument);
            const auto* const address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
            if (state.is_past_call && (address == nullptr || state.site.add(address))) {
                return _URC_END_OF_STACK;
            }
            state.is_past_call = state.is_past_call || address == state.site.caller_;
            return _URC_NO_REASON;
        },
        &walk);
    return walk.site;
}

CallSite CallSite::within(const void* return_address, std::span<const void* const> stack) {
    CallSite site(return_address);
    for (auto frame = std::ranges::find(stack, return_address); frame != stack.end() && !site.add(*frame);) {
        ++frame;
    }
    return site;
}

std::optional<Frame> CallSite::operation() const {
    return operation_ != nullptr ? code_at(operation_).operation : std::nullopt;
}

SourcePlace CallSite::place() const {
    SourcePlace place = caller_ != nullptr ? code_at(caller_).place : SourcePlace();
    if (const std::optional<Frame> frame = operation()) {
        // A member that a public class inherits from an internal one goes by its own name.
        const std::string& name = frame->qualified_name;
        place.operation = name.substr(mentions(name, "::detail::") ? name.rfind("::") + 2 : 0, 100);
    }
    return place;
}

std::optional<TypeArgument> CallSite::element_type() const {
    return typed_ != nullptr ? code_at(typed_).type : std::nullopt;
}

std::uint64_t CallSite::hash() const {
    return mix_hash(reinterpret_cast<std::uintptr_t>(caller_) * 31,
                    reinterpret_cast<std::uintptr_t>(operation_));
}

std::string describe_calls() {
    // A thread that polls is between two calls at times, and one that waits takes a moment to show its stack.
    ask_for_stacks();
    std::vector<CallInProgress> calls = calls_in_progress();
    const auto lacks_stack = [](const CallInProgress& one) { return one.stack.empty(); };
    for (int glances = 1; (calls.empty() || std::ranges::any_of(calls, lacks_stack)) && glances < 50;
         ++glances) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        calls = calls_in_progress();
    }
    std::string text;
    for (const auto& [call, stack] : calls) {
        text += text.empty() ? "" : "; another thread ";
        text += call.site != nullptr ? fmt::format("in {}, called from {}", call.routine,
                                                   CallSite::within(call.site, stack).describe())
                                     : "exiting without shmem_finalize, and waiting for the others";
    }
    return text.empty() ? "computing" : text;
}

} // namespace isoshmem
