#include <sumac/host_operator.hpp>

#include "commands.hpp"
#include "io/matrix_file.hpp"

#include <fmt/format.h>

namespace sumac::app {
namespace {

template <typename T>
detail::dense_matrix<T> initial_c(const apply_settings& settings, std::size_t m, std::size_t n) {
    if (settings.old_c.empty()) {
        return {m, n, std::vector<T>(detail::byte_count(n, std::max<std::size_t>(m, 1)) * (m > 0))};
    }
    auto c = detail::read_dense<T>(settings.old_c);
    if (c.rows != m || c.cols != n) {
        throw std::runtime_error(fmt::format("{} is {} x {}, but {} times {} is {} x {}",
                                             settings.old_c.string(), c.rows, c.cols,
                                             settings.a.string(), settings.b.string(), m, n));
    }
    return c;
}

template <typename T>
void apply_in(const apply_settings& settings) {
    const auto executors = settings.product.executors();
    const auto a = read_operator<T>(settings.a);
    const auto b = detail::read_dense<T>(settings.b);
    if (b.rows != a.cols) {
        throw std::runtime_error(fmt::format("{} has {} rows, but {} has {} columns",
                                             settings.b.string(), b.rows, settings.a.string(),
                                             a.cols));
    }
    auto c = initial_c<T>(settings, a.rows, b.cols);
    const HostOperator<T> op(executors, a, static_cast<T>(settings.alpha),
                             static_cast<T>(settings.product.beta));
    op.apply({b.values.data(), b.rows, b.cols}, {c.values.data(), c.rows, c.cols});
    detail::write_dense(settings.output, c);
}

}  // namespace

void apply(const apply_settings& settings) {
    detail::require_writable_format(settings.output);
    if (settings.product.beta != 0 && settings.old_c.empty()) {
        throw std::invalid_argument("--beta is not 0, so --c must name the old C");
    }
    detail::with_type(settings.product.type(),
                      [&](auto zero) { apply_in<decltype(zero)>(settings); });
}

}  // namespace sumac::app
