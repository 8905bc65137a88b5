#pragma once

#include <sys/mman.h>

#include <cstddef>

namespace sumac::test {

/// What this thread has asked of `operator new`, which the tests replace.
struct allocation_record {
    std::size_t count = 0;
    std::size_t bytes = 0;
    /// The allocation that brings `count` to this value throws std::bad_alloc.
    std::size_t failing = 0;
};

allocation_record& allocations();
/// False where a sanitizer has replaced `operator new` instead.
bool records_allocations();

/// Address space that takes memory only where it is written.
class sparse_memory {
public:
    explicit sparse_memory(std::size_t bytes)
        : bytes_(bytes),
          data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
    sparse_memory(const sparse_memory&) = delete;
    sparse_memory& operator=(const sparse_memory&) = delete;
    ~sparse_memory() { munmap(data_, bytes_); }

    /// Null if the system refused.
    template <typename T = float>
    T* get() const {
        return data_ == MAP_FAILED ? nullptr : static_cast<T*>(data_);
    }

private:
    std::size_t bytes_;
    void* data_;
};

}  // namespace sumac::test
