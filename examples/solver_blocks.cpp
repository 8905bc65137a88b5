// Calls the product on small blocks from a solver's own threads, so that each block stays in the
// cache from one step to the next.

#include <sumac/sumac.hpp>

#include <iostream>
#include <vector>

int main() try {
    const auto exec = sumac::OmpExecutor::create();
    const std::vector<double> difference{-1, 1, 0, 0, -1, 1};
    const sumac::Operator<double> op(exec, {difference.data(), 2, 3});

    // Stored as [block][row][column].
    const std::size_t blocks = 1000;
    const std::size_t width = 40;
    const auto kernel = op.for_blocks(width, width, width);
    sumac::array<double> b(exec, blocks * 3 * width);
    sumac::array<double> c(exec, blocks * 2 * width);

#pragma omp parallel for
    for (std::size_t block = 0; block < blocks; ++block) {
        double* values = b.get_data() + block * 3 * width;
        for (std::size_t i = 0; i < 3 * width; ++i) values[i] = static_cast<double>(i);
        kernel(values, c.get_data() + block * 2 * width);
    }

    std::cout << "Rows differ by " << c.get_data()[0] << '\n';
    return c.to_vector() == std::vector<double>(c.get_size(), width) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
