// Times a measurement of the containers, and prints it.
#pragma once

#include <shmem/pgas.hpp>

#include <chrono>
#include <fstream>

namespace bench {

using Word = std::uint64_t;

struct Trial {
    std::string name;
    std::size_t count;      ///< operations by each PE
    std::size_t table_size; ///< elements of an array, or keys to visit, on each PE

    /// Collective. Prints the nanoseconds that the slowest PE took for each operation.
    void time(const auto& operations) const {
        shmem::barrier();
        const auto start = std::chrono::steady_clock::now();
        operations();
        shmem::barrier();
        const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
        report(name, taken.count() / static_cast<double>(count), "ns");
    }

    /// Collective. Prints the largest of the PEs' values.
    void report(const std::string& label, double value, const char* unit) const {
        const double largest = shmem::reduce(shmem::team::world(), value, std::ranges::max);
        if (shmem::my_pe() == 0) {
            std::printf("%s %zu %.3f %s\n", label.c_str(), count, largest, unit);
        }
    }

    void check(bool is_right) const {
        if (!is_right) {
            throw std::runtime_error(name + " gave a wrong result");
        }
    }
};

/// SplitMix64, indexed. It is a bijection, so distinct indices give distinct keys.
inline std::uint64_t random_at(std::uint64_t index) {
    std::uint64_t x = (index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

inline Word my_pe() {
    return static_cast<Word>(shmem::my_pe());
}

inline Word n_pes() {
    return static_cast<Word>(shmem::n_pes());
}

inline Word key_at(const Trial& trial, Word i) {
    return random_at(my_pe() * trial.count + i);
}

/// The most memory that this process has had resident so far, with the pages of others that it has touched.
inline double peak_bytes() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
        if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
            return 1024 * kibibytes;
        }
    }
    throw std::runtime_error("/proc/self/status has no VmHWM");
}

} // namespace bench
