#include "ranks.hpp"

#include <sumac/devices.hpp>
#include <sumac/gpu_executor.hpp>

#include <dlfcn.h>

#include <numeric>

namespace sumac::test {
namespace {

std::function<void(int)> error_action;

void handle(MPI_Comm* /*comm*/, int* error, ...) { error_action(*error); }

using emulated_kernel = void (*)(script*, int, int);

/// Null unless the driver is cuda_on_cpu.
emulated_kernel find_emulation() {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return driver ? reinterpret_cast<emulated_kernel>(dlsym(driver, "run_script_as_kernel"))
                  : nullptr;
}

std::shared_ptr<const Executor> on_gpu(const std::string& memory, const cuda_stream& stream) {
    std::shared_ptr<CudaAllocatorBase> allocator = std::make_shared<CudaAllocator>();
    if (memory == "async") allocator = std::make_shared<CudaAsyncAllocator>(stream.get());
    if (memory == "unified") allocator = std::make_shared<CudaUnifiedAllocator>(0);
    if (memory == "pinned") allocator = std::make_shared<CudaHostAllocator>(0);
    return CudaExecutor::create(0, make_executor("reference"), allocator, stream.get());
}

}  // namespace

values pattern(std::size_t count, int rank, int round) {
    values result(count);
    std::iota(result.begin(), result.end(), 0x1010101 * (rank + 1) + 1000 * round);
    return result;
}

void* driver_function(const char* name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

testing::AssertionResult captured_errors::contains(const std::string& words) const {
    const auto text = testing::internal::GetCapturedStderr();
    if (text.find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "'" << words << "' is not in '" << text << "'";
}

error_handler::error_handler(MPI_Comm comm, std::function<void(int)> action) : comm_(comm) {
    error_action = std::move(action);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

void OnRanks::SetUp() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;

    const std::string memory = GetParam().substr(GetParam().find('_') + 1);
    in_kernel = GetParam().starts_with("kernel");
    const bool has_gpu = CudaExecutor::get_num_devices() > 0;
    has_real_gpu = has_gpu && !find_emulation();
#ifndef SUMAC_TEST_NVCC
    if (in_kernel && has_real_gpu) GTEST_SKIP() << "the tests were built without nvcc";
#endif
    try {
        if (has_gpu || in_kernel) stream = {0, true}, script_stream_ = {0, true};
        if (memory == "reference" || memory == "opencl" || memory == "hip" || memory == "host") {
            exec = make_executor(memory == "host" ? "omp" : memory);
        } else {
            exec = on_gpu(memory, stream);
        }
    } catch (const std::invalid_argument& absent) {
        GTEST_SKIP() << absent.what();
    }
    script_ = array<script>(has_gpu ? on_gpu("pinned", script_stream_) : exec->get_master(), 1);
    program = script_.get_data();
    *program = {};
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
}

void OnRanks::TearDown() {
    for (auto& request : requests) EXPECT_EQ(MPI_Request_free(&request), MPI_SUCCESS);
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
}

void OnRanks::adopt(MPI_Request request) {
    EXPECT_EQ(MPIX_Get_drequest(request, &program->requests[requests.size()]), MPI_SUCCESS);
    requests.push_back(request);
}

void OnRanks::send(const array<int>& data, int peer, int tag, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Send_init(data.get_const_data(), count < 0 ? static_cast<int>(data.get_size()) : count,
                  MPI_INT, peer, tag, comm, &request);
    adopt(request);
}

void OnRanks::receive(array<int>& data, int peer, int tag, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Recv_init(data.get_data(), count < 0 ? static_cast<int>(data.get_size()) : count, MPI_INT,
                  peer, tag, comm, &request);
    adopt(request);
}

void OnRanks::launch(const std::vector<step>& steps, int blocks) {
    exec->synchronize();
    std::copy(steps.begin(), steps.end(), program->steps);
    program->length = static_cast<int>(steps.size());
#ifdef SUMAC_TEST_NVCC
    if (in_kernel && has_real_gpu) {
        const int threads = needs_whole_blocks(*program) ? 96 : 1;
        EXPECT_EQ(launch_script(program, blocks, threads, script_stream_.get()), 0);
        return;
    }
#endif
    const emulated_kernel on_cpu = [](script* all, int part, int parts) {
        run_script(*all, part, parts, part == 0);
    };
    for (int part = 0; part < blocks; ++part) {
        threads_.push_back(std::async(std::launch::async, in_kernel ? find_emulation() : on_cpu,
                                      program, part, blocks));
    }
}

std::vector<step> OnRanks::finish() {
    threads_.clear();
    script_.get_executor()->synchronize();
    return {program->results, program->results + program->length};
}

std::vector<step> OnRanks::run(const std::vector<step>& steps, int blocks) {
    launch(steps, blocks);
    return finish();
}

}  // namespace sumac::test

int main(int argc, char** argv) {                 // NOLINT(bugprone-exception-escape)
    sumac::detail::kt::announce_kernels("cuda");  // as <mpi_kt.h> does under nvcc
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0) GTEST_FLAG_SET(brief, true);
    testing::InitGoogleTest(&argc, argv);
    const int failed = RUN_ALL_TESTS();
    return MPI_Finalize() != MPI_SUCCESS || failed;
}
