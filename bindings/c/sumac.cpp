#include <sumac/sumac.hpp>

#include "calls.hpp"
#include "core/forked_process.hpp"
#include "matrices.hpp"

#include <array>
#include <cstdio>
#include <variant>

struct sumac_stream {
    std::shared_ptr<const void> owner;
    void* native = nullptr;
};

struct sumac_operator {
    std::size_t rows;
    std::size_t cols;
    std::variant<sumac::Operator<float>, sumac::Operator<double>, sumac::HostOperator<float>,
                 sumac::HostOperator<double>>
        product;
};

namespace {

using namespace sumac;
using namespace sumac::c_interface;
using executor_ptr = std::shared_ptr<const Executor>;

/// Not a string: a failure to allocate must be reported too, and so must one during exit.
thread_local std::array<char, 4096> last_error;

executor_ptr executor_named(const char* device) {
    return make_executor(detail::surviving_device(required(device, "the device's name")));
}

template <typename Vendor>
sumac_stream stream_on(const GpuExecutor<Vendor>& gpu) {
    const auto stream = std::make_shared<gpu_stream<Vendor>>(gpu.get_device_id(), true);
    return {stream, stream->get()};
}

template <typename Vendor>
executor_ptr gpu_with(const GpuExecutor<Vendor>& gpu, sumac_allocator allocator, void* native) {
    const int id = gpu.get_device_id();
    const auto stream = static_cast<typename Vendor::stream>(native);
    const auto with = [&](auto chosen) {
        return GpuExecutor<Vendor>::create(id, gpu.get_master(),
                                           std::make_shared<decltype(chosen)>(chosen), stream);
    };
    if (allocator == SUMAC_ALLOCATOR_ASYNC) return with(GpuAsyncAllocator<Vendor>(stream));
    if (allocator == SUMAC_ALLOCATOR_UNIFIED) return with(GpuUnifiedAllocator<Vendor>(id));
    if (allocator == SUMAC_ALLOCATOR_HOST) return with(GpuHostAllocator<Vendor>(id));
    return with(GpuAllocator<Vendor>());
}

executor_ptr executor_with(const char* device, sumac_allocator allocator, void* stream) {
    if (allocator < SUMAC_ALLOCATOR_DEVICE || allocator > SUMAC_ALLOCATOR_HOST) {
        throw std::invalid_argument("there is no allocator " + std::to_string(allocator));
    }
    auto exec = executor_named(device);
    if (const auto* gpu = dynamic_cast<const CudaExecutor*>(exec.get())) {
        return gpu_with(*gpu, allocator, stream);
    }
    if (const auto* gpu = dynamic_cast<const HipExecutor*>(exec.get())) {
        return gpu_with(*gpu, allocator, stream);
    }
    if (stream) throw std::invalid_argument(exec->get_description() + " takes no stream");
    if (allocator != SUMAC_ALLOCATOR_DEVICE && exec->get_master() != exec) {
        throw std::invalid_argument(exec->get_description() + " has only SUMAC_ALLOCATOR_DEVICE");
    }
    return exec;
}

template <typename T, typename Matrix>
sumac_status create_operator(const sumac_executor* executor, const Matrix& matrix, T alpha, T beta,
                             const sumac_plan_options* options, sumac_operator** op) noexcept {
    return create(op, [&]() -> sumac_operator {
        const auto& exec = executor_of(executor);
        static_assert(
            offsetof(sumac_plan_options, host_operands) + sizeof(int) == sizeof *options,
            "name the last field here, and leave no padding, which callers need not zero");
        const auto given = known_options(options, "sumac_plan_options",
                                         offsetof(sumac_plan_options, host_operands) + sizeof(int));
        const plan_options plan{given.columns, given.tuning_budget, !given.ignore_database};
        const sparse_matrix<T> a = matrix();
        // A CPU needs no pipeline, and takes calls from many threads at once without one.
        if (given.host_operands && exec->get_master() != exec) {
            return {a.rows, a.cols, HostOperator<T>({exec}, a, alpha, beta, plan)};
        }
        return {a.rows, a.cols, Operator<T>(exec, a, alpha, beta, plan)};
    });
}

template <typename T>
auto from_file(const char* file) {
    return [=] { return read_operator<T>(required(file, "the file's name")); };
}

template <typename T>
sumac_status apply_operator(const sumac_operator* op, std::size_t n, const T* b, std::size_t ldb,
                            T* c, std::size_t ldc) noexcept {
    return guarded([&] {
        const auto* product = &required(op, "the operator")->product;
        const matrix_view<const T> input(b, op->cols, n, ldb);
        const matrix_view<T> output(c, op->rows, n, ldc);
        if (const auto* plain = std::get_if<Operator<T>>(product)) {
            plain->apply(input, output);
        } else if (const auto* piped = std::get_if<HostOperator<T>>(product)) {
            piped->apply(input, output);
        } else {
            throw std::invalid_argument(sizeof(T) == 4
                                            ? "the operator is in f64, but B and C are in f32"
                                            : "the operator is in f32, but B and C are in f64");
        }
    });
}

}  // namespace

sumac_status sumac::c_interface::current_failure() noexcept {
    const auto failure = [](sumac_status status, const char* text) {
        std::snprintf(last_error.data(), last_error.size(), "%s", text);
        return status;
    };
    try {
        throw;
    } catch (const std::invalid_argument& error) {
        return failure(SUMAC_ERROR_INVALID_ARGUMENT, error.what());
    } catch (const std::bad_alloc& error) {
        return failure(SUMAC_ERROR_OUT_OF_MEMORY, error.what());
    } catch (const VendorError& error) {
        return failure(SUMAC_ERROR_VENDOR, error.what());
    } catch (const std::exception& error) {
        return failure(SUMAC_ERROR_RUNTIME, error.what());
    } catch (...) {
        return failure(SUMAC_ERROR_RUNTIME, "an unknown exception was thrown");
    }
}

const char* sumac_last_error() { return last_error.data(); }

const char* sumac_version() { return SUMAC_VERSION; }

sumac_status sumac_stream_create(const char* device, sumac_stream** stream) {
    return create(stream, [&] {
        const auto exec = executor_named(device);
        if (const auto* gpu = dynamic_cast<const CudaExecutor*>(exec.get())) return stream_on(*gpu);
        if (const auto* gpu = dynamic_cast<const HipExecutor*>(exec.get())) return stream_on(*gpu);
        return sumac_stream{};
    });
}

void sumac_stream_destroy(sumac_stream* stream) { delete stream; }

void* sumac_stream_native(const sumac_stream* stream) { return stream ? stream->native : nullptr; }

sumac_status sumac_executor_create(const char* device, sumac_executor** executor) {
    return create(executor, [&] { return sumac_executor{executor_named(device)}; });
}

sumac_status sumac_executor_create_with(const char* device, sumac_allocator allocator,
                                        void* native_stream, sumac_executor** executor) {
    return create(executor,
                  [&] { return sumac_executor{executor_with(device, allocator, native_stream)}; });
}

void sumac_executor_destroy(sumac_executor* executor) { delete executor; }

const char* sumac_executor_description(const sumac_executor* executor) {
    return executor ? executor->description.c_str() : "";
}

sumac_status sumac_executor_synchronize(const sumac_executor* executor) {
    return guarded([&] { executor_of(executor)->synchronize(); });
}

sumac_status sumac_executor_wait(const sumac_executor* executor, const sumac_executor* other) {
    return guarded([&] { executor_of(executor)->wait(executor_of(other)->record()); });
}

sumac_status sumac_allocate(const sumac_executor* executor, size_t count, size_t size,
                            void** pointer) {
    return guarded([&] {
        *required(pointer, "the place for the pointer") = nullptr;
        const auto bytes = size == 0 ? 0 : detail::byte_count(count, size);
        *pointer = executor_of(executor)->alloc<std::byte>(bytes);
    });
}

void sumac_free(const sumac_executor* executor, void* pointer) {
    if (executor) executor->exec->free(pointer);
}

sumac_status sumac_copy(const sumac_executor* to, void* destination, const sumac_executor* from,
                        const void* source, size_t bytes) {
    return guarded([&] {
        const auto* known = to ? to : from;
        const auto host = known ? known->exec->get_master() : ReferenceExecutor::create();
        (to ? to->exec : host)
            ->copy_from(from ? from->exec : host, bytes, static_cast<const std::byte*>(source),
                        static_cast<std::byte*>(destination));
    });
}

sumac_status sumac_operator_create_f32(const sumac_executor* executor, size_t m, size_t k,
                                       const float* a, size_t row_stride, size_t column_stride,
                                       float alpha, float beta, const sumac_plan_options* options,
                                       sumac_operator** op) {
    return create_operator(
        executor, [=] { return from_dense(m, k, a, row_stride, column_stride); }, alpha, beta,
        options, op);
}

sumac_status sumac_operator_create_f64(const sumac_executor* executor, size_t m, size_t k,
                                       const double* a, size_t row_stride, size_t column_stride,
                                       double alpha, double beta, const sumac_plan_options* options,
                                       sumac_operator** op) {
    return create_operator(
        executor, [=] { return from_dense(m, k, a, row_stride, column_stride); }, alpha, beta,
        options, op);
}

sumac_status sumac_operator_create_sparse_f32(const sumac_executor* executor, size_t m, size_t k,
                                              size_t count, const int* rows, const int* columns,
                                              const float* values, float alpha, float beta,
                                              const sumac_plan_options* options,
                                              sumac_operator** op) {
    return create_operator(
        executor, [=] { return from_entries(m, k, count, rows, columns, values); }, alpha, beta,
        options, op);
}

sumac_status sumac_operator_create_sparse_f64(const sumac_executor* executor, size_t m, size_t k,
                                              size_t count, const int* rows, const int* columns,
                                              const double* values, double alpha, double beta,
                                              const sumac_plan_options* options,
                                              sumac_operator** op) {
    return create_operator(
        executor, [=] { return from_entries(m, k, count, rows, columns, values); }, alpha, beta,
        options, op);
}

sumac_status sumac_operator_read_f32(const sumac_executor* executor, const char* file, float alpha,
                                     float beta, const sumac_plan_options* options,
                                     sumac_operator** op) {
    return create_operator(executor, from_file<float>(file), alpha, beta, options, op);
}

sumac_status sumac_operator_read_f64(const sumac_executor* executor, const char* file, double alpha,
                                     double beta, const sumac_plan_options* options,
                                     sumac_operator** op) {
    return create_operator(executor, from_file<double>(file), alpha, beta, options, op);
}

void sumac_operator_destroy(sumac_operator* op) { delete op; }

size_t sumac_operator_rows(const sumac_operator* op) { return op ? op->rows : 0; }

size_t sumac_operator_cols(const sumac_operator* op) { return op ? op->cols : 0; }

sumac_status sumac_operator_apply_f32(const sumac_operator* op, size_t n, const float* b,
                                      size_t ldb, float* c, size_t ldc) {
    return apply_operator(op, n, b, ldb, c, ldc);
}

sumac_status sumac_operator_apply_f64(const sumac_operator* op, size_t n, const double* b,
                                      size_t ldb, double* c, size_t ldc) {
    return apply_operator(op, n, b, ldb, c, ldc);
}
