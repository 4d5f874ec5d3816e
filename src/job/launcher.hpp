// The process's connection to whatever started it, through PMIx: who am I, exchange, abort.
#pragma once

#include "base/bytes.hpp"

#include <cstddef>
#include <functional>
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

    /// Names one exchange. Under some launchers a key that is put twice keeps its first value.
    using Round = unsigned;

    /// Collective. Afterwards any PE can look up any other's bytes.
    Round publish(std::span<const std::byte> bytes);

    /// Thread-safe.
    std::vector<std::byte> look_up(Round round, int pe) const;

    /// Collective. Every PE's value, in their order.
    template <Unpadded Value>
    std::vector<Value> gather(const Value& mine) {
        std::vector<Value> values(static_cast<std::size_t>(n_pes_), mine);
        gather_bytes(std::as_writable_bytes(std::span(values)), sizeof mine);
        return values;
    }

    /// Collective. Calls `meanwhile` over and over until all PEs have arrived.
    void barrier(const std::function<void()>& meanwhile) const;

    /// Asks the other PEs to flush their C streams, ahead of a global exit.
    void announce_exit() const;

private:
    Launcher();

    void gather_bytes(std::span<std::byte> values, std::size_t value_size);
    void look_up_exactly(Round round, int pe, std::span<std::byte> bytes) const;

    std::string job_name_;
    int my_pe_ = 0;
    int n_pes_ = 1;
    Round rounds_ = 0;
};

} // namespace isoshmem
