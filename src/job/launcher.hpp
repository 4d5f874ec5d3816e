// The process's connection to whatever started it, by any protocol: who am I, exchange, abort.
#pragma once

#include "base/bytes.hpp"
#include "job/bootstrap/bootstrap.hpp"

namespace isoshmem {

class Launcher {
public:
    /// Connects on first use, to the launcher that the environment names. The connection outlives finalize.
    /// Without a launcher, and in a child of a PE, the process is PE 0 of 1.
    static Launcher& instance();

    /// Puts this back end in the place of the launcher's, or with null, ends that.
    static void replace(std::unique_ptr<Bootstrap> bootstrap);

    /// For a forked child, which inherits the connection but must not speak on it.
    static void forget();

    /// Ends the job with this status and one line, or silently if the line is empty.
    [[noreturn]] static void abort(int status, const std::string& line);

    /// Says goodbye, if there is a connection. For the end of the process.
    static void disconnect();

    int my_pe() const { return bootstrap_->rank; }
    int n_pes() const { return bootstrap_->size; }

    /// How many PEs the launcher has started on this host, if it says.
    std::optional<int> pes_on_host() const { return bootstrap_->size_on_host; }

    /// Names one value of each PE. Under some launchers a key that is put twice keeps its first value.
    using Round = unsigned;

    /// Every PE must put in the same order. After the next fence, any PE can look up the bytes.
    Round put(std::span<const std::byte> bytes);

    /// Collective. `meanwhile` is as for Bootstrap::barrier.
    void fence(const std::function<void()>& meanwhile = {}) const { bootstrap_->barrier(true, meanwhile); }

    /// The same, for when nothing has been put. After init, only if has_barrier_after_init.
    void barrier(const std::function<void()>& meanwhile) const { bootstrap_->barrier(false, meanwhile); }
    bool has_barrier_after_init() const { return bootstrap_->has_barrier_after_init; }

    /// Thread-safe.
    std::vector<std::byte> look_up(Round round, int pe) const;

    /// Throws an Error unless the value is of this size.
    void look_up(Round round, int pe, std::span<std::byte> bytes) const;

    /// Collective. `values` has one of `value_size` bytes for each PE, and this PE's is filled in. With
    /// `published`, the PEs have put theirs and fenced already.
    void allgather(std::span<std::byte> values, std::size_t value_size,
                   std::optional<Round> published = std::nullopt);

    /// Collective, and for a process that has run its destructors. False, at once, if there is no such
    /// barrier.
    bool barrier_at_exit() const;

private:
    explicit Launcher(std::unique_ptr<Bootstrap> bootstrap) : bootstrap_(std::move(bootstrap)) {}

    std::unique_ptr<Bootstrap> bootstrap_;
    Round rounds_ = 0;
};

} // namespace isoshmem
