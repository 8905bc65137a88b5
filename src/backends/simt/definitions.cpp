#include "backends/simt/definitions.hpp"

#include <fmt/format.h>

namespace sumac::detail {

std::string literal(double value, precision type) {
    return fmt::format("{:a}{}", value, type == precision::f32 ? "f" : "");
}

std::string type_definitions(precision type, int width) {
    return fmt::format("#define REAL {}\n", type == precision::f32 ? "float" : "double") +
           definitions({{"REAL_BYTES", size_of(type)}, {"WIDTH", width}});
}

std::string beta_definitions(const product& task) {
    return fmt::format("#define BETA ({})\n", literal(task.beta, task.type)) +
           definitions({{"READS_C", task.beta != 0}});
}

std::string definitions(std::initializer_list<std::pair<std::string_view, std::int64_t>> values) {
    std::string text;
    for (const auto& [name, value] : values) text += fmt::format("#define {} {}\n", name, value);
    return text;
}

}  // namespace sumac::detail
