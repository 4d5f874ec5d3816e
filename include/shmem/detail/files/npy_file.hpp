// The bytes of a .npy file. Each member reads or writes an even share of the elements, in pieces.
#pragma once

#include "file.hpp"

namespace shmem::detail {

struct npy_layout {
    char kind; ///< NumPy's letter
    std::size_t size;
    std::vector<std::size_t> shape;
};

/// Moves `count` elements, from the file's element `first` on, between `values` and the container.
using npy_mover = std::function<void(std::size_t first, void* values, std::size_t count)>;

/// Collective. Throws file_error on all members, as do the functions below.
void write_npy(const team& members, const std::string& path, const npy_layout& layout, const npy_mover& get);

class npy_file : public npy_layout {
public:
    /// `wanted` has a shape with the right number of dimensions.
    npy_file(const team& members, const std::string& path, const npy_layout& wanted);

    void read(const npy_mover& put) const;

    bool is_transposed = false;

private:
    void read_header(const file& in);

    team members_;
    std::string path_;
    bool is_swapped_ = false;
    std::uint64_t start_ = 0;
};

} // namespace shmem::detail
