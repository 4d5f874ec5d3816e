// A two-dimensional array whose tiles are spread over a team.
#pragma once

#include "containers/distribution.hpp"
#include "containers/tile.hpp"
#include "detail/arrays/blocks.hpp"
#include "detail/arrays/element_names.hpp"
#include "detail/arrays/tiling.hpp"
#include "detail/core/checks.hpp"
#include "detail/core/team_block.hpp"
#include "detail/rpc/visit_fwd.hpp"
#include "rma/global_ptr.hpp"

namespace shmem {

/// Rows and columns of elements, in tiles that may have halos. Any member reaches any element without its
/// owner's help.
template <transferable T>
class array2d : public detail::distributed {
public:
    /// The type of an element.
    using value_type = T;

    /// Collective. Elements and halos start as `value`. Each extent is at most 2^40. Throws on all members
    /// alike if their arguments differ or are invalid, or one has no room.
    array2d(const shmem::team& members, std::size_t rows, std::size_t columns, const tiling& how = {},
            const T& value = T())
        : how_(how), down_(axis_for(rows, how.tile_rows, grid_rows_for(members, rows, columns, how), how.halo,
                                    how.periodic_rows)),
          across_(axis_for(columns, how.tile_columns, static_cast<std::size_t>(members.n_pes()) / down_.pes,
                           how.halo, how.periodic_columns)),
          block_(members,
                 {"shmem::array2d",
                  is_valid(members) ? detail::bytes_for(room_on(members.my_pe()), sizeof(T)) : 0,
                  alignof(T),
                  {rows, columns, down_.tile, across_.tile, static_cast<std::uint64_t>(how.grid_rows),
                   how.halo, how.periodic_rows, how.periodic_columns, sizeof(T)}},
                 [&](std::byte* block) {
                     std::uninitialized_fill_n(reinterpret_cast<T*>(block),
                                               is_valid(members) ? room_on(members.my_pe()) : 0, value);
                 }) {
        block_.validate([&] {
            if (!is_valid(members)) {
                detail::raise<std::invalid_argument>(
                    "shmem::array2d: grid_rows must divide the team's size, ", members.n_pes(),
                    ", a periodic axis must be as long as the halo, and no extent or halo may be over 2^40.");
            }
        });
        detail::name_elements(block_, down_, across_, sizeof(T));
        enroll(block_.id());
    }

    /// The same, on the world.
    array2d(std::size_t rows, std::size_t columns, const tiling& how = {}, const T& value = T())
        : array2d(shmem::team::world(), rows, columns, how, value) {}

    /// The members.
    const shmem::team& team() const noexcept { return block_.members(); }

    /// The extents, and the number of elements in all.
    ///@{
    std::size_t rows() const noexcept { return down_.extent; }
    std::size_t columns() const noexcept { return across_.extent; }
    std::size_t size() const noexcept { return rows() * columns(); }
    ///@}

    /// How many tiles there are along each axis.
    ///@{
    std::size_t tiles_down() const noexcept { return down_.tiles(); }
    std::size_t tiles_across() const noexcept { return across_.tiles(); }
    ///@}

    /// What the tile that is `down` and `across` tiles from the top left covers. Throws std::out_of_range.
    region tile_region(std::size_t down, std::size_t across) const {
        if (down >= tiles_down() || across >= tiles_across()) {
            block_.name().raise<std::out_of_range>("shmem::array2d: there is no tile (", down, ", ", across,
                                                   ") among ", tiles_down(), " by ", tiles_across(), ".");
        }
        return {down * down_.tile, across * across_.tile, down_.length_of(down), across_.length_of(across)};
    }

    /// The member that has an element. Throws std::out_of_range.
    int owner(std::size_t row, std::size_t column) const { return checked_place(row, column).pe; }

    /// This member's tiles, row by row. Arrays with the same team, extents and tiling have theirs in one
    /// order.
    ///@{
    std::vector<tile<T>> local_tiles() { return own_tiles<T>(); }
    std::vector<tile<const T>> local_tiles() const { return own_tiles<const T>(); }
    ///@}

    /// This member's elements without halos, tile by tile, for shmem::for_each and shmem::reduce.
    ///@{
    auto local() { return joined(own_rows<T>()); }
    auto local() const { return joined(own_rows<const T>()); }
    ///@}

    /// A reference to an element on any member. An index past the end ends the job.
    ///@{
    global_ref<T> operator()(std::size_t row, std::size_t column) noexcept {
        return element<T>(noted_place(row, column));
    }
    global_ref<const T> operator()(std::size_t row, std::size_t column) const noexcept {
        return element<const T>(noted_place(row, column));
    }
    ///@}

    /// The same, but these throw std::out_of_range.
    ///@{
    global_ref<T> at(std::size_t row, std::size_t column) { return element<T>(checked_place(row, column)); }
    global_ref<const T> at(std::size_t row, std::size_t column) const {
        return element<const T>(checked_place(row, column));
    }
    ///@}

    // The operations on a region are one-sided, and halos take no part. `values` holds it row by row, and the
    // rows start `stride` elements apart: the leading dimension of BLAS. All throw std::out_of_range for a
    // bad region, and std::length_error unless `values` has its size or, with a stride, covers it.

    /// Reads a region, from all its tiles at once.
    void get(const region& part, std::span<T> values, std::optional<std::size_t> stride = {}) const {
        get_nbi(part, values, stride);
        shmem_quiet();
    }

    /// The same, into a new vector.
    [[nodiscard]] std::vector<T> get(const region& part) const {
        check_region("get", part);
        std::vector<T> values(part.size());
        get(part, values);
        return values;
    }

    /// Writes a region. It is complete when it returns.
    void put(const region& part, std::span<const T> values, std::optional<std::size_t> stride = {}) {
        put_nbi(part, values, stride);
        shmem_quiet();
    }

    /// Adds `scale` times each value to its element, atomically against other accumulates and nothing else.
    /// It is complete when it returns.
    void accumulate(const region& part, std::span<const T> values, T scale = 1,
                    std::optional<std::size_t> stride = {})
        requires atomic_number<T>
    {
        accumulate_nbi(part, values, scale, stride);
        shmem_quiet();
    }

    /// The same three, but complete only after a quiet or a barrier. Until then, get_nbi and put_nbi use
    /// `values`.
    ///@{
    void get_nbi(const region& part, std::span<T> values, std::optional<std::size_t> stride = {}) const {
        for_each_piece("get", part, values.size(), stride,
                       [&](const detail::blocks<T>& piece) { piece.get(values.data()); });
    }
    void put_nbi(const region& part, std::span<const T> values, std::optional<std::size_t> stride = {}) {
        for_each_piece("put", part, values.size(), stride,
                       [&](const detail::blocks<T>& piece) { piece.put(values.data()); });
    }
    void accumulate_nbi(const region& part, std::span<const T> values, T scale = 1,
                        std::optional<std::size_t> stride = {})
        requires atomic_number<T>
    {
        for_each_piece("accumulate", part, values.size(), stride,
                       [&](const detail::blocks<T>& piece) { piece.accumulate(values.data(), scale); });
    }
    ///@}

    /// Runs `f(element, args...)` on the element's owner, as array::visit does.
    template <remote_function F, class... Args>
    auto visit(std::size_t row, std::size_t column, F f, Args&&... args) {
        return detail::element_calls<array2d>::visit(*this, checked_place(row, column), f, args...);
    }

    /// A future of the element, through a shmem::rpc. Throws std::out_of_range.
    future<T> get_async(std::size_t row, std::size_t column) const {
        return detail::element_calls<array2d>::get(*this, checked_place(row, column));
    }

    /// Collective, between two barriers. Copies into every halo, corners included, the elements that it
    /// covers. A halo beyond an edge that is not periodic keeps its values, which makes it a boundary
    /// condition.
    void exchange_halos() {
        team().barrier();
        for (const tile<T>& own : local_tiles()) {
            down_.for_each_image(own.first_row / down_.tile, [&](stretch down, bool same_rows) {
                across_.for_each_image(
                    own.first_column / across_.tile, [&](stretch across, bool same_columns) {
                        if (!same_rows || !same_columns) {
                            const partition::place to = place_of(down, across);
                            shmem_ibput8(address_of(to), &own(down.position, across.position),
                                         detail::blocks<T>::bytes(own.stride),
                                         detail::blocks<T>::bytes(own.stride), across.length * sizeof(T),
                                         down.length, block_.pe(to.pe));
                        }
                    });
            });
        }
        team().barrier();
    }

private:
    friend detail::access;

    using stretch = detail::axis::stretch;

    static constexpr std::size_t longest = std::size_t{1} << 40;

    static std::size_t grid_rows_for(const shmem::team& members, std::size_t rows, std::size_t columns,
                                     const tiling& how) {
        return how.grid_rows > 0 && members.n_pes() % how.grid_rows == 0
                   ? static_cast<std::size_t>(how.grid_rows)
                   : detail::best_grid_rows(static_cast<std::size_t>(members.n_pes()), rows, columns);
    }

    static detail::axis axis_for(std::size_t extent, std::size_t length, std::size_t pes, std::size_t halo,
                                 bool is_periodic) {
        const std::size_t wanted = length != 0 ? std::min(length, extent) : detail::divide_up(extent, pes);
        return {extent, std::max<std::size_t>(wanted, 1), pes, halo, is_periodic};
    }

    bool is_valid(const shmem::team& members) const noexcept {
        const auto fits = [](const detail::axis& axis) {
            return std::max(axis.extent, axis.halo) <= longest &&
                   (!axis.is_periodic || axis.extent == 0 || axis.halo <= axis.extent);
        };
        return fits(down_) && fits(across_) &&
               (how_.grid_rows == 0 || (how_.grid_rows > 0 && members.n_pes() % how_.grid_rows == 0));
    }

    /// The elements that a member has room for. Every tile takes that of a whole one.
    std::size_t room_on(int member) const noexcept {
        const auto number = static_cast<std::size_t>(member);
        return detail::bytes_for(detail::bytes_for(down_.tiles_on(number / across_.pes), down_.pitch()),
                                 detail::bytes_for(across_.tiles_on(number % across_.pes), across_.pitch()));
    }

    std::span<T> own_elements() { return {block_.mine<T>(), room_on(team().my_pe())}; }

    partition::place place_of(stretch down, stretch across) const noexcept {
        const std::size_t grid_column = across.tile % across_.pes;
        const std::size_t number =
            down.tile / down_.pes * across_.tiles_on(grid_column) + across.tile / across_.pes;
        return {static_cast<int>(down.tile % down_.pes * across_.pes + grid_column),
                (number * down_.pitch() + down.within) * across_.pitch() + across.within};
    }

    partition::place place_of(std::size_t row, std::size_t column) const noexcept {
        return place_of({row / down_.tile, how_.halo + row % down_.tile, 1, 0},
                        {column / across_.tile, how_.halo + column % across_.tile, 1, 0});
    }

    partition::place checked_place(std::size_t row, std::size_t column) const {
        check_region("at", {row, column, 1, 1});
        return place_of(row, column);
    }

    partition::place noted_place(std::size_t row, std::size_t column) const noexcept {
        block_.name().check_index("shmem::array2d: row", row, rows());
        block_.name().check_index("shmem::array2d: column", column, columns());
        return place_of(row, column);
    }

    T* address_of(partition::place place) const noexcept { return block_.at<T>(place.pe) + place.offset; }

    template <class Element>
    global_ref<Element> element(partition::place place) const noexcept {
        return {address_of(place), block_.pe(place.pe)};
    }

    template <class Element>
    std::vector<tile<Element>> own_tiles() const {
        block_.require_usable();
        const auto me = static_cast<std::size_t>(team().my_pe());
        std::vector<tile<Element>> tiles;
        for (std::size_t down = me / across_.pes; down < tiles_down() && tiles_across() != 0;
             down += down_.pes) {
            for (std::size_t across = me % across_.pes; across < tiles_across(); across += across_.pes) {
                const region part = tile_region(down, across);
                tiles.push_back(
                    {part, address_of(place_of(part.first_row, part.first_column)), across_.pitch()});
            }
        }
        return tiles;
    }

    // GCC 11 has no view that owns a vector.
    template <class Row>
    static auto joined(std::vector<Row> rows) {
        const auto kept = std::make_shared<const std::vector<Row>>(std::move(rows));
        return std::views::iota(std::size_t{0}, kept->size()) |
               std::views::transform([kept](std::size_t row) -> const Row& { return (*kept)[row]; }) |
               std::views::join;
    }

    template <class Element>
    std::vector<std::span<Element>> own_rows() const {
        std::vector<std::span<Element>> all;
        for (const tile<Element>& own : own_tiles<Element>()) {
            for (std::size_t row = 0; row < own.rows; ++row) {
                all.push_back(own.row(row));
            }
        }
        return all;
    }

    void check_region(const char* routine, const region& part) const {
        if (part.first_row > rows() || part.rows > rows() - part.first_row || part.first_column > columns() ||
            part.columns > columns() - part.first_column) {
            block_.name().raise<std::out_of_range>(
                "shmem::array2d::", routine, ": ", part.rows, " by ", part.columns, " elements from (",
                part.first_row, ", ", part.first_column, ") are not within ", rows(), " by ", columns(), ".");
        }
    }

    /// Calls `visit` with each tile's piece of a region.
    void for_each_piece(const char* routine, const region& part, std::size_t values,
                        std::optional<std::size_t> stride, const auto& visit) const {
        block_.require_usable();
        check_region(routine, part);
        const std::size_t step = stride.value_or(part.columns);
        if (stride ? step < part.columns ||
                         (part.size() != 0 &&
                          (values < part.columns || (values - part.columns) / step < part.rows - 1))
                   : values != part.size()) {
            block_.name().raise<std::length_error>("shmem::array2d::", routine, ": there are ", values,
                                                   " values for ", part.rows, " by ", part.columns,
                                                   " elements, in rows that start ", step, " apart.");
        }
        down_.for_each_stretch(part.first_row, part.columns == 0 ? 0 : part.rows, [&](stretch down) {
            across_.for_each_stretch(part.first_column, part.columns, [&](stretch across) {
                const partition::place place = place_of(down, across);
                visit(detail::blocks<T>{address_of(place), block_.pe(place.pe), across_.pitch(),
                                        down.position * step + across.position, down.length > 1 ? step : 0,
                                        across.length, down.length});
            });
        });
    }

    tiling how_;
    detail::axis down_;
    detail::axis across_;
    detail::team_block block_;
};

} // namespace shmem
