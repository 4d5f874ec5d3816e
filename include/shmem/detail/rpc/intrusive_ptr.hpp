// Shared ownership within one thread. With std::shared_ptr, each future would take several atomic
// instructions.
#pragma once

#include <utility>

namespace shmem::detail {

/// Owns an object from `new`, which has a member `references_` that starts at 0.
template <class T>
class intrusive_ptr {
public:
    intrusive_ptr() = default;

    explicit intrusive_ptr(T* object) noexcept : object_(object) {
        if (object_ != nullptr) {
            ++object_->references_;
        }
    }

    intrusive_ptr(const intrusive_ptr& other) noexcept : intrusive_ptr(other.object_) {}
    intrusive_ptr(intrusive_ptr&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

    intrusive_ptr& operator=(intrusive_ptr other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }

    ~intrusive_ptr() {
        if (object_ != nullptr && --object_->references_ == 0) {
            destroy(object_);
        }
    }

    explicit operator bool() const noexcept { return object_ != nullptr; }
    bool is_unique() const noexcept { return object_->references_ == 1; }
    T* get() const noexcept { return object_; }
    T& operator*() const noexcept { return *object_; }
    T* operator->() const noexcept { return object_; }

private:
    // Out of line, or GCC takes a second owner's use for a use after free.
    [[gnu::noinline]] static void destroy(T* object) noexcept { delete object; }

    T* object_ = nullptr;
};

} // namespace shmem::detail
