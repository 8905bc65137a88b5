#include "measure/stopwatch.hpp"

#include "core/stop_request.hpp"

#include <algorithm>

namespace sumac::detail {
namespace {

/// Below this, a host's clock is too coarse for one call, and a GPU outruns the host that feeds it.
constexpr double short_seconds = 100e-6;
constexpr int short_runs_factor = 3;
constexpr std::size_t ballast_bytes = std::size_t{128} << 20;
constexpr int ballast_passes = 8;

double middle(std::vector<double> values) {
    const auto half = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), half, values.end());
    return *half;
}

}  // namespace

double stopwatch::once(const work& one, int calls) const {
    throw_if_stopped();
    const auto start = backend_.record();
    for (int call = 0; call < calls; ++call) one();
    const auto stop = backend_.record();
    stop->synchronize();
    return stop->seconds_since(*start);
}

std::vector<double> stopwatch::host_medians(const std::vector<work>& all, int runs) const {
    std::vector<int> calls(all.size(), 1);
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (once(all[i]) > 10 * short_seconds) continue;
        while (once(all[i], calls[i]) < short_seconds) calls[i] *= 2;
    }
    if (calls.front() > 1) runs *= short_runs_factor;
    std::vector<std::vector<double>> samples(all.size());
    for (int run = 0; run < runs; ++run) {
        for (std::size_t i = 0; i < all.size(); ++i) {
            if (calls[i] > 1) all[i]();  // brings its code back into the cache
            samples[i].push_back(once(all[i], calls[i]) / calls[i]);
        }
    }
    std::vector<double> result(all.size());
    std::transform(samples.begin(), samples.end(), result.begin(), middle);
    return result;
}

double stopwatch::device_median(const work& one, int runs) {
    once(one);
    if (once(one) < short_seconds) {
        // Keeps the device busy while the host queues the runs, so that they time the device alone.
        if (!ballast_) ballast_ = allocate_owned(backend_, ballast_bytes);
        for (int i = 0; i < ballast_passes; ++i)
            backend_.set_bytes(ballast_.get(), 0, ballast_bytes);
        runs *= short_runs_factor;
        one();  // brings the operands back into the cache
    }
    one();  // runs while the host queues the first timed one

    std::vector<std::unique_ptr<Event>> marks;
    marks.push_back(backend_.record());
    for (int run = 0; run < runs; ++run) {
        one();
        marks.push_back(backend_.record());
    }
    marks.back()->synchronize();
    std::vector<double> seconds(runs);
    for (int run = 0; run < runs; ++run) seconds[run] = marks[run + 1]->seconds_since(*marks[run]);
    return middle(seconds);
}

std::vector<double> stopwatch::medians(const std::vector<work>& all, int runs) {
    if (backend_.space().is_host()) return host_medians(all, runs);
    std::vector<double> result;
    result.reserve(all.size());
    for (const auto& one : all) result.push_back(device_median(one, runs));
    return result;
}

}  // namespace sumac::detail
