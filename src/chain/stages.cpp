#include "chain/stages.hpp"

#include "chain/chain_tuner.hpp"
#include "core/float_mode.hpp"
#include "core/parallel.hpp"
#include "ir/step_interpreter.hpp"
#include "operator/plan.hpp"
#include "passes/lower.hpp"
#include "passes/partition.hpp"
#include "plan/analysis.hpp"

#include <fmt/format.h>

namespace sumac::detail {
namespace {

std::string names_of(const passes::segment& steps) {
    std::string names;
    for (const auto& one : steps.steps()) names += (names.empty() ? "" : ", ") + one.name;
    return names;
}

std::string describe(const passes::segment& steps, const std::string& name,
                     const passes::segment_work& work, const std::string& kernel) {
    const auto& device = steps.facts.device;
    const auto set =
        steps.set() == ir::elements_set ? "" : " of " + steps.program().sets[steps.set()];
    const double floor = work.floor(device);
    return fmt::format(
        "{}: {} bytes for each element{}, in {}; a floor of {:.3g} cycles of one compute unit, "
        "from {}\n",
        name, work.bytes, set, kernel, floor,
        floor > static_cast<double>(work.bytes) / device.memory_rate ? "arithmetic" : "memory");
}

chain_stage operator_stage(const std::shared_ptr<const Executor>& exec,
                           const passes::segment& alone, std::size_t term,
                           const chain_options& options) {
    const auto& p = alone.program();
    const auto& step = alone.steps().front();
    const int b = step.reads[term], c = step.output();
    const std::size_t variables = p.fields[c].variables;
    const auto planned = std::make_shared<const plan>(
        exec, *step.matrices[term], 1, term == 0 ? step.beta : 1, p.real,
        plan_options{.columns = options.elements * variables,
                     .tuning_budget = options.tuning_budget,
                     .use_database = options.use_database,
                     .exact = true});
    const auto at = addressing_of(p, p.fields[c], 1);
    const auto run = [planned, b, c, variables, at,
                      size = size_of(p.real)](const ir::launch_request& request) {
        const auto multiply = [&](std::size_t column, std::size_t count) {
            const auto start = [&](int f) {
                return reinterpret_cast<void*>(request.slots[ir::slot_list::data(f)] +
                                               column * size);
            };
            planned->launch({start(b), request.slots[ir::slot_list::ld(b)], start(c),
                             request.slots[ir::slot_list::ld(c)], count});
        };
        // Elements that fill no whole run leave gaps between their variables.
        for (auto first = request.first; first < request.last;) {
            const auto whole = first % at.run == 0 ? (request.last - first) / at.run * at.run : 0;
            const auto count =
                whole > 0 ? whole : std::min(request.last - first, at.run - first % at.run);
            if (whole > 0) multiply(at.start_of(first), whole * variables);
            for (std::size_t v = 0; whole == 0 && v < variables; ++v)
                multiply(at.start_of(first) + v * at.variable, count);
            first += count;
        }
    };
    const passes::segment_work work{bytes_per_column(planned->task()) * variables,
                                    double(step.matrices[term]->nnz() * variables)};
    const auto name = fmt::format("{} from {}", step.name, p.fields[b].name);
    return {.first_step = alone.first,
            .last_step = alone.last,
            .name = name,
            .bytes = work.bytes,
            .launch = run,
            .description = describe(alone, name, work, planned->kernel_name())};
}

chain_stage kernel_stage(const Backend& backend, const passes::segment& steps,
                         const passes::schedule& chosen, std::vector<std::string>& faults) {
    const auto kernel = std::make_shared<const ir::kernel>(passes::lower(steps, chosen));
    faults = faults_of(*kernel);
    const auto work = work_of(steps);
    chain_stage stage{.first_step = steps.first,
                      .last_step = steps.last,
                      .name = names_of(steps),
                      .bytes = work.bytes,
                      .kernel = kernel};
    compile_stage(backend, stage);
    auto what = chosen.settings.to_spec().to_string();
    if (stage.compiled->registers() > 0)
        what += fmt::format(", with {} registers", stage.compiled->registers());
    what += fmt::format(", {} phases and {} bytes of scratch", kernel->phases.size(),
                        kernel->scratch_bytes);
    stage.description = describe(steps, stage.name, work, what);
    return stage;
}

void append(built_stages& all, chain_stage stage, const std::vector<std::string>& faults) {
    stage.first_fault = all.fault_messages.size();
    stage.faults = faults.size();
    all.stages.push_back(std::move(stage));
    all.fault_messages.insert(all.fault_messages.end(), faults.begin(), faults.end());
}

}  // namespace

void compile_stage(const Backend& backend, chain_stage& stage) {
    stage.compiled = backend.chain_compiler()->compile(*stage.kernel);
    stage.launch = [&backend, compiled = stage.compiled, name = stage.name,
                    bytes = stage.bytes](const ir::launch_request& request) {
        const logged_scope scope(backend.loggers, {activity::kind::launch, name,
                                                   bytes * (request.last - request.first)});
        compiled->launch(request);
    };
}

built_stages interpreted_stages(const ir::program& p, const device_profile& device) {
    const passes::program_analysis facts(p, device, true);
    built_stages all;
    for (std::size_t i = 0; i < p.steps.size(); ++i) {
        const auto& step = p.steps[i];
        const auto bytes = work_of(passes::segment{facts, i, i + 1}).bytes;
        const auto run = [&p, &step,
                          run = device.preferred_run](const ir::launch_request& request) {
            const masked_traps masked;
            interpret(p, step, run, request);
        };
        append(all,
               {.first_step = i,
                .last_step = i + 1,
                .name = step.name,
                .bytes = bytes,
                .launch = run,
                .description = fmt::format("{}: {} bytes for each element, in the interpreter\n",
                                           step.name, bytes)},
               faults_of(p, step));
    }
    return all;
}

built_stages compiled_stages(const std::shared_ptr<const Executor>& exec, const ir::program& p,
                             const device_profile& device, const chain_options& options,
                             const schedule_override& change) {
    const auto& backend = backend_of(*exec);
    const passes::program_analysis facts(p, device, options.exact);
    const auto parts = partition(facts, options.fuse);
    std::vector<std::optional<passes::schedule>> schedules(parts.size());
    const double budget = options.tuning_budget / static_cast<double>(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (!parts[i].settings) continue;
        const passes::segment steps{facts, parts[i].first, parts[i].last};
        const auto settings =
            change ? change(i, *parts[i].settings)
                   : tuned_settings(backend, steps, *parts[i].settings, options, budget);
        schedules[i] = schedule_with(steps, settings);
        if (!schedules[i])
            throw std::logic_error(backend.name() + " cannot build " +
                                   settings.to_spec().to_string());
    }
    std::vector<chain_stage> kernels(parts.size());
    std::vector<std::vector<std::string>> faults(parts.size());
    in_parallel(parts.size(), [&](std::size_t i) {
        if (schedules[i])
            kernels[i] = kernel_stage(backend, {facts, parts[i].first, parts[i].last},
                                      *schedules[i], faults[i]);
    });
    built_stages all;
    auto for_operators = options;
    for_operators.tuning_budget = budget;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (schedules[i]) append(all, std::move(kernels[i]), faults[i]);
        for (std::size_t term = 0; !schedules[i] && term < p.steps[parts[i].first].matrices.size();
             ++term)
            append(
                all,
                operator_stage(exec, {facts, parts[i].first, parts[i].last}, term, for_operators),
                {});
    }
    return all;
}

}  // namespace sumac::detail
