#include "support/host_memory.hpp"

#include <cstdlib>
#include <new>

sumac::test::allocation_record& sumac::test::allocations() {
    static thread_local allocation_record record;
    return record;
}

bool sumac::test::records_allocations() {
    const auto before = allocations().count;
    operator delete(operator new(1));
    return allocations().count > before;
}

// Weak, since TSan must have its own.
[[gnu::weak]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    auto& record = sumac::test::allocations();
    record.bytes += bytes;
    return ++record.count == record.failing ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
}

[[gnu::weak]] void* operator new(std::size_t bytes) {
    if (void* pointer = operator new(bytes, std::nothrow)) return pointer;
    throw std::bad_alloc();
}

[[gnu::weak]] void operator delete(void* pointer) noexcept { std::free(pointer); }
[[gnu::weak]] void operator delete(void* pointer, std::size_t /*bytes*/) noexcept {
    std::free(pointer);
}
[[gnu::weak]] void operator delete(void* pointer, const std::nothrow_t& /*tag*/) noexcept {
    std::free(pointer);
}
