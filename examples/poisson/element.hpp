#pragma once

// The reference hexahedron [-1, 1]^3, with Lagrange polynomials on Lobatto nodes. Nodes, points of
// quadrature and corners count along x first, then y, then z.

#include <sumac/matrix.hpp>

#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace poisson {

using matrix = sumac::sparse_matrix<double>;

/// A quadrature on [-1, 1]. It is found in extended precision, so that matrices keep its symmetry.
struct rule {
    std::vector<long double> points, weights;
};

inline long double legendre_slope(unsigned n, long double x) {
    return n * (x * std::legendre(n, x) - std::legendre(n - 1, x)) / (x * x - 1);
}

inline rule gauss_rule(unsigned n) {
    rule result;
    for (unsigned i = 0; i < n; ++i) {
        long double x = -std::cos(std::numbers::pi * (i + 0.75) / (n + 0.5));
        for (int step = 0; step < 10; ++step) x -= std::legendre(n, x) / legendre_slope(n, x);
        result.points.push_back(x);
        result.weights.push_back(2 / ((1 - x * x) * std::pow(legendre_slope(n, x), 2)));
    }
    return result;
}

inline rule lobatto_rule(unsigned n) {
    rule result;
    for (unsigned i = 0; i < n; ++i) {
        long double x = -std::cos(std::numbers::pi * i / (n - 1));
        for (int step = 0; step < 10 && i > 0 && i < n - 1; ++step)
            x -= (x - std::legendre(n - 2, x) / std::legendre(n - 1, x)) / n;
        result.points.push_back(x);
        result.weights.push_back(2 / (n * (n - 1) * std::pow(std::legendre(n - 1, x), 2)));
    }
    return result;
}

/// From a polynomial's values at `nodes` to its values, or its slopes, at `points`.
inline matrix lagrange_matrix(const rule& nodes, const rule& points, bool slopes) {
    matrix result{points.points.size(), nodes.points.size(), {}};
    for (std::size_t i = 0; i < result.rows; ++i) {
        for (std::size_t j = 0; j < result.cols; ++j) {
            const auto x = points.points[i], node = nodes.points[j];
            long double value = 1, slope = 0;
            for (const auto other : nodes.points) {
                if (other == node) continue;
                slope = (slope * (x - other) + value) / (node - other);
                value *= (x - other) / (node - other);
            }
            const auto entry = static_cast<double>(slopes ? slope : value);
            if (std::abs(entry) > 1e-15) result.entries.push_back({i, j, entry});
        }
    }
    return result;
}

/// Applies `a` along the middle axis of an array that is `[slower][a.cols][faster]`.
inline matrix along_lines(const matrix& a, std::size_t slower, std::size_t faster) {
    matrix result{slower * a.rows * faster, slower * a.cols * faster, {}};
    for (std::size_t k = 0; k < slower; ++k) {
        for (const auto& [row, col, value] : a.entries) {
            for (std::size_t i = 0; i < faster; ++i) {
                result.entries.push_back(
                    {(k * a.rows + row) * faster + i, (k * a.cols + col) * faster + i, value});
            }
        }
    }
    return result;
}

inline matrix transposed(matrix a) {
    std::swap(a.rows, a.cols);
    for (auto& entry : a.entries) std::swap(entry.row, entry.col);
    return a;
}

struct element {
    /// Has the points of `line` along each axis.
    element(unsigned order, const rule& line) {
        const rule basis = lobatto_rule(order + 1);
        const std::size_t n = basis.points.size(), q = line.points.size();
        nodes = n * n * n;
        points = q * q * q;
        if (line.points != basis.points) {
            const auto b = lagrange_matrix(basis, line, false);
            interpolation = {along_lines(b, 1, n * n), along_lines(b, q, n),
                             along_lines(b, q * q, 1)};
        }

        const auto d = lagrange_matrix(line, line, true);
        gradient = {3 * points, points, {}};
        places.resize(3 * points);
        weights.resize(points, 1);
        for (std::size_t axis = 0, step = 1; axis < 3; ++axis, step *= q) {
            for (const auto& [row, col, value] : along_lines(d, q * q / step, step).entries)
                gradient.entries.push_back({axis * points + row, col, value});
            for (std::size_t point = 0; point < points; ++point) {
                places[axis * points + point] = static_cast<double>(line.points[point / step % q]);
                weights[point] *= static_cast<double>(line.weights[point / step % q]);
            }
        }
    }

    std::size_t nodes, points;
    /// From the nodes to the points, an axis at a time. None if they are the same.
    std::vector<matrix> interpolation;
    /// From values at the points to their slopes along each axis.
    matrix gradient;
    /// The points' coordinates as `[axis][point]`, and their weights.
    std::vector<double> places, weights;
};

}  // namespace poisson
