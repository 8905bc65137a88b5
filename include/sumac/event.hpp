#pragma once

#include <sumac/export.hpp>

#include <memory>
#include <utility>

namespace sumac {

class Executor;
namespace detail {
class Event;
}

/// A point in an executor's queue of work, made by `Executor::record`.
class SUMAC_API event {
public:
    /// Whether the work queued before this point has finished. Does not block.
    bool is_complete() const;
    /// Blocks until the work queued before this point has finished.
    void synchronize() const;
    /// The device's time from an earlier event of the same executor to this one. Blocks.
    double seconds_since(const event& earlier) const;

private:
    friend class Executor;
    event(std::shared_ptr<const Executor> exec, std::shared_ptr<const detail::Event> state)
        : exec_(std::move(exec)), state_(std::move(state)) {}

    std::shared_ptr<const Executor> exec_;
    std::shared_ptr<const detail::Event> state_;
};

/// Measures the work that an executor is given from the timer's construction on.
class SUMAC_API timer {
public:
    explicit timer(std::shared_ptr<const Executor> exec);

    /// The device's time for the work queued so far. Blocks until it has finished.
    double seconds() const;

private:
    std::shared_ptr<const Executor> exec_;
    event start_;
};

}  // namespace sumac
