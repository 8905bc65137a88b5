#include "chain_handles.hpp"
#include "matrices.hpp"

#include <cmath>

namespace {

using namespace sumac;
using namespace sumac::c_interface;

constexpr sumac_flags layout_flags = SUMAC_STRIDED | SUMAC_ELEMENT_MAJOR | SUMAC_PREFERRED;

std::optional<array_layout> layout_in(sumac_flags flags) {
    switch (flags & layout_flags) {
        case 0:
            return std::nullopt;
        case SUMAC_STRIDED:
            return array_layout::strided;
        case SUMAC_ELEMENT_MAJOR:
            return array_layout::element_major;
        case SUMAC_PREFERRED:
            return array_layout::preferred;
        default:
            refuse("the flags have more than one layout");
    }
}

array_options array_options_of(const char* set, sumac_flags flags) {
    return {set ? set : "elements", layout_in(flags), (flags & SUMAC_INTEGERS) != 0};
}

std::string text(const char* given, const char* role) { return required(given, role); }

std::vector<std::string> names_in(std::string_view list) {
    std::vector<std::string> names;
    while (!list.empty()) {
        const auto length = std::min(list.find_first_of(", \t\n"), list.size());
        if (length > 0) names.emplace_back(list.substr(0, length));
        list.remove_prefix(std::min(length + 1, list.size()));
    }
    return names;
}

template <typename T>
sparse_matrix<T> matrix_for(const chain<T>& steps, const sumac_matrix& a) {
    const int base = detail::chain_access::program(steps).index_base;
    const bool is_row_major = a.row_stride == 0 && a.column_stride == 0;
    const auto exact =
        a.row_of || a.column_of
            ? from_entries(a.rows, a.cols, a.count, a.row_of, a.column_of, a.values, base)
            : from_dense(a.rows, a.cols, a.values, is_row_major ? a.cols : a.row_stride,
                         is_row_major ? 1 : a.column_stride);
    sparse_matrix<T> rounded{a.rows, a.cols, {}};
    for (const auto& [row, col, value] : exact.entries) {
        require(std::isfinite(T(value)), "A must be finite, but A({}, {}) is not", row + base,
                col + base);
        rounded.entries.push_back({row, col, T(value)});
    }
    return rounded;
}

/// Calls `add` with the chain in its own precision.
template <typename Add>
sumac_status add_to(sumac_chain* chain, const Add& add) noexcept {
    return guarded([&] {
        const detail::standard_floats standard;
        std::visit(add, required(chain, "the chain")->steps);
    });
}

reduction reduction_of(sumac_reduction how) {
    static_assert(SUMAC_SUM == int(reduction::sum) && SUMAC_MAX == int(reduction::max));
    require(how >= SUMAC_SUM && how <= SUMAC_MAX, "there is no reduction {}", how);
    return reduction(how);
}

}  // namespace

sumac_status sumac_chain_create(sumac_type real, sumac_flags flags, size_t variable_stride,
                                sumac_chain** made) {
    return create(made, [&] {
        require(real == SUMAC_F32 || real == SUMAC_F64, "a chain is in f32 or f64, and not in {}",
                name_of(real));
        require_only(flags, layout_flags | SUMAC_COUNT_FROM_1, "a chain");
        const auto start = [&](auto zero) {
            chain<decltype(zero)> steps(layout_in(flags).value_or(array_layout::strided),
                                        variable_stride);
            detail::chain_access::set_index_base(steps, flags & SUMAC_COUNT_FROM_1 ? 1 : 0);
            return sumac_chain{steps};
        };
        return real == SUMAC_F32 ? start(0.0F) : start(0.0);
    });
}

sumac_status sumac_chain_copy(const sumac_chain* chain, sumac_chain** copy) {
    return create(copy, [&] { return *required(chain, "the chain"); });
}

void sumac_chain_destroy(sumac_chain* chain) { delete chain; }

sumac_status sumac_add_set(sumac_chain* chain, const char* name) {
    return add_to(chain, [&](auto& steps) { steps.set(text(name, "the name")); });
}

sumac_status sumac_add_array(sumac_chain* chain, const char* name, size_t points, size_t variables,
                             size_t components, const char* set, sumac_flags flags) {
    return add_to(chain, [&](auto& steps) {
        require_only(flags, layout_flags | SUMAC_INTEGERS, "an array");
        steps.array(text(name, "the name"), {points, variables, components},
                    array_options_of(set, flags));
    });
}

sumac_status sumac_add_temporary(sumac_chain* chain, const char* name, size_t points,
                                 size_t variables, size_t components, const char* set,
                                 sumac_flags flags) {
    return add_to(chain, [&](auto& steps) {
        require_only(flags, SUMAC_INTEGERS, "a temporary");
        steps.temporary(text(name, "the name"), {points, variables, components},
                        array_options_of(set, flags));
    });
}

sumac_status sumac_add_gathered(sumac_chain* chain, const char* name, size_t points,
                                size_t variables, size_t components) {
    return add_to(chain, [&](auto& steps) {
        steps.gathered(text(name, "the name"), {points, variables, components});
    });
}

sumac_status sumac_add_constant(sumac_chain* chain, const char* name, size_t points,
                                size_t variables, size_t components, const double* values) {
    return add_to(chain, [&]<typename T>(sumac::chain<T>& steps) {
        const array_shape shape{points, variables, components};
        // On a copy, this refuses a shape that is too large before any value is read.
        sumac::chain<T>(steps).temporary(text(name, "the name"), shape);
        const auto given = required(values, points * variables * components, "the constant");
        steps.constant(name, shape, std::vector<T>(given.begin(), given.end()));
    });
}

sumac_status sumac_add_scalar(sumac_chain* chain, const char* name) {
    return add_to(chain, [&](auto& steps) { steps.scalar(text(name, "the name")); });
}

sumac_status sumac_add_map(sumac_chain* chain, const char* name, sumac_flags flags) {
    return add_to(chain, [&](auto& steps) {
        require_only(flags, SUMAC_WHOLE_ELEMENTS | SUMAC_PARTIAL | SUMAC_HALO, "a map");
        steps.map(text(name, "the name"),
                  {(flags & SUMAC_WHOLE_ELEMENTS) != 0, (flags & SUMAC_PARTIAL) != 0,
                   (flags & SUMAC_HALO) != 0});
    });
}

sumac_status sumac_add_library(sumac_chain* chain, const char* source) {
    return add_to(chain, [&](auto& steps) { steps.library(text(source, "the source")); });
}

sumac_status sumac_add_product(sumac_chain* chain, const char* output, size_t count,
                               const sumac_term* terms, double beta) {
    return add_to(chain, [&]<typename T>(sumac::chain<T>& steps) {
        std::vector<typename sumac::chain<T>::term> all;
        for (const auto& [a, input] : required(terms, count, "the list of terms"))
            all.push_back({matrix_for(steps, a), text(input, "the input")});
        steps.product(text(output, "the output"), all, beta);
    });
}

sumac_status sumac_add_element_product(sumac_chain* chain, const char* output, const char* matrices,
                                       const char* input, double beta) {
    return add_to(chain, [&](auto& steps) {
        steps.element_product(text(output, "the output"), text(matrices, "the matrices' name"),
                              text(input, "the input"), beta);
    });
}

sumac_status sumac_add_table_product(sumac_chain* chain, const char* output, size_t count,
                                     const sumac_matrix* table, const char* selector,
                                     const char* input, double beta) {
    return add_to(chain, [&]<typename T>(sumac::chain<T>& steps) {
        std::vector<sparse_matrix<T>> all;
        for (const auto& a : required(table, count, "the table"))
            all.push_back(matrix_for(steps, a));
        steps.table_product(text(output, "the output"), all, text(selector, "the selector"),
                            text(input, "the input"), beta);
    });
}

sumac_status sumac_add_pointwise(sumac_chain* chain, const char* name, const char* reads,
                                 const char* writes, const char* source) {
    return add_to(chain, [&](auto& steps) {
        steps.pointwise(text(name, "the name"), names_in(reads ? reads : ""),
                        names_in(writes ? writes : ""), text(source, "the source"));
    });
}

sumac_status sumac_add_elementwise(sumac_chain* chain, const char* name, const char* reads,
                                   const char* writes, const char* source) {
    return add_to(chain, [&](auto& steps) {
        steps.elementwise(text(name, "the name"), names_in(reads ? reads : ""),
                          names_in(writes ? writes : ""), text(source, "the source"));
    });
}

sumac_status sumac_add_gather(sumac_chain* chain, const char* output, const char* input,
                              const char* map) {
    return add_to(chain, [&](auto& steps) {
        steps.gather(text(output, "the output"), text(input, "the input"), text(map, "the map"));
    });
}

sumac_status sumac_add_scatter(sumac_chain* chain, const char* output, const char* input,
                               const char* map) {
    return add_to(chain, [&](auto& steps) {
        steps.scatter(text(output, "the output"), text(input, "the input"), text(map, "the map"));
    });
}

sumac_status sumac_add_scatter_add(sumac_chain* chain, const char* output, const char* input,
                                   const char* map, double beta) {
    return add_to(chain, [&](auto& steps) {
        steps.scatter_add(text(output, "the output"), text(input, "the input"),
                          text(map, "the map"), beta);
    });
}

sumac_status sumac_add_reduction(sumac_chain* chain, const char* output, const char* input,
                                 sumac_reduction how) {
    return add_to(chain, [&](auto& steps) {
        steps.reduce(text(output, "the output"), text(input, "the input"), reduction_of(how));
    });
}

sumac_status sumac_add_all_reduction(sumac_chain* chain, const char* output, const char* input,
                                     sumac_reduction how) {
    return add_to(chain, [&](auto& steps) {
        steps.all_reduce(text(output, "the output"), text(input, "the input"), reduction_of(how));
    });
}
