// A string or vector in a hash table, changed where it lies.
#pragma once

#include "../detail/hash_table/stored.hpp"

namespace shmem {

/// What a visitor can take in place of a `T&`, where T is a std::string or a std::vector of a transferable
/// type. Nothing is copied, and appending takes constant time on average. It lasts for the visitor's call.
/// Growth throws out_of_memory if there is no room, and any change of size invalidates pointers.
template <class T>
class sequence_ref {
public:
    /// The type of an element.
    using value_type = typename T::value_type;

    /// For the containers.
    sequence_ref(detail::stored<T>& value, detail::shard_directory& directory)
        : value_(value), directory_(directory) {
        value.bring_home(directory);
    }

    /// It cannot be copied, so that none outlives its visitor.
    ///@{
    sequence_ref(const sequence_ref&) = delete;
    sequence_ref& operator=(const sequence_ref&) = delete;
    ///@}

    /// As in std::vector. Indices are not checked.
    ///@{
    std::size_t size() const noexcept { return value_.size; }
    bool empty() const noexcept { return size() == 0; }
    value_type* data() const { return const_cast<value_type*>(value_.view().data()); }
    value_type* begin() const { return data(); }
    value_type* end() const { return data() + size(); }
    value_type& operator[](std::size_t index) const { return data()[index]; }
    value_type& front() const { return *data(); }
    value_type& back() const { return end()[-1]; }
    void push_back(const value_type& element) { append({std::addressof(element), 1}); }
    void pop_back() { value_.truncate(size() - 1, directory_); }
    void clear() { value_.truncate(0, directory_); }
    void resize(std::size_t count, const value_type& element = {}) {
        count > size() ? append(T(count - size(), element)) : value_.truncate(count, directory_);
    }
    ///@}

    /// Adds elements at the end.
    ///@{
    void append(view_t<T> elements) { value_.append(elements, directory_); }
    sequence_ref& operator+=(view_t<T> elements) {
        append(elements);
        return *this;
    }
    ///@}

    /// The elements as a std::string_view or a std::span.
    ///@{
    view_t<T> view() const { return value_.view(); }
    operator view_t<T>() const
        requires std::same_as<T, std::string>
    {
        return view();
    }
    ///@}

private:
    detail::stored<T>& value_;
    detail::shard_directory& directory_;
};

} // namespace shmem
