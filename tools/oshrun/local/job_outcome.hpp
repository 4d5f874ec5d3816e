// Deciding whether a job has failed, and whose failure it is.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace isoshmem::oshrun {

/// Why a job ends before its PEs have.
struct Ending {
    enum class Cause {
        launcher,     ///< oshrun could not start a PE or write its output, or time is up.
        interruption, ///< oshrun got a signal.
        crash,        ///< A PE died by a signal.
        exit,         ///< A PE exited with a status other than 0.
        desertion,    ///< A PE exited with status 0 and did not finalize.
        absence,      ///< A PE exited with status 0 and did not join, though others did.
        abort,        ///< The library reported an error.
        global_exit,
    };

    Cause cause;
    int status;
    std::string message; ///< A whole line without its newline, or empty.
};

/// Takes the events of a job in order. The first failure stands, unless one that follows it before
/// settle() shows it to be a mere consequence.
class JobOutcome {
public:
    explicit JobOutcome(int pes);

    void connected(int pe);
    void finalized(int pe);
    void aborted(int pe, int status, const std::string& message);
    void exited(int pe, int status);
    void killed(int pe, int signal);
    void interrupted(int signal);
    void launcher_failed(int status, const std::string& reason);

    /// A PE that gives up on its peers cannot always tell which has fallen silent. This adds it to the
    /// message.
    void note_stopped(const std::vector<int>& pes);

    /// Adds to the message that processes had to be killed.
    void note_grace_period_over(std::chrono::duration<double> period);

    /// From here on oshrun is ending the PEs, so nothing that happens to them says anything.
    void settle() { settled_ = true; }

    const std::optional<Ending>& ending() const { return ending_; }
    int running() const { return running_; }
    bool all_have_connected() const;

    /// How long the remaining processes may go on by themselves; nothing while all is well.
    std::optional<std::chrono::milliseconds> grace() const;

private:
    enum class Stage { started, connected, finalized, aborted };

    Stage& stage(int pe) { return stages_.at(static_cast<std::size_t>(pe)); }
    int& programs_of(int pe) { return programs_.at(static_cast<std::size_t>(pe)); }
    void consider(Ending ending);
    void check_absence();

    std::vector<Stage> stages_;
    std::vector<int> programs_; ///< How often each PE has connected: a script may run several programs.
    int most_programs_ = 0;
    int running_;
    bool only_desertions_ = true;
    bool settled_ = false;
    std::optional<int> first_absent_; ///< Of those that have exited, one that ran the fewest.
    std::optional<Ending> ending_;
};

} // namespace isoshmem::oshrun
