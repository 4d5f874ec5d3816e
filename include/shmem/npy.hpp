// NumPy's .npy files, for an array of one dimension or two.
#pragma once

#include "array.hpp"
#include "array2d.hpp"
#include "detail/core/access.hpp"
#include "detail/files/npy_file.hpp"

#include <complex>

namespace shmem {
namespace detail {

template <class T>
constexpr char npy_kind =
    std::is_same_v<T, bool>                                                             ? 'b'
    : std::is_same_v<T, float> || std::is_same_v<T, double>                             ? 'f'
    : std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>> ? 'c'
    : !std::is_integral_v<T> || sizeof(T) > 8                                           ? '\0'
    : std::is_signed_v<T>                                                               ? 'i'
                                                                                        : 'u';

} // namespace detail

/// A type that NumPy has too: bool, an integer, float, double, or a std::complex of those two.
template <class T>
concept npy_number = detail::npy_kind<T> != '\0';

/// Collective, between barriers. As shmem::save, but in NumPy's format, which has no checksum.
///@{
template <npy_number T>
void save_npy(const array<T>& elements, const std::string& path) {
    detail::write_npy(elements.team(), path, {detail::npy_kind<T>, sizeof(T), {elements.size()}},
                      [&](std::size_t first, void* values, std::size_t count) {
                          elements.get(first, {static_cast<T*>(values), count});
                      });
}

template <npy_number T>
void save_npy(const array2d<T>& elements, const std::string& path) {
    detail::write_npy(
        elements.team(), path, {detail::npy_kind<T>, sizeof(T), {elements.rows(), elements.columns()}},
        [&](std::size_t first, void* values, std::size_t count) {
            detail::for_each_region(elements.columns(), first, std::span(static_cast<T*>(values), count),
                                    [&](const region& part, std::span<T> some) { elements.get(part, some); });
        });
}
///@}

/// Collective, between barriers. As shmem::load. The file must have the container's type of element and
/// number of dimensions; it may have either byte order, and C's or Fortran's order of elements.
///@{
template <npy_number T>
void load_npy(array<T>& elements, const std::string& path) {
    const detail::npy_file in(elements.team(), path, {detail::npy_kind<T>, sizeof(T), {0}});
    detail::replace_if_filled(elements, detail::access::resized(elements, in.shape[0]), [&](array<T>& fresh) {
        in.read([&](std::size_t first, void* values, std::size_t count) {
            fresh.put(first, {static_cast<T*>(values), count});
        });
    });
}

template <npy_number T>
void load_npy(array2d<T>& elements, const std::string& path) {
    const detail::npy_file in(elements.team(), path, {detail::npy_kind<T>, sizeof(T), {0, 0}});
    detail::replace_if_filled(elements, detail::access::resized(elements, in.shape[0], in.shape[1]),
                              [&](array2d<T>& fresh) {
                                  const auto put = [&](const region& part, std::span<T> values) {
                                      if (!in.is_transposed) {
                                          return fresh.put(part, values);
                                      }
                                      const auto turned = detail::room_for<T>(values.size());
                                      for (std::size_t i = 0; i < values.size(); ++i) {
                                          turned[i % part.columns * part.rows + i / part.columns] = values[i];
                                      }
                                      fresh.put({part.first_column, part.first_row, part.columns, part.rows},
                                                {turned.get(), values.size()});
                                  };
                                  in.read([&](std::size_t first, void* values, std::size_t count) {
                                      detail::for_each_region(in.shape[in.is_transposed ? 0 : 1], first,
                                                              std::span(static_cast<T*>(values), count), put);
                                  });
                              });
}
///@}

} // namespace shmem
