#include "gimmik_kernels.hpp"

#include <sumac/error.hpp>

#include "backends/gpu/gpu_backend.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <fstream>
#include <sstream>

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
    encode(map.data(), float64, 2, data, extents.data(), &pitch, box.data(), steps.data(), 0, 0, 0, 0);
    return gpu.upload(map);
}

}  // namespace

void for_each_gimmik_kernel(
    const Backend& cuda, const std::filesystem::path& folder, const product& task,
    const operands& args,
    const std::function<void(const std::string&, const std::function<void()>&)>& visit) {
    std::ifstream file(folder / "manifest.json");
    if (!file || cuda.space().runtime != "cuda") {
        throw std::runtime_error("GiMMiK needs a CUDA device, and a manifest in " + folder.string());
    }
    const auto manifest = nlohmann::json::parse(file);
    if (manifest["precision"] != name_of(task.type) || manifest["beta"] != task.beta ||
        manifest["n"] != args.n) {
        throw std::runtime_error(folder.string() + " was built for another precision, beta or n");
    }
    const auto& gpu = static_cast<const GpuBackend&>(cuda);
    const auto& driver = gpu.driver();
    const device_scope scope(driver, gpu.device());
    for (const auto& kernel : manifest["kernels"]) {
        std::ostringstream cubin;
        cubin << std::ifstream(folder / kernel["file"].get<std::string>(), std::ios::binary).rdbuf();
        handle module = nullptr;
        driver.load_module(&module, cubin.view().data());
        const owned_memory owner(
            module, [&](handle done) { gpu.release_when_idle([&] { driver.unload_module(done); }); });
        handle function = nullptr;
        driver.get_function(&function, module, "gimmik_mm");

        const auto& boxes = kernel["boxes"];
        const auto b_map = boxes.contains("b") ? tensor_map(gpu, args.b, task.a.cols, args.n, boxes["b"]) : nullptr;
        const auto c_map = boxes.contains("c") ? tensor_map(gpu, args.c, task.a.rows, args.n, boxes["c"]) : nullptr;
        const void* b = b_map ? b_map.get() : args.b;
        const void* c = c_map ? c_map.get() : args.c;
        std::array<void*, 2> values{&b, &c};
        const std::array<unsigned, 3> grid = kernel["grid"];
        const std::array<unsigned, 3> block = kernel["block"];
        visit(kernel["name"], [&] {
            driver.launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0,
                          gpu.stream(), values.data(), nullptr);
        });
    }
}

}  // namespace sumac::bench
