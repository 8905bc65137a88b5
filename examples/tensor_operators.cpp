// Builds the operators of a tensor-product element from Lagrange polynomials on Gauss-Legendre
// points, checks them on a polynomial, and writes them to a folder if one is named.

#include <sumac/sumac.hpp>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numbers>
#include <string>
#include <vector>

namespace {

using matrix = sumac::sparse_matrix<double>;

/// The roots of a Legendre polynomial, by Newton's method.
std::vector<double> gauss_points(unsigned count) {
    std::vector<double> points;
    for (unsigned i = 0; i < count; ++i) {
        double x = -std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5));
        for (int step = 0; step < 10; ++step) {
            const double value = std::legendre(count, x);
            x -= value * (x * x - 1) / (count * (x * value - std::legendre(count - 1, x)));
        }
        points.push_back(x);
    }
    return points;
}

/// From values at `points` to the values, or the slopes, at `targets`.
matrix lagrange(const std::vector<double>& points, const std::vector<double>& targets,
                bool slopes) {
    matrix result{targets.size(), points.size(), {}};
    for (std::size_t i = 0; i < targets.size(); ++i) {
        for (std::size_t j = 0; j < points.size(); ++j) {
            double value = 1;
            double slope = 0;
            for (const double other : points) {
                if (other == points[j]) continue;
                slope = (slope * (targets[i] - other) + value) / (points[j] - other);
                value *= (targets[i] - other) / (points[j] - other);
            }
            result.entries.push_back({i, j, slopes ? slope : value});
        }
    }
    return result;
}

/// `line` along each axis of a hexahedron in turn, one above the other.
matrix along_each_axis(const matrix& line) {
    const std::size_t p = line.cols;
    matrix result{3 * line.rows * p * p, p * p * p, {}};
    for (std::size_t axis = 0, stride = 1; axis < 3; ++axis, stride *= p) {
        for (std::size_t other = 0; other < p * p; ++other) {
            const std::size_t low = other % stride;
            const std::size_t high = other / stride;
            for (const auto& [row, col, value] : line.entries) {
                result.entries.push_back(
                    {axis * line.rows * p * p + (high * line.rows + row) * stride + low,
                     (high * p + col) * stride + low, value});
            }
        }
    }
    return result;
}

/// Whether the slope of x^2 along x comes out as 2x.
bool differentiates(const matrix& gradient, const std::vector<double>& points) {
    std::vector<double> values(gradient.cols);
    std::vector<double> slopes(gradient.rows);
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = std::pow(points[i % points.size()], 2);
    sumac::Operator<double>(sumac::OmpExecutor::create(), gradient)
        .apply({values.data(), values.size(), 1}, {slopes.data(), slopes.size(), 1});
    return std::abs(slopes[0] - 2 * points[0]) + std::abs(slopes.back()) < 1e-12;
}

void write(const std::filesystem::path& path, const matrix& a) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path);
    file.precision(17);
    file << "%%MatrixMarket matrix coordinate real general\n"
         << a.rows << ' ' << a.cols << ' ' << a.entries.size() << '\n';
    for (const auto& [row, col, value] : a.entries)
        file << row + 1 << ' ' << col + 1 << ' ' << value << '\n';
    file.close();
}

}  // namespace

int main(int argc, char** argv) try {
    for (unsigned order = 2; order <= 5; ++order) {
        const auto points = gauss_points(order + 1);
        const auto gradient = along_each_axis(lagrange(points, points, true));
        if (!differentiates(gradient, points)) return 1;
        if (argc < 2) continue;
        const std::filesystem::path folder = argv[1];
        std::filesystem::create_directories(folder);
        const auto name = "hex-p" + std::to_string(order);
        write(folder / (name + "-gradient.mtx"), gradient);
        write(folder / (name + "-faces.mtx"), along_each_axis(lagrange(points, {-1, 1}, false)));
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
