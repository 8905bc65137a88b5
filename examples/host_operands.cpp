// Leaves B and C on the host, and lets the best device and the CPU share the columns.

#include <sumac/sumac.hpp>

#include <iostream>
#include <vector>

int main() try {
    const std::vector<double> mean{0.25, 0.25, 0.25, 0.25};
    const sumac::HostOperator<double> op(
        {sumac::make_executor("auto"), sumac::make_executor("omp")}, {mean.data(), 1, 4});

    const std::size_t n = 4'000'000;
    const std::vector<double> b(4 * n, 7);
    std::vector<double> c(n);
    const auto columns = op.apply({b.data(), 4, n}, {c.data(), 1, n});

    std::cout << "They took " << columns[0] << " and " << columns[1] << " columns\n";
    return c == std::vector<double>(n, 7) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
