#pragma once

#include <sumac/logger.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace sumac::detail {

/// An executor's loggers. With none, reporting costs one atomic load.
class logger_list {
public:
    using snapshot = std::shared_ptr<const std::vector<std::shared_ptr<Logger>>>;

    void add(std::shared_ptr<Logger> logger);
    void remove(const Logger* logger);

    snapshot current() const {
        if (!any_.load(std::memory_order_acquire)) return nullptr;
        const std::lock_guard lock(mutex_);
        return loggers_;
    }

private:
    std::atomic<bool> any_ = false;
    mutable std::mutex mutex_;
    snapshot loggers_;
};

/// Reports an activity that lasts as long as this object.
class logged_scope {
public:
    logged_scope(const logger_list& list, const activity& what)
        : loggers_(list.current()), activity_(what) {
        if (!loggers_) return;
        for (const auto& logger : *loggers_) logger->on_start(activity_);
    }

    logged_scope(const logged_scope&) = delete;
    logged_scope& operator=(const logged_scope&) = delete;

    ~logged_scope() {
        if (!loggers_) return;
        for (const auto& logger : *loggers_) logger->on_finish(activity_);
    }

private:
    logger_list::snapshot loggers_;
    activity activity_;
};

}  // namespace sumac::detail
