// Starting, reaping and signalling the PEs' processes.
#pragma once

#include "oshrun/command.hpp"
#include "oshrun/descriptor.hpp"
#include "oshrun/local/binding.hpp"

#include <map>
#include <vector>

namespace isoshmem::oshrun {

/// Raises the limit on open files, which the PEs inherit, to what a job of this size needs. Throws Error.
void raise_descriptor_limit(int pes);

struct Exit {
    int pe;
    int wait_status;
};

class Processes {
public:
    Processes();

    /// Starts a PE with the given standard output and error. PE 0 shares our standard input.
    void start(int pe, const Executable& executable, const Cpus& cpus, Descriptor out, Descriptor err);

    /// Reaps the children that have ended, and returns those that were PEs.
    std::vector<Exit> reap();

    /// Like reap(), but waits a little for PEs that have begun to exit.
    std::vector<Exit> reap_exiting();

    /// The error number with which exec failed in a reaped PE, or 0.
    int exec_error() const;

    /// Whether, at the last reap(), any PE or anything that one started was still there.
    bool any_left() const { return any_left_; }

    /// The PEs that a signal has stopped, in order.
    std::vector<int> stopped_pes() const;

    void signal_pes(int signal) const;

    /// Signals the PEs and everything that they started: with `signal` if a process handles that, and
    /// otherwise with SIGTERM. Those that have had it from the terminal do not get it twice. Returns the
    /// processes that do not ignore their signal.
    std::vector<pid_t> ask_to_end(int signal, bool came_from_terminal) const;

private:
    std::map<pid_t, int> pe_of_;
    bool any_left_ = false;
    Descriptor no_input_;
    Pipe exec_errors_;
};

} // namespace isoshmem::oshrun
