#include "base/shared_library.hpp"
#include "job/bootstrap/pmi.hpp"

#include <array>
#include <mutex>

namespace isoshmem {
namespace {

class Pmi2Bootstrap final : public PmiBootstrap, SharedLibrary {
public:
    explicit Pmi2Bootstrap(void* library) : SharedLibrary(library, "Slurm's libpmi2") {
        int spawned = 0;
        int program = 0;
        require(init_(&spawned, &size, &rank, &program), "PMI2_Init");
        std::array<char, 1024> mapping{};
        int found = 0;
        const bool is_known =
            attribute_(mapping_key, mapping.data(), mapping.size() - 1, &found) == 0 && found != 0;
        note_mapping(is_known ? mapping.data() : "");
    }

    void abort(int status, const std::string& line) override {
        Bootstrap::abort(status, line);
        exit_soon(status);
        abort_(1, "");
    }

    void disconnect() override { finalize_(); }

private:
    static void require(int result, const char* call) {
        if (result != 0) {
            fail("{} failed with the code {}. Another PE may have ended; if not, try srun --mpi=pmix.", call,
                 result);
        }
    }

    void put(const std::string& key, const std::string& value) override {
        const std::scoped_lock lock(mutex_);
        require(put_(key.c_str(), value.c_str()), "PMI2_KVS_Put");
    }

    void fence() override {
        const std::scoped_lock lock(mutex_);
        require(fence_(), "PMI2_KVS_Fence");
    }

    std::string get(const std::string& key) override {
        constexpr int any_source = -1;
        std::array<char, 1024> value{};
        int length = 0;
        const std::scoped_lock lock(mutex_);
        require(get_(nullptr, any_source, key.c_str(), value.data(), value.size(), &length), "PMI2_KVS_Get");
        return value.data();
    }

    std::mutex mutex_;
    int (*init_)(int*, int*, int*, int*) = find("PMI2_Init");
    int (*attribute_)(const char*, char*, int, int*) = find("PMI2_Info_GetJobAttr");
    int (*put_)(const char*, const char*) = find("PMI2_KVS_Put");
    int (*fence_)() = find("PMI2_KVS_Fence");
    int (*get_)(const char*, int, const char*, char*, int, int*) = find("PMI2_KVS_Get");
    int (*abort_)(int, const char*) = find("PMI2_Abort");
    int (*finalize_)() = find("PMI2_Finalize");
};

} // namespace

std::unique_ptr<Bootstrap> connect_by_pmi2() {
    // Hydra and Flux may run within a step, and serve their own processes.
    const bool is_served_by_slurm =
        std::getenv("SLURM_STEP_ID") != nullptr && std::getenv("PMI_JOBID") != nullptr &&
        std::getenv("MPI_LOCALNRANKS") == nullptr && std::getenv("FLUX_JOB_ID") == nullptr;
    void* const library = is_served_by_slurm ? dlopen("libpmi2.so.0", RTLD_NOW) : nullptr;
    return library != nullptr ? std::make_unique<Pmi2Bootstrap>(library) : nullptr;
}

} // namespace isoshmem
