// PMI-1 and PMI-2: the mpiexec of MPICH and Intel (Hydra), Flux, and srun --mpi=pmi2.
#pragma once

#include "job/bootstrap/bootstrap.hpp"

namespace isoshmem {

/// What both versions share: one store of short strings for the whole job.
class PmiBootstrap : public Bootstrap {
public:
    PmiBootstrap();

    void publish(const std::string& key, std::span<const std::byte> value) final;
    void barrier(bool shares, const std::function<void()>& meanwhile) final;
    std::vector<std::byte> look_up(const std::string& key, int pe) final;

protected:
    /// Slurm reads lines of at most 1024 characters, with the key and the job's name.
    std::size_t longest_value = 768;

    static constexpr const char* mapping_key = "PMI_process_mapping";

    /// Takes the value of that key, or an empty string. The rank and the size must be known.
    void note_mapping(const std::string& mapping);

    virtual void put(const std::string& key, const std::string& value) = 0;
    virtual void fence() = 0;
    virtual std::string get(const std::string& key) = 0;
};

/// Speaks the wire protocol of PMI-1, as MPICH does, on the socket that PMI_FD or PMI_PORT names.
std::unique_ptr<Bootstrap> connect_by_pmi1();

/// Through Slurm's own client library. Null unless this is a step of Slurm's and that library is installed.
std::unique_ptr<Bootstrap> connect_by_pmi2();

} // namespace isoshmem
