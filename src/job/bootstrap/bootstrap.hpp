// What the library needs from whatever started the job. Each launcher protocol is one back end.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isoshmem {

/// As it stands, this class is the back end of a process that has no launcher, and is PE 0 of 1.
class Bootstrap {
public:
    Bootstrap() = default;
    Bootstrap(const Bootstrap&) = delete;
    Bootstrap& operator=(const Bootstrap&) = delete;
    virtual ~Bootstrap() = default;

    /// Every PE publishes the keys "0", "1" and so on, each once. An empty value cannot be looked up, and nor
    /// can one from before the last finalize.
    virtual void publish(const std::string& /*key*/, std::span<const std::byte> /*value*/) {}

    /// Collective. With `shares`, any PE can afterwards look up what any other had published. `meanwhile`, if
    /// given, is called over and over until all PEs have arrived, though perhaps by another thread.
    virtual void barrier(bool /*shares*/, const std::function<void()>& /*meanwhile*/) {}

    /// Thread-safe.
    virtual std::vector<std::byte> look_up(const std::string& key, int pe);

    /// Gets the line, unless it is empty, to the user, and asks for the job's end. It may be called from any
    /// thread, and may return.
    virtual void abort(int status, const std::string& line);

    /// Says goodbye, at the end of the process.
    virtual void disconnect() {}

    int rank = 0;
    int size = 1;
    std::optional<int> size_on_host;
    bool look_ups_are_local = false; ///< a barrier brings every value to every PE
    bool has_barrier_after_init = true;

protected:
    /// For a barrier that can only block: a helper thread calls `meanwhile` until `call` has returned.
    static void block_in(const std::function<void()>& call, const std::function<void()>& meanwhile);

    /// Ends the process after a few seconds. A launcher that is stuck or cut off must not keep alive a PE
    /// that has said its last word.
    static void exit_soon(int status);
};

} // namespace isoshmem
