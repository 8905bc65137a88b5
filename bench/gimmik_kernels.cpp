#include "gimmik_kernels.hpp"

#include <sumac/error.hpp>

#include "backends/gpu/gpu_backend.hpp"
#include "core/atomic_file.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <fstream>

namespace sumac::bench {
namespace {

using namespace detail;

/// A tensor map of an f64 matrix, on the device.
owned_memory tensor_map(const GpuBackend& gpu, const void* data, std::uint64_t rows,
                        std::uint64_t n, std::array<std::uint32_t, 2> box) {
    static const vendor_library driver{
        {"the CUDA driver", {"libcuda.so.1"}},
        [](const char* call, int status) { throw VendorError(call, status, "bad tensor map"); }};
    const vendor_call<void*, int, unsigned, const void*, const std::uint64_t*, const std::uint64_t*,
                      const std::uint32_t*, const std::uint32_t*, int, int, int, int>
        encode(driver, "cuTensorMapEncodeTiled");
    constexpr int float64 = 8;
    const std::array<std::uint64_t, 2> extents{n, rows};
    const std::uint64_t pitch = n * sizeof(double);
    const std::array<std::uint32_t, 2> steps{1, 1};
    alignas(64) std::array<std::byte, 128> map{};
    encode(map.data(), float64, 2, data, extents.data(), &pitch, box.data(), steps.data(), 0, 0, 0,
           0);
    return gpu.upload(map);
}

class gimmik_kernel {
public:
    gimmik_kernel(const GpuBackend& gpu, const app::benchmark_case& on,
                  const std::filesystem::path& folder, const nlohmann::json& description)
        : gpu_(gpu),
          grid_(description["grid"]),
          block_(description["block"]),
          b_(on.args.b),
          c_(on.args.c) {
        const auto& driver = gpu.driver();
        const device_scope scope(driver, gpu.device());
        const auto cubin = read_file(folder / description["file"].get<std::string>()).value();
        handle module = nullptr;
        driver.load_module(&module, cubin.data());
        module_ = {module, [&](handle done) {
                       gpu.release_when_idle([&] { driver.unload_module(done); });
                   }};
        driver.get_function(&function_, module, "gimmik_mm");

        const auto map_if_wanted = [&](const char* name, const void*& operand, int rows) {
            if (!description["boxes"].contains(name)) return;
            maps_.push_back(tensor_map(gpu, operand, rows, on.args.n, description["boxes"][name]));
            operand = maps_.back().get();
        };
        map_if_wanted("b", b_, on.task.a.cols);
        map_if_wanted("c", c_, on.task.a.rows);
    }

    void launch() {
        const device_scope scope(gpu_.driver(), gpu_.device());
        std::array<void*, 2> values{&b_, &c_};
        gpu_.driver().launch(function_, grid_[0], grid_[1], grid_[2], block_[0], block_[1],
                             block_[2], 0, gpu_.stream(), values.data(), nullptr);
    }

private:
    const GpuBackend& gpu_;
    std::array<unsigned, 3> grid_, block_;
    const void* b_;
    const void* c_;
    owned_memory module_;
    handle function_ = nullptr;
    std::vector<owned_memory> maps_;
};

}  // namespace

app::launcher_list gimmik_kernels(const app::benchmark_case& on,
                                  const std::filesystem::path& folder) {
    std::ifstream file(folder / "manifest.json");
    if (!file || on.backend.space().runtime != "cuda") {
        throw std::runtime_error("GiMMiK needs a CUDA device, and a manifest in " +
                                 folder.string());
    }
    const auto manifest = nlohmann::json::parse(file);
    if (manifest["precision"] != std::string(name_of(on.task.type)) ||
        manifest["beta"] != on.task.beta || manifest["n"] != on.args.n) {
        throw std::runtime_error(folder.string() + " was built for another precision, beta or n");
    }
    app::launcher_list kernels;
    for (const auto& description : manifest["kernels"]) {
        kernels.emplace_back([kernel = std::make_shared<gimmik_kernel>(
                                  static_cast<const GpuBackend&>(on.backend), on, folder,
                                  description)] { kernel->launch(); });
    }
    return kernels;
}

}  // namespace sumac::bench
