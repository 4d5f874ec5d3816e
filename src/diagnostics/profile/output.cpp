#include "diagnostics/profile/output.hpp"

#include "base/error.hpp"
#include "diagnostics/profile/findings.hpp"
#include "diagnostics/profile/json.hpp"
#include "diagnostics/profile/page.hpp"

namespace isoshmem::profile {

Output::Trace::Trace(const Directory& directory, Nanoseconds origin)
    : draft(directory.path(), trace_name),
      writer(origin, [this](std::string_view text) { draft.write(text); }) {}

Output::Output(const Directory& directory, const JobFacts& facts) : directory_(directory), summary_(facts) {
    try_with_trace([&] { trace_ = std::make_unique<Trace>(directory, facts.began); });
}

bool Output::try_with_trace(const std::function<void()>& step) {
    try {
        if (summary_.job.traced) {
            step();
        }
    } catch (const Error& error) {
        why_no_trace_ = error.what();
        summary_.job.traced = false;
        trace_.reset();
    }
    return summary_.job.traced;
}

void Output::add(int pe, int node, const PeProfile& measured) {
    summary_.add(measured, node);
    try_with_trace([&] { trace_->writer.add(pe, node, measured); });
}

std::optional<std::filesystem::path> Output::write_files() {
    const std::string json = to_json(summary_);
    Draft data(directory_.path(), json_name);
    data.write(json);
    Draft page(directory_.path(), page_name);
    page.write(to_page(json));
    std::vector drafts{&data, &page}; // whoever sees the page finds the rest
    if (trace_) {
        trace_->writer.finish();
        drafts.insert(drafts.begin(), &trace_->draft);
    }
    return directory_.publish(drafts);
}

std::string Output::publish() {
    std::optional<std::filesystem::path> previous;
    if (!try_with_trace([&] { previous = write_files(); })) {
        previous = write_files();
    }
    for (const Finding& finding : findings_in(summary_)) {
        fmt::print(stderr, "isoshmem: finding: {}\n  {}\n", finding.text, finding.remedy);
    }
    std::string news = fmt::format("the profile is in {}", (directory_.path() / page_name).string());
    if (previous) {
        news += fmt::format("; what was there before is in {}", previous->filename().string());
    }
    if (!why_no_trace_.empty()) {
        return fmt::format("{}; it has no trace: {} Make room, or lower SHMEM_TRACE_EVENTS.", news,
                           why_no_trace_);
    }
    if (summary_.totals.untraced_calls != 0) {
        news += fmt::format(
            "; the trace lacks the last {} calls, so raise SHMEM_TRACE_EVENTS or pause with shmem_pcontrol",
            summary_.totals.untraced_calls);
    }
    return news + '.';
}

} // namespace isoshmem::profile
