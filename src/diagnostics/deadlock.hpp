// Finds out that every PE is waiting for something that no PE can do any more.
//
// A PE says that it is blocked once no thread of its program can act and all that it has sent has arrived. PE
// 0, when it is blocked itself, reads what the others say. If all stay in the same waits over several
// readings, and each has looked again at what it waits for, nothing can end those waits.
#pragma once

#include "context/context.hpp"
#include "transport/network.hpp"

#include <map>

namespace isoshmem {

class DeadlockDetector {
public:
    /// `holds_operations()` says whether any have been put off.
    DeadlockDetector(Context& context, Network* network, int foreign_threads,
                     std::function<bool()> holds_operations);

    /// From a thread that has been waiting for long, again and again. `describe` says for what.
    void note_blocked(const std::function<std::string()>& describe);

    /// From that thread, when its wait ends.
    void note_running();

    /// Afterwards it starts no traffic, whichever threads are still waiting. The peers must still be serving.
    void stop();

private:
    bool others_can_act() const;
    bool has_drained();
    void withdraw();
    void look_around();

    Context& context_;
    Network* network_;
    int foreign_threads_;
    std::function<bool()> holds_operations_;
    BlockedStatus& status_;
    bool stopped_ = false; ///< written under both locks

    std::mutex mutex_;
    std::map<pid_t, std::string> blocked_;
    std::uint64_t waits_ = 0;
    Completion drain_;
    bool drain_is_current_ = false; ///< it began after the last thread had stopped

    // PE 0's, under a lock of their own because reading takes the network.
    std::mutex looking_;
    Clock::time_point next_reading_;
    std::vector<BlockedStatus> last_reading_;
    int like_readings_ = 0;
};

} // namespace isoshmem
