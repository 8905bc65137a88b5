#pragma once

#include "core/product.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <vector>

// What a `chain` is, whatever its precision. Steps name fields by their index.
namespace sumac::detail {

inline constexpr std::size_t max_fields = 32;
inline constexpr std::size_t max_scalars = 16;
inline constexpr std::size_t max_steps = 32;

struct field {
    enum class kind { array, temporary, gathered };

    std::string name;
    kind what;
    int points, variables, components;
    bool is_written = false;  // by any step so far

    int rows() const { return points * components; }
    std::size_t values() const { return std::size_t(rows()) * variables; }
};

/// A product, with one matrix for each field that it reads, or else a pointwise function.
struct chain_step {
    std::string name;
    std::vector<int> reads;
    std::vector<int> writes;
    /// If beta is not 0, the last field read is the output, and its matrix is `beta * I`.
    std::vector<csr_matrix> matrices;
    double beta = 0;
    std::string source;
    /// Of a pointwise function; fields with one point are the same for all.
    int points = 0;

    bool is_product() const { return !matrices.empty(); }
    /// The matrices without that of beta.
    std::size_t terms() const { return matrices.size() - (beta != 0 ? 1 : 0); }
};

struct chain_task {
    precision type;
    std::size_t stride;
    std::vector<field> fields;
    std::vector<std::string> scalars;
    std::vector<chain_step> steps;

    /// The column of an element's first variable.
    std::size_t column_of(std::size_t element, int variables) const {
        return element / stride * stride * variables + element % stride;
    }
    /// The columns up to the last variable of the last element.
    std::size_t columns_for(std::size_t elements, int variables) const {
        return elements == 0 ? 0
                             : column_of(elements - 1, variables) + (variables - 1) * stride + 1;
    }
};

/// The sizes and scalars of one launch, as chain_points.cuh declares them.
struct chain_frame {
    /// For a gathered field, that of its indices.
    std::array<std::size_t, max_fields> ld;
    /// Indices from this on are outside a gathered field's source.
    std::array<std::size_t, max_fields> reach;
    /// In the chain's precision, one after the other.
    alignas(8) std::array<std::byte, 8 * max_scalars> scalars;
};

struct chain_operands {
    std::size_t elements;
    std::array<void*, max_fields> data;
    std::array<const std::size_t*, max_fields> indices;
    chain_frame frame;
};

}  // namespace sumac::detail
