// Plans an operator once, and applies it to a million columns on the best device here.

#include <sumac/sumac.hpp>

#include <iostream>
#include <vector>

int main() try {
    const auto exec = sumac::make_executor("auto");

    // From the values at two points of an element to the values at its two ends.
    const std::vector<double> a{1.5, -0.5, -0.5, 1.5};
    const sumac::Operator<double> extrapolate(exec, {a.data(), 2, 2});  // plan once

    const std::size_t n = 1'000'000;
    sumac::array<double> b(exec, 2 * n);
    sumac::array<double> c(exec, 2 * n);
    b.fill(3);
    extrapolate.apply({b.get_data(), 2, n}, {c.get_data(), 2, n});  // apply often

    const double last = c.to_vector().back();
    std::cout << "A constant 3 stays " << last << " on " << exec->get_description() << '\n';
    return last == 3 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
