// An array whose elements are spread over a team.
#pragma once

#include "detail/arrays/blocks.hpp"
#include "detail/arrays/bulk_access.hpp"
#include "detail/arrays/element_names.hpp"
#include "detail/arrays/indexed_access.hpp"
#include "detail/rpc/visit_fwd.hpp"
#include "rma/global_ptr.hpp"

namespace shmem {

/// Indices of any integer type, from any range that knows its length.
template <class R>
concept index_range = std::ranges::sized_range<R> && std::ranges::input_range<R> &&
                      std::integral<std::ranges::range_value_t<R>>;

/// A fixed number of elements with global indices. Any member reaches any element without its owner's help.
template <transferable T>
class array : public detail::distributed {
public:
    /// The type of an element.
    using value_type = T;

    /// Collective. Throws on all members alike if their arguments differ or one has no room.
    array(const shmem::team& members, std::size_t size, distribution how = distribution::block(),
          const T& value = T())
        : how_(how), layout_(size, members.n_pes(), how),
          block_(members,
                 {"shmem::array",
                  detail::bytes_for(layout_.size_on(members.my_pe()), sizeof(T)),
                  alignof(T),
                  {size, how.block_size(size, members.n_pes()), sizeof(T)}},
                 [&](std::byte* block) {
                     std::uninitialized_fill_n(reinterpret_cast<T*>(block), layout_.size_on(members.my_pe()),
                                               value);
                 }) {
        block_.validate([&] {
            if (how.block_size(size, members.n_pes()) == 0) {
                detail::raise<std::invalid_argument>("shmem::array: the block size is 0.");
            }
        });
        detail::name_elements(block_, layout_, sizeof(T));
        enroll(block_.id());
    }

    /// The same, on the world.
    explicit array(std::size_t size, distribution how = distribution::block(), const T& value = T())
        : array(shmem::team::world(), size, how, value) {}

    /// The members, where the elements are among them, and the number of elements in all.
    ///@{
    const shmem::team& team() const noexcept { return block_.members(); }
    const partition& layout() const noexcept { return layout_; }
    std::size_t size() const noexcept { return layout_.size(); }
    ///@}

    /// The member that has an element. Throws std::out_of_range.
    int owner(std::size_t index) const { return layout_.place_of(checked(index)).pe; }

    /// This member's elements, in the order of their indices, and the index of one of them.
    ///@{
    std::span<T> local() { return {block_.mine<T>(), layout_.size_on(team().my_pe())}; }
    std::span<const T> local() const { return {block_.mine<T>(), layout_.size_on(team().my_pe())}; }
    std::size_t global_index(std::size_t local_index) const noexcept {
        return layout_.index_of(team().my_pe(), local_index);
    }
    ///@}

    /// A reference to an element on any member. An index past the end ends the job.
    ///@{
    global_ref<T> operator[](std::size_t index) noexcept { return element<T>(noted(index)); }
    global_ref<const T> operator[](std::size_t index) const noexcept {
        return element<const T>(noted(index));
    }
    ///@}

    /// The same, and a pointer that other PEs can use too. These throw std::out_of_range.
    ///@{
    global_ref<T> at(std::size_t index) { return element<T>(checked(index)); }
    global_ref<const T> at(std::size_t index) const { return element<const T>(checked(index)); }
    global_ptr<T> pointer_to(std::size_t index) { return {at(index).address(), at(index).pe()}; }
    ///@}

    // The operations on the elements from `first` on are one-sided, and take all PEs that have any at once.
    // They throw std::out_of_range.

    /// Reads them.
    void get(std::size_t first, std::span<T> values) const {
        get_nbi(first, values);
        shmem_quiet();
    }

    /// Writes them. It is complete when it returns.
    void put(std::size_t first, std::span<const T> values) {
        put_nbi(first, values);
        shmem_quiet();
    }

    /// Adds `scale` times each value to its element, atomically against other accumulates and nothing else.
    /// It is complete when it returns.
    void accumulate(std::size_t first, std::span<const T> values, T scale = 1)
        requires atomic_number<T>
    {
        accumulate_nbi(first, values, scale);
        shmem_quiet();
    }

    /// The same three, but complete only after a quiet or a barrier. Until then, get_nbi and put_nbi use
    /// `values`.
    ///@{
    void get_nbi(std::size_t first, std::span<T> values) const {
        for_each_piece("get", first, values.size(),
                       [&](const detail::blocks<T>& piece) { piece.get(values.data()); });
    }
    void put_nbi(std::size_t first, std::span<const T> values) {
        for_each_piece("put", first, values.size(),
                       [&](const detail::blocks<T>& piece) { piece.put(values.data()); });
    }
    void accumulate_nbi(std::size_t first, std::span<const T> values, T scale = 1)
        requires atomic_number<T>
    {
        for_each_piece("accumulate", first, values.size(),
                       [&](const detail::blocks<T>& piece) { piece.accumulate(values.data(), scale); });
    }
    ///@}

    /// Runs `f(element, args...)` or `f(index, element, args...)` on the element's owner, through a
    /// shmem::rpc. If `f` has a result, this gives a future of it. Throws std::out_of_range.
    template <remote_function F, class... Args>
    auto visit(std::size_t index, F f, Args&&... args) {
        return detail::element_calls<array>::visit(*this, layout_.place_of(checked(index)), f, args...);
    }

    /// A future of the element, through a shmem::rpc. Throws std::out_of_range.
    future<T> get_async(std::size_t index) const {
        return detail::element_calls<array>::get(*this, layout_.place_of(checked(index)));
    }

    // The indexed operations are one-sided, and complete when they return. Before they touch anything they
    // throw std::out_of_range for a bad index, and std::invalid_argument if the lengths differ.

    /// values[i] = (*this)[indices[i]].
    template <index_range Indices>
        requires std::ranges::forward_range<Indices>
    void get_indexed(const Indices& indices, std::span<T> values) const {
        detail::for_each_stretch<T, 1>("shmem::array::get_indexed", block_, layout_, indices, values.size(),
                                       [&](const std::byte* base, std::size_t position, auto... places) {
                                           shmemx_getmem_indexed(&values[position], base, sizeof(T),
                                                                 places...);
                                       });
    }

    /// The same, into a new vector.
    template <index_range Indices>
        requires std::ranges::forward_range<Indices>
    [[nodiscard]] std::vector<T> get_indexed(const Indices& indices) const {
        std::vector<T> values(std::ranges::size(indices));
        get_indexed(indices, values);
        return values;
    }

    /// (*this)[indices[i]] = values[i]. Of two values for one index, either may stay.
    template <index_range Indices>
        requires std::ranges::forward_range<Indices>
    void put_indexed(const Indices& indices, std::span<const T> values) {
        detail::for_each_stretch<T, 1>("shmem::array::put_indexed", block_, layout_, indices, values.size(),
                                       [&](std::byte* base, std::size_t position, auto... places) {
                                           shmemx_putmem_indexed(base, &values[position], sizeof(T),
                                                                 places...);
                                       });
        shmem_quiet();
    }

    /// Adds values[i] at indices[i], each atomically.
    template <index_range Indices>
        requires std::ranges::forward_range<Indices> && atomic_number<T>
    void add_indexed(const Indices& indices, std::span<const T> values) {
        using number = detail::library_number<T>;
        detail::for_each_stretch<T, sizeof(T)>(
            "shmem::array::add_indexed", block_, layout_, indices, values.size(),
            [&](std::byte* base, std::size_t position, auto... places) {
                shmemx_atomic_add_indexed(reinterpret_cast<number*>(base),
                                          reinterpret_cast<const number*>(&values[position]), places...);
            });
        shmem_quiet();
    }

    // The bulk operations are collective, and begin and end with a barrier. Each member passes its own
    // indices, as many as it likes. If one is out of range, the rest are served and all members throw
    // std::out_of_range. If a member has more or fewer values than indices, all throw std::invalid_argument.

    /// values[i] = (*this)[indices[i]].
    template <index_range Indices>
    void gather(const Indices& indices, std::span<T> values) const {
        detail::bulk_access<T> bulk("shmem::array::gather", block_, layout_);
        const auto agreement = bulk.agree(std::ranges::size(indices), values.size());
        if (agreement.all_mapped) {
            bulk.gather_by_loads(indices, values.data());
        } else if (agreement.is_narrow) {
            bulk.template gather<std::uint32_t>(indices, values.data());
        } else {
            bulk.template gather<std::uint64_t>(indices, values.data());
        }
    }

    /// The same, into a new vector.
    template <index_range Indices>
    [[nodiscard]] std::vector<T> gather(const Indices& indices) const {
        std::vector<T> values(std::ranges::size(indices));
        gather(indices, values);
        return values;
    }

    /// (*this)[indices[i]] = op((*this)[indices[i]], values[i]), one update at a time.
    template <index_range Indices, combiner<T> Op>
    void scatter(const Indices& indices, std::span<const T> values, Op op) {
        detail::bulk_access<T> bulk("shmem::array::scatter", block_, layout_);
        if (bulk.agree(std::ranges::size(indices), values.size()).is_narrow) {
            bulk.template scatter<std::uint32_t>(indices, values.data(), op);
        } else {
            bulk.template scatter<std::uint64_t>(indices, values.data(), op);
        }
    }

    /// Adds values[i] at indices[i].
    template <index_range Indices>
        requires combiner<std::plus<>, T>
    void scatter_add(const Indices& indices, std::span<const T> values) {
        scatter(indices, values, std::plus{});
    }

    /// Adds one amount at every index: a histogram.
    template <index_range Indices>
        requires combiner<std::plus<>, T>
    void scatter_add(const Indices& indices, const T& amount) {
        detail::bulk_access<T> bulk("shmem::array::scatter_add", block_, layout_);
        if (bulk.agree(0, 0).is_narrow) {
            bulk.template add_to_each<std::uint32_t>(indices, amount);
        } else {
            bulk.template add_to_each<std::uint64_t>(indices, amount);
        }
    }

private:
    friend detail::access;

    template <class Element>
    global_ref<Element> element(std::size_t index) const noexcept {
        const auto [member, offset] = layout_.place_of(index);
        return {block_.at<T>(member) + offset, block_.pe(member)};
    }

    std::span<T> own_elements() { return local(); }

    std::size_t noted(std::size_t index) const noexcept {
        block_.name().check_index("shmem::array: index", index, size());
        return index;
    }

    std::size_t checked(std::size_t index) const {
        if (index >= size()) {
            block_.name().raise<std::out_of_range>("shmem::array: index ", index, " is not below the size, ",
                                                   size(), ".");
        }
        return index;
    }

    void check_range(const char* routine, std::size_t first, std::size_t count) const {
        if (first > size() || count > size() - first) {
            block_.name().raise<std::out_of_range>("shmem::array::", routine, ": ", count,
                                                   " elements from index ", first, " run past the size, ",
                                                   size(), ".");
        }
    }

    /// What a member has of a range is the end of a block, whole blocks, and the start of one.
    void for_each_piece(const char* routine, std::size_t first, std::size_t count, const auto& visit) const {
        check_range(routine, first, count);
        const auto pes = static_cast<std::size_t>(team().n_pes());
        const std::size_t block = pes == 1 ? size() : layout_.block_size();
        const std::size_t members =
            count == 0 ? 0 : std::min((first + count - 1) / block - first / block + 1, pes);
        for (std::size_t step = 0; step < members; ++step) {
            const auto member = static_cast<int>((first / block + step) % pes);
            const std::size_t end = layout_.count_before(first + count, member);
            for (std::size_t offset = layout_.count_before(first, member); offset < end;) {
                const std::size_t length = std::min(block - offset % block, end - offset);
                const std::size_t blocks = length == block ? (end - offset) / block : 1;
                visit(detail::blocks<T>{block_.at<T>(member) + offset, block_.pe(member), block,
                                        layout_.index_of(member, offset) - first, pes * block, length,
                                        blocks});
                offset += length * blocks;
            }
        }
    }

    distribution how_;
    partition layout_;
    detail::team_block block_;
};

} // namespace shmem
