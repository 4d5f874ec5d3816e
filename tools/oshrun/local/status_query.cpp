#include "oshrun/local/status_query.hpp"

#include "base/pe_groups.hpp"

#include <algorithm>
#include <array>

namespace isoshmem::oshrun {

// A PE reads its debug information for the answer, and many PEs may share a few cores.
void StatusQuery::open(Clock::time_point now) {
    using namespace std::chrono_literals;
    answers_.assign(stages_.size(), "");
    deadline_ = now + 1s + 10ms * std::min<std::size_t>(stages_.size(), 400);
}

void StatusQuery::answered(int pe, const std::string& text) {
    if (!answers_.empty()) {
        answers_.at(static_cast<std::size_t>(pe)) = text;
    }
}

bool StatusQuery::is_over(Clock::time_point now) const {
    for (std::size_t pe = 0; pe < answers_.size(); ++pe) {
        if (stages_[pe] == Stage::connected && answers_[pe].empty()) {
            return now >= deadline_;
        }
    }
    return !answers_.empty();
}

std::string StatusQuery::close(const std::vector<int>& stopped_pes) {
    constexpr std::array silences{"has not called shmem_init", "does not answer; it may be stopped",
                                  "is exiting", "has ended"};
    for (std::size_t pe = 0; pe < answers_.size(); ++pe) {
        if (answers_[pe].empty()) {
            answers_[pe] = silences.at(static_cast<std::size_t>(stages_[pe]));
        }
    }
    for (const int pe : stopped_pes) {
        answers_.at(static_cast<std::size_t>(pe)) = "is stopped by a signal";
    }
    const bool has_news = !stopped_pes.empty() || std::ranges::count(stages_, Stage::connected) != 0;
    std::string lines = has_news ? group_alike(answers_) : "";
    answers_.clear();
    deadline_ = Clock::time_point::max();
    return lines;
}

} // namespace isoshmem::oshrun
