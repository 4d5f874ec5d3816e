// Copies to and from node-mates' memory that is not mapped here, made by the kernel (cross-memory attach).
#pragma once

#include "base/copy.hpp"
#include "heap/segments.hpp"

namespace isoshmem {

class CrossMemory {
public:
    struct Mate {
        int pe;
        std::int32_t process;
        std::uintptr_t statics; ///< where it has its static data
    };

    /// `mates` are in ascending order. Unless `enabled`, it behaves as if the kernel refused every copy.
    CrossMemory(const Segments& segments, std::vector<Mate> mates, bool enabled);

    /// Lets the other PEs attach to this one, where the system only allows that with consent.
    void admit_mates() const;

    struct Copy {
        Access access; ///< to the mate's memory
        Location theirs;
        std::ptrdiff_t their_stride;
        std::byte* ours;
        std::ptrdiff_t our_stride;
        Blocks blocks;
    };

    /// False if the kernel refuses, which is then remembered.
    bool perform(const Copy& copy, int pe);

    /// Finds out by reading a byte.
    bool reaches(Location at, int pe);

private:
    const Segments& segments_;
    std::vector<Mate> mates_;
    std::vector<std::atomic<bool>> refused_;
    bool enabled_;
};

} // namespace isoshmem
