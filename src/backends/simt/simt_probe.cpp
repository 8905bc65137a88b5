#include "backends/simt/simt_probe.hpp"

#include "backends/simt/definitions.hpp"
#include "core/arithmetic.hpp"
#include "kernels/embedded.hpp"

#include <map>
#include <mutex>

namespace sumac::detail {
namespace {

constexpr unsigned threads = 256;
constexpr int fma_chains = 16;

class SimtProbe final : public Probe {
public:
    explicit SimtProbe(const SimtBackend& backend) : backend_(backend) {}

    void repeat(const periodic_matrix& target, const void* block) const override {
        program("sumac_repeat", target.type)
            .launch(one_thread_each(target.n),
                    {target.data, target.rows, target.n, target.period, block});
    }

    bool matches(const periodic_matrix& actual, const void* expected,
                 const void* tolerance) const override {
        int wrong = 0;
        const auto flag = backend_.upload(std::as_bytes(std::span(&wrong, 1)));
        program("sumac_compare", actual.type)
            .launch(one_thread_each(actual.n), {actual.data, actual.rows, actual.n, actual.period,
                                                expected, tolerance, flag.get()});
        backend_.copy({&wrong, flag.get(), sizeof wrong});
        backend_.synchronize();
        return wrong == 0;
    }

    void stream_copy(void* destination, const void* source, std::size_t bytes,
                     int variant) const override {
        if (variant == 0) return backend_.copy({destination, source, bytes});
        program("sumac_copy", precision::f32)
            .launch(one_thread_each(bytes / pack_bytes), {destination, source});
    }

    double fma_loop(precision type) const override {
        const int rounds = 4096;
        const auto count = std::size_t{8} * threads * backend_.target().compute_units;
        std::call_once(sink_made_, [&] { sink_ = backend_.allocate_table(sizeof(double)); });
        program("sumac_fma_loop", type).launch(one_thread_each(count), {sink_.get(), rounds});
        return 2.0 * fma_chains * rounds * static_cast<double>(count);
    }

private:
    static launch_shape one_thread_each(std::size_t count) {
        return {static_cast<unsigned>(ceil_div(count, threads)), threads};
    }

    const Program& program(const std::string& entry, precision type) const {
        const std::lock_guard lock(mutex_);
        auto& program = programs_[{entry, type}];
        if (!program) {
            program =
                backend_.compile({entry,
                                  type_definitions(type, pack_width(type)) +
                                      definitions({{"THREADS", threads}, {"CHAINS", fma_chains}}),
                                  std::string(embedded::probe)});
        }
        return *program;
    }

    const SimtBackend& backend_;
    mutable std::once_flag sink_made_;
    mutable owned_memory sink_;
    mutable std::mutex mutex_;
    mutable std::map<std::pair<std::string, precision>, std::unique_ptr<Program>> programs_;
};

}  // namespace

std::unique_ptr<Probe> make_simt_probe(const SimtBackend& backend) {
    return std::make_unique<SimtProbe>(backend);
}

}  // namespace sumac::detail
