// The files of a profile while the PEs' measurements come in.
#pragma once

#include "diagnostics/profile/directory.hpp"
#include "diagnostics/profile/json.hpp"
#include "diagnostics/profile/page.hpp"
#include "diagnostics/profile/trace.hpp"

#include <fmt/core.h>

namespace isoshmem::profile {

class Output {
public:
    Output(const Directory& directory, const JobFacts& facts) : directory_(directory), summary_(facts) {
        if (facts.traced) {
            Draft& draft = trace_draft_.emplace(directory.path(), trace_name);
            trace_.emplace(facts.began, [&draft](std::string_view text) { draft.write(text); });
        }
    }

    void add(int pe, int node, const PeProfile& measured) {
        summary_.add(measured, node);
        if (trace_) {
            trace_->add(pe, node, measured);
        }
    }

    /// Returns what to tell the user.
    std::string publish() {
        const std::string json = to_json(summary_);
        Draft data(directory_.path(), json_name);
        data.write(json);
        Draft page(directory_.path(), page_name);
        page.write(to_page(json));
        std::vector drafts{&data, &page}; // whoever sees the page finds the rest
        if (trace_ && trace_draft_) {
            trace_->finish();
            drafts.insert(drafts.begin(), &*trace_draft_);
        }
        const std::optional<std::filesystem::path> previous = directory_.publish(drafts);

        std::string news = fmt::format("the profile is in {}", (directory_.path() / page_name).string());
        if (previous) {
            news += fmt::format("; what was there before is in {}", previous->filename().string());
        }
        if (summary_.totals.untraced_calls != 0) {
            news += fmt::format("; the trace lacks the last {} calls, so raise SHMEM_TRACE_EVENTS or pause "
                                "with shmem_pcontrol",
                                summary_.totals.untraced_calls);
        }
        return news;
    }

private:
    const Directory& directory_;
    Summary summary_;
    std::optional<Draft> trace_draft_;
    std::optional<TraceWriter> trace_;
};

} // namespace isoshmem::profile
