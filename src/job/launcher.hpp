// The process's connection to whatever started it, through PMIx: who am I, exchange, abort.
#pragma once

#include "base/bytes.hpp"

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isoshmem {

class Launcher {
public:
    /// Connects on first use. The connection outlives finalize, because PMIx cannot be initialised twice
    /// without damage to its data. Without a launcher the process is PE 0 of 1.
    static Launcher& instance();

    /// Ends the job with this status and one line, or silently if the line is empty.
    [[noreturn]] static void abort(int status, const std::string& line);

    /// Sets what this PE tells oshrun when asked what it is doing. `answer` runs on a thread of its own.
    static void answer_inquiries_with(std::string (*answer)());

    /// Says goodbye, if there is a connection. For the end of the process.
    static void disconnect();

    int my_pe() const { return my_pe_; }
    int n_pes() const { return n_pes_; }

    /// How many PEs the launcher has started on this host, if it says.
    std::optional<int> pes_on_host() const { return pes_on_host_; }

    /// Names one value of each PE. Under some launchers a key that is put twice keeps its first value.
    using Round = unsigned;

    /// Every PE must put in the same order. After the next fence, any PE can look up the bytes.
    Round put(std::span<const std::byte> bytes);

    /// Collective. `meanwhile`, if given, is called over and over until all PEs have arrived. A fence
    /// collects data only between hosts, since one host's server has all of its PEs' anyway.
    void fence(const std::function<void()>& meanwhile = {}) const;

    /// The same, for when nothing has been put.
    void barrier(const std::function<void()>& meanwhile) const { fence(false, meanwhile); }

    /// Thread-safe.
    std::vector<std::byte> look_up(Round round, int pe) const;

    /// Throws an Error unless the value is of this size.
    void look_up(Round round, int pe, std::span<std::byte> bytes) const;

    /// Collective. `values` has one of `value_size` bytes for each PE, and this PE's is filled in. With
    /// `published`, the PEs have put theirs and fenced already.
    void allgather(std::span<std::byte> values, std::size_t value_size,
                   std::optional<Round> published = std::nullopt);

    /// Asks the other PEs to flush their C streams, ahead of a global exit.
    void announce_exit() const;

private:
    Launcher();

    void fence(bool collects, const std::function<void()>& meanwhile) const;

    std::string job_name_;
    int my_pe_ = 0;
    int n_pes_ = 1;
    std::optional<int> pes_on_host_;
    Round rounds_ = 0;
};

} // namespace isoshmem
