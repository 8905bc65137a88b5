#include "backends/simt/cost_model.hpp"
namespace sumac::detail {
kernel_choice choose_kernel(const product&, const simt_target&) { return {*kernel_spec::parse("unrolled threads=128 width=1 slices=1"), ""}; }
std::vector<kernel_spec> candidate_kernels(const product&, const simt_target&) { return {}; }
std::vector<kernel_spec> neighbour_kernels(const product&, const simt_target&, const kernel_spec&) { return {}; }
}
