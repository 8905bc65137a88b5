#include "core/loggers.hpp"

#include <stdexcept>

namespace sumac::detail {

using logger_vector = std::vector<std::shared_ptr<Logger>>;

void logger_list::add(std::shared_ptr<Logger> logger) {
    if (!logger) throw std::invalid_argument("add_logger was given a null logger");
    const std::lock_guard lock(mutex_);
    auto changed = loggers_ ? *loggers_ : logger_vector();
    changed.push_back(std::move(logger));
    loggers_ = std::make_shared<const logger_vector>(std::move(changed));
    any_ = true;
}

void logger_list::remove(const Logger* logger) {
    const std::lock_guard lock(mutex_);
    auto changed = loggers_ ? *loggers_ : logger_vector();
    std::erase_if(changed, [&](const auto& held) { return held.get() == logger; });
    any_ = !changed.empty();
    loggers_ = std::make_shared<const logger_vector>(std::move(changed));
}

}  // namespace sumac::detail
