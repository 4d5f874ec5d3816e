// The exchange of a program that has its processes already, given to shmemx_init_with.
#pragma once

#include "job/bootstrap/bootstrap.hpp"

#include <map>

namespace isoshmem {

class HostProgramBootstrap final : public Bootstrap {
public:
    struct Callbacks {
        int (*allgather)(const void* mine, void* all, std::size_t bytes, void* argument);
        void (*abort)(int status, void* argument);
        void* argument;
    };

    /// Throws an Error if these make no job.
    HostProgramBootstrap(int my_rank, int job_size, const Callbacks& callbacks);

    void publish(const std::string& key, std::span<const std::byte> value) override;
    void barrier(bool shares, const std::function<void()>& meanwhile) override;
    std::vector<std::byte> look_up(const std::string& key, int pe) override;
    void abort(int status, const std::string& line) override;

private:
    struct Header {
        std::uint64_t rank;
        std::uint64_t bytes;
    };

    /// All PEs' values of one key, each padded to the longest.
    struct Values {
        std::vector<Header> headers;
        std::vector<std::byte> bytes;
    };

    Values exchange(std::vector<std::byte> mine) const;
    void allgather(const void* mine, void* all, std::size_t bytes) const;

    Callbacks callbacks_;
    std::map<std::string, std::vector<std::byte>> unshared_;
    std::map<std::string, Values>
        shared_; ///< changes only during init, while no other thread looks anything up
};

} // namespace isoshmem
