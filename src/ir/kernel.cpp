#include "ir/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sumac::detail::ir {
namespace {

constexpr std::array<std::pair<std::string_view, int schedule_settings::*>, 6> setting_names{{
    {"elements", &schedule_settings::elements},
    {"threads", &schedule_settings::threads},
    {"registers", &schedule_settings::registers},
    {"across", &schedule_settings::across},
    {"ahead", &schedule_settings::ahead},
    {"products", &schedule_settings::products},
}};

}  // namespace

kernel_spec schedule_settings::to_spec() const {
    kernel_spec spec{"chain", {}};
    for (const auto& [name, member] : setting_names) spec.settings.emplace(name, this->*member);
    return spec;
}

std::optional<schedule_settings> schedule_settings::from_spec(const kernel_spec& spec) {
    schedule_settings settings;
    std::size_t known = 0;
    for (const auto& [name, member] : setting_names) {
        settings.*member = spec[name];
        known += spec.settings.count(name);
    }
    if (spec.family != "chain" || known != spec.settings.size()) return std::nullopt;
    return settings;
}

std::vector<std::string> faults_of(const kernel& k) {
    std::vector<std::string> messages;
    for (const auto& one : k.phases) {
        for (const auto& work : one.tasks)
            messages.insert(messages.end(), work.body.faults.begin(), work.body.faults.end());
    }
    return messages;
}

std::string to_text(const kernel& k) {
    constexpr std::array kinds{"global", "uniform", "scratch"};
    auto text = fmt::format("kernel {}, {} bytes of scratch\n", k.settings.to_spec().to_string(),
                            k.scratch_bytes);
    for (std::size_t i = 0; i < k.buffers.size(); ++i) {
        const auto& one = k.buffers[i];
        text += fmt::format("buffer{}: {} {} {} at {}, runs of {} every {}\n", i,
                            kinds.at(int(one.what)), name_of(one.element), one.name, one.origin,
                            one.run, one.block);
    }
    for (const auto& one : k.phases) {
        text += "phase\n";
        for (const auto& work : one.tasks)
            text +=
                fmt::format("  task {}, {} items\n{}", work.name, work.items, to_text(work.body));
        for (const auto& product : one.products) {
            text += fmt::format("  tile product into buffer{} from", product.output.buffer);
            for (const auto& term : product.terms)
                text += fmt::format(" buffer{}", term.input.buffer);
            text += '\n';
        }
    }
    return text;
}

}  // namespace sumac::detail::ir
