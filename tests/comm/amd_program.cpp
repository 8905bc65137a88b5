// Compiles the library's kernels, a chain's that sends, and one that uses all of <mpi_kt.h>, for
// AMD's GPUs. The include folders come through CPATH. The kernel cache does not see included files,
// so it must be off.

#include "backends/gpu/compiler.hpp"
#include "codegen/simt_text.hpp"

#include <iostream>

using namespace sumac::detail;

int main() try {
    kernel_source all{
        "", "#define REAL float\n#define WIDTH 1\n#define THREADS 256\n#define WORD offset_t\n"};
    try {
        hiprtc().binary(all, "gfx942");
    } catch (const std::runtime_error& absent) {
        std::cout << "Skipped: " << absent.what() << '\n';
        return 77;
    }
    const ir::kernel sender{.real = ir::type::f32,
                            .settings = {.threads = 64, .registers = 128},
                            .arguments = {{ir::argument::kind::pointer, 0, ir::type::f32, true}},
                            .takes_list = true,
                            .sent = {0}};
    all.body = codegen::to_simt_text(sender, {}).body;
    hiprtc().binary(all, "gfx942");
    all.body = R"(
        #define OMPI_SKIP_MPICXX
        #define MPICH_SKIP_MPICXX
        #include "script.cu"
        #include "comm/kernels/arguments.hpp"
        #include "comm/kernels/gather.cuh"
        #include "comm/kernels/halo.cuh"
        #include "comm/kernels/queue.cuh"
    )";
    for (const char* target : {"gfx90a", "gfx942"}) {
        const auto binary = hiprtc().binary(all, target);
        for (const char* kernel : {"script_kernel", "sumac_halo_start", "sumac_queue_wait"}) {
            if (binary.find(kernel) == std::string::npos) throw std::runtime_error(kernel);
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
