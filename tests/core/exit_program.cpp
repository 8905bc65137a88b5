// Leaves everything to die as globals, which were constructed before any driver was loaded.

#include <sumac/sumac.hpp>

#include <optional>
#include <string_view>

namespace {

std::optional<sumac::Operator<double>> op;
sumac::array<double> values;
std::optional<sumac::event> done;
std::shared_ptr<const sumac::Executor> exec;
sumac::cuda_stream stream;

}  // namespace

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
    const std::string_view variant = argv[1];
    if (variant == "cuda_async") {
        stream = sumac::cuda_stream{0, true};
        exec = sumac::CudaExecutor::create(
            0, sumac::OmpExecutor::create(),
            std::make_shared<sumac::CudaAsyncAllocator>(stream.get()), stream.get());
    } else {
        exec = sumac::make_executor(variant.substr(0, variant.find('_')));
    }
    op.emplace(exec, sumac::sparse_matrix<double>{1, 1, {{0, 0, 2}}});
    values = sumac::array<double>(exec, {3, 0});
    op->apply({values.get_data(), 1, 1}, {values.get_data() + 1, 1, 1});
    done = exec->record();
    return values.to_vector().back() == 6 ? 0 : 1;
}
