// Gives Sumac a stream and a stream-ordered allocator. For AMD, change the one line below.

#include <sumac/sumac.hpp>

#include <iostream>

using vendor = sumac::vendor::cuda;

int main() try {
    if (sumac::GpuExecutor<vendor>::get_num_devices() == 0) {
        std::cout << "Skipped: there is no GPU of this vendor\n";
        return 77;
    }
    // With this vendor, these are cuda_stream, CudaAsyncAllocator and CudaExecutor.
    const auto host = sumac::OmpExecutor::create();
    const sumac::gpu_stream<vendor> stream{0, /* non_blocking */ true};
    const auto allocator = std::make_shared<sumac::GpuAsyncAllocator<vendor>>(stream.get());
    const auto gpu = sumac::GpuExecutor<vendor>::create(0, host, allocator, stream.get());

    const sumac::Operator<float> twice(gpu, {1, 1, {{0, 0, 2}}});
    sumac::array<float> b(host, {1, 2, 3});
    sumac::array<float> c(gpu, 3);
    const sumac::timer clock(gpu);
    {
        // Freed in the stream's order, so it may die while the kernel is still queued.
        const sumac::array<float> on_gpu(gpu, b);
        twice.apply({on_gpu.get_const_data(), 1, 3}, {c.get_data(), 1, 3});
    }
    std::cout << "That took " << 1e6 * clock.seconds() << " us\n";

    c.set_executor(host);
    return c.get_data()[2] == 6 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
