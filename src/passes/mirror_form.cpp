#include "passes/lines.hpp"

#include <algorithm>
#include <cmath>

namespace sumac::detail::passes {

std::optional<mirror_form> mirror_of(const line_class& lines, double tolerance) {
    const int m = lines.rows, n = lines.cols;
    if (0.5 * m * n + m + n > 0.9 * double(lines.nnz())) return std::nullopt;
    const auto at = [&](int i, int j) { return lines.values[std::size_t(i) * n + j]; };
    std::vector<double> allowed(m);
    for (int i = 0; i < m * n; ++i)
        allowed[i / n] = std::max(allowed[i / n], tolerance * std::abs(lines.values[i]));
    const auto mirrors = [&](int j, int image, double sign) {
        for (int i = 0; i < m; ++i) {
            if (!(std::abs(at(i, image) - sign * at(m - 1 - i, j)) <= allowed[i])) return false;
        }
        return true;
    };

    mirror_form form{std::vector<int>(n, -1), std::vector<double>(lines.values.size())};
    for (int j = 0; j < n; ++j) {
        if (form.images[j] >= 0) continue;
        int image = n - 1;
        while (image >= j &&
               (form.images[image] >= 0 || !(mirrors(j, image, 1) || mirrors(j, image, -1))))
            --image;
        if (image < j) return std::nullopt;
        form.images[j] = image;
        form.images[image] = j;
        const bool is_even = mirrors(j, image, 1);
        for (int i = 0; 2 * i < m; ++i) {
            const int other = m - 1 - i;
            if (is_even || image != j)
                form.values[i * n + (is_even ? j : image)] = (at(i, j) + at(other, j)) / 2;
            if (other != i && (!is_even || image != j))
                form.values[other * n + (is_even ? image : j)] = (at(i, j) - at(other, j)) / 2;
        }
    }
    return form;
}

}  // namespace sumac::detail::passes
