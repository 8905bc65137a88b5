#include "xsmm_kernel.hpp"

#include "backends/host/column_split.hpp"
#include "core/shared_library.hpp"
#include "plan/dense_gemm.hpp"

#ifdef SUMAC_HAS_XSMM
#include <libxsmm.h>
#endif

#include <cstdlib>

namespace sumac::bench {
namespace {

using namespace detail;

/// Columns in one call when streaming: a whole number of vectors that divides the default n.
constexpr int streaming_columns = 64;

struct xsmm_kernel {
    std::shared_ptr<void> handle;
    void (*execute)(const void* handle, const void* b, void* c);
};

using xsmm_maker =
    std::function<std::vector<xsmm_kernel>(const product&, int n, int ld, bool non_temporal)>;

xsmm_kernel make_version_2(const shared_library& library, const product& task, int n, int ld,
                           bool non_temporal, void (*timer)()) {
    const auto create =
        library.function<void*(int, int, int, int, int, int, int, const void*, const void*,
                               const void*, int, void (*)())>("libxsmm_fsspmdm_create");
    void* handle = with_type(task.type, [&](auto zero) {
        const decltype(zero) alpha = 1;
        const auto beta = static_cast<decltype(zero)>(task.beta);
        return create(task.type == precision::f32 ? 1 : 0, task.a.rows, n, task.a.cols, task.a.cols,
                      ld, ld, &alpha, &beta, dense_bytes(task).data(), non_temporal, timer);
    });
    return {owned_memory{handle, library.function<void(void*)>("libxsmm_fsspmdm_destroy")},
            library.function<void(const void*, const void*, void*)>("libxsmm_fsspmdm_execute")};
}

xsmm_maker version_2(const shared_library& library) {
    library.function<void()>("libxsmm_init")();
    return [library](const product& task, int n, int ld, bool non_temporal) {
        // In cache it races its own kernels, as PyFR has it do.
        if (n == ld) {
            return std::vector{make_version_2(library, task, n, ld, non_temporal,
                                              library.function<void()>("libxsmm_timer_tick"))};
        }
        // That race repeats one block, so here the benchmark races all four on the real operands.
        std::vector<xsmm_kernel> kernels;
        for (const char* hint : {"1", "2", "3", "4"}) {
            setenv("LIBXSMM_FSSPMDM_HINT", hint, 1);
            kernels.push_back(make_version_2(library, task, n, ld, non_temporal, nullptr));
        }
        unsetenv("LIBXSMM_FSSPMDM_HINT");
        return kernels;
    };
}

#ifdef SUMAC_HAS_XSMM
template <typename T, auto Create, auto Execute, auto Destroy>
xsmm_kernel make_version_1(const product& task, int n, int ld, bool non_temporal) {
    const auto a = dense_bytes(task);
    auto* handle =
        Create(task.a.rows, n, task.a.cols, task.a.cols, ld, ld, 1, static_cast<T>(task.beta),
               non_temporal, reinterpret_cast<const T*>(a.data()));
    using pointer = decltype(handle);
    return {owned_memory{handle, [](void* done) { Destroy(static_cast<pointer>(done)); }},
            [](const void* kernel, const void* b, void* c) {
                Execute(static_cast<pointer>(const_cast<void*>(kernel)), static_cast<const T*>(b),
                        static_cast<T*>(c));
            }};
}
#endif

xsmm_maker version_1() {
#ifdef SUMAC_HAS_XSMM
    libxsmm_init();
    return [](const product& task, int n, int ld, bool non_temporal) -> std::vector<xsmm_kernel> {
        if (n % 16 != 0) return {};
        const auto make = task.type == precision::f32
                              ? make_version_1<float, libxsmm_sfsspmdm_create,
                                               libxsmm_sfsspmdm_execute, libxsmm_sfsspmdm_destroy>
                              : make_version_1<double, libxsmm_dfsspmdm_create,
                                               libxsmm_dfsspmdm_execute, libxsmm_dfsspmdm_destroy>;
        return {make(task, n, ld, non_temporal)};
    };
#else
    throw std::runtime_error("this program was built without libxsmm; pass --xsmm-library");
#endif
}

std::function<void()> launcher_of(const xsmm_kernel& kernel, const app::benchmark_case& on,
                                  std::size_t block) {
    const auto& args = on.args;
    if (block == args.n) return [=] { kernel.execute(kernel.handle.get(), args.b, args.c); };
    return [=, size = size_of(on.task.type), threads = on.backend.properties().compute_units] {
        split_columns(args.n, block, threads, [&](std::size_t first, std::size_t count) {
            for (auto at = first * size; at < (first + count) * size; at += block * size) {
                kernel.execute(kernel.handle.get(), static_cast<const std::byte*>(args.b) + at,
                               static_cast<std::byte*>(args.c) + at);
            }
        });
    };
}

void add_launchers(const xsmm_maker& make, const app::benchmark_case& on, bool non_temporal,
                   app::launcher_list& list) {
    const auto n = on.args.n;
    const std::size_t block = n <= most_block_columns ? n : streaming_columns;
    // It takes only beta 0 and 1, and 32-bit offsets.
    if ((on.task.beta != 0 && on.task.beta != 1) || n % block != 0 ||
        n * size_of(on.task.type) * std::max(on.task.a.rows, on.task.a.cols) >> 31 != 0) {
        return;
    }
    for (const auto& kernel :
         make(on.task, static_cast<int>(block), static_cast<int>(n), non_temporal)) {
        if (kernel.handle) list.push_back(launcher_of(kernel, on, block));
    }
}

}  // namespace

app::rival xsmm_rival(const std::filesystem::path& library) {
    const auto make = library.empty() ? version_1() : version_2({"libxsmm", {absolute(library)}});
    return {"xsmm", [make](const app::benchmark_case& on) {
                app::launcher_list list;
                add_launchers(make, on, false, list);
                if (on.task.beta == 0 && on.args.n > most_block_columns)
                    add_launchers(make, on, true, list);
                return list;
            }};
}

}  // namespace sumac::bench
