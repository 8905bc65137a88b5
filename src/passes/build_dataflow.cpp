#include "passes/dataflow.hpp"

#include <algorithm>
#include <map>

namespace sumac::detail::passes {
namespace {

/// Bounds on a line that computes its input: the code for its points, and the sums that it holds.
constexpr double max_inlined_cost = 1500;
constexpr int max_inlined_sums = 50;

class dataflow_builder {
public:
    dataflow_builder(const segment& steps, const ir::schedule_settings& settings)
        : segment_(steps),
          p_(steps.program()),
          device_(steps.facts.device),
          settings_(settings),
          policy_(static_cast<product_policy>(settings.products)) {}

    dataflow build() && {
        // It is alone in its kernel, and works on main memory.
        if (segment_.steps().front().what == ir::step::kind::elementwise)
            return {.nodes = {{flow_node::kind::step, segment_.first, 1}}};
        for (step_ = segment_.first; step_ < segment_.last; ++step_) {
            const auto& step = p_.steps[step_];
            step.what == ir::step::kind::product ? add_product(step) : add_step(step);
        }
        for (step_ = segment_.first; step_ < segment_.last; ++step_) {
            const auto& step = p_.steps[step_];
            for (std::size_t i = 0; i < step.writes.size(); ++i) {
                if (!p_.is_remote(step, step.writes[i]) &&
                    segment_.facts.is_wanted(step_, i, segment_.last))
                    add_store(step.writes[i]);
            }
        }
        // What is staged for some is there for all.
        for (auto& node : flow_.nodes) {
            for (auto& use : node.uses) {
                const auto found = staged_.find(use.value);
                if (found != staged_.end() &&
                    &node > &flow_.nodes[flow_.values[found->second].producer])
                    use.value = found->second;
            }
        }
        order_stores();
        return std::move(flow_);
    }

private:
    int new_value(int field, int producer) {
        flow_.values.push_back({field, producer});
        return static_cast<int>(flow_.values.size()) - 1;
    }

    int current(int field) {
        const auto [place, is_new] = current_.try_emplace(field, 0);
        if (is_new) place->second = new_value(field, -1);
        return place->second;
    }

    /// Adds a node with one result for each of these fields, and gives the last.
    int add(flow_node node, std::span<const int> fields) {
        for (const int field : fields)
            node.results.push_back(new_value(field, int(flow_.nodes.size())));
        flow_.nodes.push_back(std::move(node));
        return static_cast<int>(flow_.values.size()) - 1;
    }

    int staged(int value) {
        if (!flow_.values[value].in_memory()) return value;
        if (const auto found = staged_.find(value); found != staged_.end()) return found->second;
        const int field = flow_.values[value].field;
        // The values of a single point are spread over the threads.
        const int points = p_.fields[field].points;
        const bool is_flat = points == 1 && device_.has_threads;
        return staged_[value] =
                   add({flow_node::kind::stage, step_, is_flat ? 0 : points, {{value, is_flat}}},
                       {&field, 1});
    }

    /// Whether neighbouring threads or lanes find a field's values side by side, whatever points
    /// they read.
    bool runs_along_elements(int field) const {
        const auto at = addressing_of(p_, p_.fields[field], device_.preferred_run);
        const bool is_dense = at.block == 1 || at.run >= 4;
        return is_dense && (settings_.across != 0 || !device_.has_threads);
    }

    /// A value that items read at any points, each value about `reuse` times.
    flow_use crossing(int value, double reuse) {
        const int field = flow_.values[value].field;
        const bool is_direct =
            runs_along_elements(field) &&
            (reuse <= 1.5 ||
             (!device_.has_threads && p_.fields[field].layout == array_layout::preferred));
        return {is_direct || policy_ == product_policy::without_scratch ? value : staged(value),
                true};
    }

    void add_step(const ir::step& step) {
        using kind = ir::step::kind;
        const auto& output = p_.fields[step.output()];
        const bool follows_input = step.what == kind::scatter ||
                                   (step.what == kind::reduce && p_.is_remote(step, step.output()));
        flow_node node{flow_node::kind::step, step_,
                       follows_input ? p_.fields[step.reads[0]].points : output.points};
        for (std::size_t i = 0; i < step.reads.size(); ++i) {
            const int index = step.reads[i];
            const auto& field = p_.fields[index];
            const bool is_operand =
                i == 0 && (step.what == kind::element_product || step.what == kind::table_product ||
                           (step.what == kind::reduce && !follows_input));
            if (p_.is_remote(step, index) || field.what > ir::field::kind::temporary) {
                // It is in memory throughout: no step of this kernel writes it.
                node.uses.push_back({new_value(index, -1), field.points != node.points});
            } else if (is_operand) {
                node.uses.push_back(crossing(current(index), output.rows()));
            } else if (field.points != node.points && device_.has_threads && field.planes() >= 4 &&
                       policy_ != product_policy::without_scratch && segment_.steps().size() > 1) {
                node.uses.push_back({staged(current(index)), true});
            } else {
                node.uses.push_back({current(index), field.points != node.points});
            }
        }
        const bool is_local = !p_.is_remote(step, step.output());
        add(std::move(node), is_local ? std::span(step.writes) : std::span<const int>());
        for (std::size_t i = 0; is_local && i < step.writes.size(); ++i)
            current_[step.writes[i]] = flow_.nodes.back().results[i];
    }

    /// Whether lines should rather compute a value than read it: it has a part for each of several
    /// lists of lines, and a short function gives it from fewer values.
    bool is_worth_inlining(const flow_value& value, const line_lists& lists) const {
        if (value.in_memory() || lists.size() < 2) return false;
        const auto& node = flow_.nodes[value.producer];
        const auto& step = p_.steps[node.step];
        if (node.what != flow_node::kind::step || !step.body || !step.body->faults.empty() ||
            !step.body->locals.empty())
            return false;
        const auto is_gathered = [&](int f) {
            return p_.fields[f].what == ir::field::kind::gathered;
        };
        const auto is_short = [&](const line_class& one) {
            return one.cols * segment_.facts.cost(node.step) <= max_inlined_cost &&
                   one.rows * p_.fields[value.field].variables <= max_inlined_sums;
        };
        return std::none_of(step.reads.begin(), step.reads.end(), is_gathered) &&
               std::all_of(lists.begin(), lists.end(), [&](const auto& classes) {
                   return classes.size() <= 4 &&
                          std::all_of(classes.begin(), classes.end(), is_short);
               });
    }

    void inline_producer(flow_node& lines, int value) {
        const auto producer = flow_.nodes[flow_.values[value].producer];
        lines.inlined = {producer.step, std::size_t(value - producer.results.front()),
                         lines.uses.size()};
        for (const auto& use : producer.uses) {
            const auto& field = p_.fields[flow_.values[use.value].field];
            lines.uses.push_back(field.constants || field.points == 1 ? flow_use{use.value, true}
                                                                      : crossing(use.value, 1));
        }
        // What stands for the input has its shape, and is never read.
        lines.uses.front() = {new_value(flow_.values[value].field, -1), true};
    }

    void add_lines(const ir::step& step, std::size_t term, std::vector<flow_use>& parts) {
        const auto& forms = segment_.facts.forms(step_, term);
        const bool in_turn = policy_ == product_policy::lines_in_turn;
        const int input = current(step.reads[term]);
        const bool inlines = in_turn && is_worth_inlining(flow_.values[input], forms.lines);
        double reads = 0;
        for (const auto& classes : forms.lines) {
            for (const auto& one : classes)
                reads += double(one.lines() *
                                std::count(one.col_inputs.begin(), one.col_inputs.end(), 0));
        }
        flow_node node{
            flow_node::kind::lines, step_, 0, {crossing(input, reads / step.matrices[term]->cols)}};
        for (const auto guest : forms.guests)
            node.uses.push_back(crossing(current(step.reads[guest]), 1));
        if (inlines) inline_producer(node, input);
        int last = -1;
        for (const auto& classes : forms.lines) {
            auto one = node;
            one.lines = &classes;
            if (last >= 0) one.uses.push_back({last, true});
            const int result = add(std::move(one), step.writes);
            flow_.values[result].replaces = last;
            if (last >= 0) parts.pop_back();
            parts.push_back({result});
            if (in_turn) last = result;
        }
    }

    void add_product(const ir::step& step) {
        const int output = step.output();
        flow_node sum{flow_node::kind::sum, step_, p_.fields[output].points};
        flow_node tile{flow_node::kind::tile, step_};
        for (std::size_t term = 0; term < step.matrices.size(); ++term) {
            const auto& a = step.matrices[term];
            const int input = step.reads[term];
            switch (segment_.facts.form(step_, term, policy_)) {
                case product_form::rows:
                    sum.uses.push_back(crossing(current(input), double(a->nnz()) / a->cols));
                    sum.uses.back().matrix = a;
                    break;
                case product_form::tile:
                    tile.uses.push_back({staged(current(input)), true, a});
                    break;
                case product_form::lines:
                    add_lines(step, term, sum.uses);
                    break;
                case product_form::folded:
                    break;
            }
        }
        if (!tile.uses.empty()) sum.uses.push_back({add(std::move(tile), step.writes)});
        if (step.beta != 0) sum.uses.push_back({.value = current(output), .factor = step.beta});
        const bool is_done = sum.uses.size() == 1 && !sum.uses.front().matrix;
        current_[output] = is_done ? sum.uses.front().value : add(std::move(sum), step.writes);
    }

    void add_store(int field) {
        const int value = current_.at(field);
        const auto reads = [&](const auto& is_it) {
            return std::any_of(flow_.nodes.begin(), flow_.nodes.end(), [&](const flow_node& node) {
                return std::any_of(node.uses.begin(), node.uses.end(), is_it);
            });
        };
        const auto& producer = flow_.nodes[flow_.values[value].producer];
        if (producer.what == flow_node::kind::lines && runs_along_elements(field) &&
            flow_.values[value].replaces < 0 && !reads([&](const flow_use& use) {
                return use.value == value || (flow_.values[use.value].in_memory() &&
                                              flow_.values[use.value].field == field);
            })) {
            flow_.values[value].goes_to_memory = true;
            return;
        }
        add({flow_node::kind::store, step_, p_.fields[field].points, {{value}}}, {});
    }

    void order_stores() {
        for (auto& store : flow_.nodes) {
            if (store.what != flow_node::kind::store) continue;
            const int field = flow_.values[store.uses.front().value].field;
            for (std::size_t i = 0; i < flow_.nodes.size(); ++i) {
                for (const auto& use : flow_.nodes[i].uses) {
                    const auto& read = flow_.values[use.value];
                    if (read.in_memory() && read.field == field)
                        store.after.emplace_back(i, use.crosses);
                }
            }
        }
    }

    const segment& segment_;
    const ir::program& p_;
    const device_profile& device_;
    const ir::schedule_settings& settings_;
    product_policy policy_;
    dataflow flow_;
    std::size_t step_ = 0;
    std::map<int, int> current_;
    std::map<int, int> staged_;
};

}  // namespace

dataflow build_dataflow(const segment& steps, const ir::schedule_settings& settings) {
    return dataflow_builder(steps, settings).build();
}

}  // namespace sumac::detail::passes
