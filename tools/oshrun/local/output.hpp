// Forwarding what the PEs print.
#pragma once

#include "oshrun/descriptor.hpp"
#include "oshrun/local/lines.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace isoshmem::oshrun {

/// Copies the PEs' output to ours, line by line. It has a thread of its own, so that a reader who
/// stalls holds up the PEs that print but never the supervision of the job.
class OutputForwarder {
public:
    explicit OutputForwarder(bool tag_output);
    ~OutputForwarder();

    /// Returns the descriptor that a PE is to have as `target`, our standard output or error.
    Descriptor connect(int pe, int target);

    /// Starts forwarding, after the last connect().
    void start();

    /// Has whole lines of our own written to standard error. Does not wait.
    void say(const std::string& lines);

    /// Forwards what is left, then writes `last_line`, if any, to standard error. Does not wait.
    void finish(const std::string& last_line);

    /// Rings when finished() or write_error() changes.
    const Doorbell& news() const { return news_; }
    bool finished() const { return finished_; }

    /// The error number of the first write that failed, or 0.
    int write_error() const { return write_error_; }

private:
    struct Stream {
        Descriptor source;
        int target;
        std::string tag;
        bool shows_prompts;
        LineBuffer buffer;
    };

    void forward();
    void forward_until_finish();
    void write_own_lines(bool drained);
    std::size_t read_from(std::size_t stream);
    void emit(std::size_t stream, std::string_view text);
    void write_all(int target, std::string_view text);
    LineMerger& merger_for(int target);

    bool tag_output_;
    bool targets_are_one_file_;
    std::vector<Stream> streams_;
    std::array<LineMerger, 2> mergers_;
    std::mutex mutex_;
    std::string own_lines_;
    std::atomic<bool> finishing_ = false;
    std::atomic<bool> finished_ = false;
    std::atomic<int> write_error_ = 0;
    Doorbell wake_;
    Doorbell news_;
    std::thread thread_;
};

} // namespace isoshmem::oshrun
