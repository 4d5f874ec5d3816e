// Collects what each PE is doing, for --timeout and SIGUSR1.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace isoshmem::oshrun {

class StatusQuery {
public:
    using Clock = std::chrono::steady_clock;

    explicit StatusQuery(int pes) : stages_(static_cast<std::size_t>(pes), Stage::started) {}

    void connected(int pe) { stage(pe) = Stage::connected; }
    void finalized(int pe) { stage(pe) = Stage::finalized; }
    void ended(int pe) { stage(pe) = Stage::ended; }

    /// Forgets earlier answers, and gives the PEs a while for new ones.
    void open(Clock::time_point now);
    void answered(int pe, const std::string& text);

    /// Clock::time_point::max() unless it is open.
    Clock::time_point deadline() const { return deadline_; }
    bool is_over(Clock::time_point now) const;

    /// Closes it, and returns lines, each after a newline. None if no PE is connected or stopped.
    std::string close(const std::vector<int>& stopped_pes);

private:
    enum class Stage { started, connected, finalized, ended };

    Stage& stage(int pe) { return stages_.at(static_cast<std::size_t>(pe)); }

    std::vector<Stage> stages_;
    std::vector<std::string> answers_;
    Clock::time_point deadline_ = Clock::time_point::max();
};

} // namespace isoshmem::oshrun
