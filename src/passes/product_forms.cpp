#include "passes/product_forms.hpp"

#include "core/arithmetic.hpp"

#include <algorithm>
#include <limits>

namespace sumac::detail::passes {
namespace {

constexpr double impossible = std::numeric_limits<double>::infinity();

struct line_work {
    double accesses = 0, multiplications = 0;
};

/// For one variable.
line_work work_of(const line_lists& parts, int variables, const device_profile& device) {
    line_work work;
    for (const auto& classes : parts) {
        for (const auto& one : classes) {
            const auto entries = one.nnz();
            // A class is a task. One that hardly repeats leaves lanes idle in a usual tile, and
            // fetches a constant for each multiplication.
            const bool repeats = one.lines() >= 4;
            double lines =
                repeats ? one.lines()
                : device.has_threads
                    ? round_up(4 * one.lines() * variables, device.lanes) / (4.0 * variables)
                    : one.lines() + 4.0 / variables;
            // A double takes a thread two more instructions to name. With few, long lines the rest
            // of the block waits for that.
            if (device.has_threads && device.scratch_rate < device.lanes && one.lines() < 8 &&
                entries > 36)
                lines *= 2.5;
            // Each result is written, and read again.
            work.accesses += lines * (one.cols + 2.0 * one.rows);
            work.multiplications += (repeats ? 1 : 1.5) * lines * double(entries);
        }
    }
    return work;
}

double cycles_of(double accesses, double multiplications, double rate,
                 const device_profile& device) {
    const double moving = accesses / device.scratch_rate, computing = multiplications / rate;
    return std::max(moving, computing) + 0.5 * std::min(moving, computing);
}

product_form own_form(const term_forms& forms, product_policy policy) {
    auto cycles = forms.cycles;
    cycles[1] = std::max(cycles[1] - forms.guest_cycles, 0.5 * cycles[1]);
    const auto cost = [&](product_form form) { return cycles.at(static_cast<std::size_t>(form)); };
    const auto cheapest =
        static_cast<product_form>(std::min_element(cycles.begin(), cycles.end()) - cycles.begin());
    const auto within = [&](product_form form, double factor) {
        return cost(form) <= factor * cost(cheapest) ? form : cheapest;
    };
    switch (policy) {
        case product_policy::rows_unless_dense:
            return within(product_form::rows, 3);
        case product_policy::lines_where_possible:
            return within(product_form::lines, 2);
        case product_policy::lines_in_turn:
            return within(product_form::lines, 3);
        case product_policy::tiles_where_possible:
            return within(product_form::tile, 2);
        case product_policy::without_scratch:
            return product_form::rows;
        default:
            return cheapest;
    }
}

term_forms forms_alone(const csr_matrix& a, const ir::field& input, const ir::field& output,
                       const device_profile& device, double tolerance) {
    const double variables = input.variables;
    const auto cycles = [&](double accesses, double multiplications, double rate) {
        return variables * cycles_of(accesses, multiplications, rate, device);
    };
    const auto nnz = static_cast<double>(a.nnz());
    term_forms forms{.cycles = {0, impossible, impossible}, .multiplications = nnz * variables};

    double slots = 0;
    for (int c = 0; c < output.components; ++c)
        slots += double(widest_row(a, c, output.points)) * output.points;
    // An entry and its column come from tables, once for all variables.
    forms.cycles[0] = cycles(slots * (1 + 1.5 / variables), slots, device.fma_rate);

    for (const int parts : {1, input.components}) {
        line_lists found;
        for (int i = 0; i < parts; ++i) {
            if (auto classes = lines_of(a, a.cols / parts * i, a.cols / parts * (i + 1), tolerance))
                found.push_back(std::move(*classes));
        }
        const auto work = work_of(found, input.variables, device);
        const double cost = cycles(work.accesses, work.multiplications, device.fma_rate);
        if (std::cmp_equal(found.size(), parts) && cost < forms.cycles[1]) {
            forms.lines = std::move(found);
            forms.cycles[1] = cost;
        }
        if (input.components == 1) break;
    }

    if (device.has_tile_products && a.nnz() > 0) {
        // Matrix cores gain little from an empty block, since they still read its input. A CPU's
        // kernels skip most zeros.
        const double entries =
            device.has_threads ? 1.15 * round_up(a.rows, 8) * round_up(a.cols, 4) : 1.3 * nnz;
        forms.cycles[2] = cycles(entries / 10 + a.cols + 2.0 * a.rows, entries, device.tile_rate);
    }
    return forms;
}

}  // namespace

int widest_row(const csr_matrix& a, int component, int points) {
    std::size_t widest = 0;
    for (int p = 0; p < points; ++p)
        widest = std::max(widest, a.row(component * points + p).size());
    return static_cast<int>(widest);
}

std::vector<term_forms> forms_of(const ir::program& p, const ir::step& product,
                                 const device_profile& device, double tolerance) {
    const auto& output = p.fields[product.output()];
    std::vector<term_forms> terms;
    for (std::size_t i = 0; i < product.matrices.size(); ++i)
        terms.push_back(forms_alone(*product.matrices[i], p.fields[product.reads[i]], output,
                                    device, tolerance));
    auto& host = *std::max_element(terms.begin(), terms.end(), [](auto& a, auto& b) {
        return std::pair(!a.lines.empty(), a.multiplications) <
               std::pair(!b.lines.empty(), b.multiplications);
    });
    for (std::size_t i = 0; !host.lines.empty() && i < terms.size(); ++i) {
        if (&terms[i] == &host) continue;
        auto folded = with_columns_of(host.lines, *product.matrices[i],
                                      static_cast<int>(host.guests.size()) + 1, tolerance);
        if (!folded) continue;
        host.lines = std::move(*folded);
        host.guests.push_back(i);
        host.guest_cycles += *std::min_element(terms[i].cycles.begin(), terms[i].cycles.end());
        const auto work = work_of(host.lines, output.variables, device);
        host.cycles[1] = output.variables *
                         cycles_of(work.accesses, work.multiplications, device.fma_rate, device);
    }
    // A quarter, since each of a tensor product's three factors may move so far.
    for (auto& term : terms) {
        for (auto& classes : term.lines) {
            for (auto& one : classes)
                one.mirror = tolerance > 0 ? mirror_of(one, tolerance / 4) : std::nullopt;
        }
    }
    return terms;
}

product_form form_under(product_policy policy, std::span<const term_forms> terms,
                        std::size_t term) {
    const bool is_folded = std::any_of(terms.begin(), terms.end(), [&](const term_forms& host) {
        return std::count(host.guests.begin(), host.guests.end(), term) > 0 &&
               own_form(host, policy) == product_form::lines;
    });
    return is_folded ? product_form::folded : own_form(terms[term], policy);
}

}  // namespace sumac::detail::passes
