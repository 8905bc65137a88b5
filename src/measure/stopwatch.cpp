#include "measure/stopwatch.hpp"

#include <algorithm>
#include <vector>

namespace sumac::detail {
namespace {

/// Below this, a host's clock is too coarse for one call, and a GPU outruns the host that feeds it.
constexpr double short_seconds = 100e-6;
constexpr std::size_t ballast_bytes = std::size_t{128} << 20;
constexpr int ballast_passes = 8;

}  // namespace

double stopwatch::once(const std::function<void()>& work) const {
    const auto start = backend_.record();
    work();
    const auto stop = backend_.record();
    stop->synchronize();
    return stop->seconds_since(*start);
}

/// Keeps the device busy while the host queues the runs, so that they time the device alone.
void stopwatch::hold_up_device() {
    if (!ballast_) ballast_ = allocate_owned(backend_, ballast_bytes);
    for (int i = 0; i < ballast_passes; ++i) backend_.set_bytes(ballast_.get(), 0, ballast_bytes);
}

double stopwatch::median(const std::function<void()>& work, int runs) {
    int calls = 1;
    const auto sample = [&] {
        for (int call = 0; call < calls; ++call) work();
    };
    const bool on_host = backend_.space().is_host();
    const double first = once(work);
    if (on_host) {
        while (first < 10 * short_seconds && once(sample) < short_seconds) calls *= 2;
    } else {
        if (once(work) < short_seconds) {
            runs *= 3;
            hold_up_device();
            work();  // brings the operands back into the cache
        }
        work();  // runs while the host queues the first timed one
    }

    std::vector<std::unique_ptr<Event>> marks;
    marks.push_back(backend_.record());
    for (int run = 0; run < runs; ++run) {
        sample();
        marks.push_back(backend_.record());
    }
    marks.back()->synchronize();
    std::vector<double> seconds(runs);
    for (int run = 0; run < runs; ++run) seconds[run] = marks[run + 1]->seconds_since(*marks[run]);
    std::nth_element(seconds.begin(), seconds.begin() + runs / 2, seconds.end());
    return seconds[runs / 2] / calls;
}

}  // namespace sumac::detail
