#include "diagnostics/profile/trace.hpp"

#include "diagnostics/profile/json.hpp"

#include <fmt/format.h>

#include <utility>

namespace isoshmem::profile {
namespace {

std::string microseconds(Nanoseconds time) {
    return fmt::format("{}.{:03}", time / 1000, time % 1000);
}

std::string optional_argument(const char* name, auto value, decltype(value) absent) {
    return value != absent ? fmt::format(R"(,"{}":{})", name, value) : "";
}

} // namespace

TraceWriter::TraceWriter(Nanoseconds origin, Sink sink) : origin_(origin), sink_(std::move(sink)) {
    sink_(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

void TraceWriter::write(std::string_view event) {
    sink_(std::exchange(is_empty_, false) ? "\n" : ",\n");
    sink_(event);
}

void TraceWriter::add(int pe, int node, const PeProfile& profile) {
    // To Perfetto 0 is the idle task, and a thread whose number is its process's is the main one.
    const int process = pe + 1;
    const auto ids = [&](std::uint64_t thread) {
        return fmt::format(R"("pid":{},"tid":{})", process,
                           thread == 0 ? std::uint64_t(process) : (1U << 24) + thread);
    };
    const auto name = [&](const char* what, std::uint64_t thread, const std::string& text) {
        write(fmt::format(R"({{"ph":"M",{},"name":"{}_name","args":{{"name":"{}"}}}})", ids(thread), what,
                          text));
    };
    name("process", 0, fmt::format("PE {} (node {})", pe, node));
    write(
        fmt::format(R"({{"ph":"M",{},"name":"process_sort_index","args":{{"sort_index":{}}}}})", ids(0), pe));
    for (std::uint64_t thread = 0; thread < profile.totals.threads; ++thread) {
        name("thread", thread, fmt::format("thread {}", thread));
    }

    std::vector<std::string> labels;
    labels.reserve(profile.sites.size());
    for (const Site& site : profile.sites) {
        labels.push_back(fmt::format(R"("name":{},"args":{{"site":{})", json_string(site.routine),
                                     json_string(site.place.describe())));
    }
    Nanoseconds end = origin_;
    for (const Event& event : profile.events) {
        write(fmt::format(R"({{"ph":"X",{},"ts":{},"dur":{},{}{}{}{}{}}}}})", ids(event.thread),
                          microseconds(event.start - origin_), microseconds(event.duration),
                          labels.at(event.site), optional_argument("calls", event.calls, 1),
                          optional_argument("bytes", event.bytes, 0),
                          optional_argument("target", event.target, no_target),
                          optional_argument("wait_ns", event.wait, 0)));
        end = std::max(end, event.start + event.duration);
    }
    if (profile.totals.untraced_calls != 0) {
        write(fmt::format(
            R"({{"ph":"i","s":"p",{},"ts":{},"name":"trace full","args":{{"untraced_calls":{}}}}})", ids(0),
            microseconds(end - origin_), profile.totals.untraced_calls));
    }
}

void TraceWriter::finish() {
    sink_("\n]}\n");
}

} // namespace isoshmem::profile
