#pragma once

#include "ir/kernel.hpp"

namespace sumac::detail::codegen {

struct simt_text_options {
    /// Whether the kernel finds its own arguments behind one pointer, as words.
    bool spills_arguments = false;
    /// How many tiles the device works on at once.
    std::size_t resident_tiles = 1;
    /// For PoCL, whose optimiser miscompiles kernels with barriers if it can see what a thread's
    /// number is.
    bool hides_thread_id = false;
    bool has_async_copies = false;
};

/// A kernel for CUDA, HIP and OpenCL, in the words of their dialect files. Its entry is
/// `sumac_chain`, which takes the kernel's arguments, `tables`, `faults`, `first` and `last`, and
/// has a block for each tile or, if it has accumulators, for each group.
struct simt_text {
    std::string body;
    std::string tables;
    std::size_t shared_bytes;
};
simt_text to_simt_text(const ir::kernel& k, const simt_text_options& options);

}  // namespace sumac::detail::codegen
