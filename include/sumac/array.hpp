#pragma once

#include <sumac/executor.hpp>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace sumac {

namespace detail {
/// Queues `count` copies of a value of `size` bytes.
SUMAC_API void fill(const Executor& exec, void* data, std::size_t count, const void* value,
                    std::size_t size);

/// Whether `user` can work in place on memory that `owner` allocated.
SUMAC_API bool can_use_memory(const Executor& user, const Executor& owner);

/// Orders the next work of `next` after the work queued on `previous`.
SUMAC_API void hand_over(const Executor& previous, const Executor& next);
}  // namespace detail

/// Values in an executor's memory, owned or viewed. A failed call leaves the array as it was.
template <typename T>
class array {
    static_assert(std::is_trivially_copyable_v<T>);
    using executor_ptr = std::shared_ptr<const Executor>;

public:
    using value_type = T;

    /// An empty array with no executor; it takes that of the first array assigned to it.
    array() = default;

    /// `size` uninitialized values. Throws AllocationError.
    explicit array(executor_ptr exec, std::size_t size = 0)
        : exec_(checked(std::move(exec))),
          home_(exec_),
          data_(exec_->alloc<T>(size)),
          size_(size) {}

    /// A copy of values on the host. Blocks.
    array(executor_ptr exec, std::span<const T> values) : array(std::move(exec), values.size()) {
        exec_->copy_from(exec_->get_master(), size_, values.data(), data_);
    }

    array(executor_ptr exec, std::initializer_list<T> values)
        : array(std::move(exec), std::span<const T>(values.begin(), values.size())) {}

    /// A copy of `other` on `exec`.
    array(executor_ptr exec, const array& other) : array(std::move(exec), other.size_) {
        copy_values(other);
    }

    /// Memory of `exec` that someone else owns, and keeps alive.
    static array view(executor_ptr exec, std::size_t size, T* data) {
        array result(std::move(exec));
        result.data_ = data;
        result.size_ = size;
        result.owning_ = false;
        return result;
    }

    array(const array& other) { *this = other; }
    /// Leaves `other` empty, with its executor.
    array(array&& other) noexcept {
        swap(other);
        other.exec_ = other.home_ = exec_;
    }

    /// Copies the values and keeps this array's executor. A view must have the same size.
    array& operator=(const array& other) {
        if (this == &other || (!exec_ && !other.exec_)) return *this;
        if (exec_ && size_ == other.size_) {
            copy_values(other);
        } else {
            require_owning();
            array(exec_ ? exec_ : other.exec_, other).swap(*this);
        }
        return *this;
    }

    /// Takes the memory if both have one executor and this array is no view; copies otherwise.
    // NOLINTNEXTLINE(performance-noexcept-move-constructor, bugprone-exception-escape)
    array& operator=(array&& other) {
        if (!owning_ || (exec_ && exec_ != other.exec_)) return *this = other;
        array(std::move(other)).swap(*this);
        return *this;
    }

    ~array() {
        if (!owning_ || !data_) return;
        try {
            detail::hand_over(*exec_, *home_);
        } catch (const std::exception&) {  // the device is gone, and its work with it
        }
        home_->free(data_);
    }

    T* get_data() noexcept { return data_; }
    const T* get_const_data() const noexcept { return data_; }
    std::size_t get_size() const noexcept { return size_; }
    const executor_ptr& get_executor() const noexcept { return exec_; }
    bool is_owning() const noexcept { return owning_; }

    /// Queues setting every value.
    void fill(const T& value) {
        if (size_ > 0) detail::fill(*exec_, data_, size_, &value, sizeof(T));
    }

    /// Changes the size and keeps the leading values. Throws std::invalid_argument for a view.
    void resize(std::size_t size) { reallocate(size, std::min(size, size_)); }
    /// Changes the size and leaves the values undefined. Throws std::invalid_argument for a view.
    void resize_and_reset(std::size_t size) { reallocate(size, 0); }

    /// Moves to another executor, with no copy if that one can use the memory in place.
    void set_executor(executor_ptr exec) {
        if (data_ && detail::can_use_memory(*checked(exec), *home_)) {
            detail::hand_over(*exec_, *exec);
            exec_ = std::move(exec);
        } else {
            array(std::move(exec), *this).swap(*this);
        }
    }

    /// A copy on the host. Blocks.
    std::vector<T> to_vector() const {
        std::vector<T> values(size_);
        if (size_ > 0) exec_->get_master()->copy_from(exec_, size_, data_, values.data());
        return values;
    }

    void swap(array& other) noexcept {
        std::swap(exec_, other.exec_);
        std::swap(home_, other.home_);
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(owning_, other.owning_);
    }

private:
    template <typename>
    friend class temporary_clone;

    static executor_ptr checked(executor_ptr exec) {
        if (!exec) throw std::invalid_argument("an array needs an executor, but it has none");
        return exec;
    }

    void require_owning() const {
        if (!owning_) throw std::invalid_argument("an array that is a view cannot change its size");
    }

    void copy_values(const array& other) {
        if (size_ > 0) exec_->copy_from(other.exec_, size_, other.data_, data_);
    }

    void reallocate(std::size_t size, std::size_t kept) {
        if (size == size_) return;
        require_owning();
        array larger(exec_, size);
        exec_->copy(kept, data_, larger.data_);
        swap(larger);
    }

    executor_ptr exec_;
    executor_ptr home_;  // allocated the memory; differs from exec_ after a move with no copy
    T* data_ = nullptr;
    std::size_t size_ = 0;
    bool owning_ = true;
};

/// An array's values on another executor, for the length of a scope: in place if that executor can
/// use the memory, and otherwise a copy. Changes reach the original unless `Array` is const.
template <typename Array>
class temporary_clone {
    using mutable_array = std::remove_const_t<Array>;

public:
    temporary_clone(std::shared_ptr<const Executor> exec, Array* original)
        : original_(original),
          clone_(original->exec_
                     ? mutable_array::view(original->exec_, original->size_, original->data_)
                     : mutable_array()) {
        clone_.home_ = original->home_;
        clone_.set_executor(std::move(exec));
    }

    temporary_clone(const temporary_clone&) = delete;
    temporary_clone& operator=(const temporary_clone&) = delete;

    ~temporary_clone() {
        try {
            if (original_) commit();
        } catch (const std::exception&) {  // `commit` is there for callers who must know
        }
    }

    /// Hands the values back now instead of in the destructor, which cannot report a failure.
    void commit() {
        Array* original = std::exchange(original_, nullptr);
        if (!original || !original->data_) return;
        if (clone_.data_ == original->data_) {
            detail::hand_over(*clone_.exec_, *original->exec_);
        } else if constexpr (!std::is_const_v<Array>) {
            *original = clone_;
        }
    }

    Array* get() noexcept { return &clone_; }
    Array* operator->() noexcept { return &clone_; }
    Array& operator*() noexcept { return clone_; }

private:
    Array* original_;
    mutable_array clone_;
};

template <typename Array>
temporary_clone<Array> make_temporary_clone(std::shared_ptr<const Executor> exec, Array* original) {
    return {std::move(exec), original};
}

}  // namespace sumac
