#pragma once

#include "passes/product_forms.hpp"

namespace sumac::detail::passes {

/// What holds of a program's steps however they are divided among kernels. It refers to both.
class program_analysis {
public:
    program_analysis(const ir::program& p, const device_profile& profile, bool exact);

    const term_forms& forms(std::size_t step, std::size_t term) const { return forms_[step][term]; }
    product_form form(std::size_t step, std::size_t term, product_policy policy) const {
        return form_under(policy, forms_[step], term);
    }
    /// Whether what a step writes to `writes[place]` is wanted by step `from` or later, or by the
    /// user.
    bool is_wanted(std::size_t step, std::size_t place, std::size_t from) const {
        return last_readers_[step][place] >= from;
    }
    /// Of a pointwise step at one point, in additions.
    double cost(std::size_t step) const { return costs_[step]; }

    const ir::program& program;
    const device_profile& device;

private:
    std::vector<std::vector<term_forms>> forms_;
    std::vector<std::vector<std::size_t>> last_readers_;
    std::vector<double> costs_;
};

/// Bounds the time to plan, and to compile one kernel.
inline constexpr std::size_t max_kernel_steps = 40;

/// Whether the steps can be one kernel: no element needs what another writes.
bool can_share_kernel(const ir::program& p, std::span<const ir::step> steps);

/// Consecutive steps on one set, which might be one kernel.
struct segment {
    const program_analysis& facts;
    std::size_t first, last;

    const ir::program& program() const { return facts.program; }
    std::span<const ir::step> steps() const {
        return std::span(program().steps).subspan(first, last - first);
    }
    int set() const { return program().set_of(steps().front()); }
    bool can_be_one_kernel() const { return can_share_kernel(program(), steps()); }
};

}  // namespace sumac::detail::passes
