#include "chain/chain_binding.hpp"

#include "chain/argument_binder.hpp"
#include "chain/declarations.hpp"

#include <algorithm>

namespace sumac::detail {

chain_binding::chain_binding(std::shared_ptr<const chain_plan> plan,
                             const std::vector<set_size>& sizes,
                             const std::vector<chain_operand>& arrays,
                             const std::vector<map_indices>& maps)
    : plan_(std::move(plan)), slots_(ir::slot_list(plan_->program()).size()) {
    const auto& p = plan_->program();
    require_not_lost(plan_->backend());
    plan_->start_slots(slots_);
    std::vector<bool> is_known(p.sets.size());
    for (const auto& [name, elements] : sizes) {
        const int set = find_set(p, name);
        require(set >= 0 && set != p.partials_set, "the chain has no set '{}'", name);
        require(!is_known[set], "the size of '{}' is given twice", name);
        require(set != ir::global_set || elements == 1,
                "the set 'global' has one element, and not {}", elements);
        is_known[set] = true;
        slots_[ir::slot_list(p).count(set)] = elements;
    }
    for (const auto& one : p.fields) {
        require(is_known[one.set] || one.set == ir::global_set || one.set == p.partials_set,
                "the size of the set '{}' is missing", p.sets[one.set]);
    }
    bind_arrays(arrays, {});
    maps_ = std::make_shared<map_tables>(*plan_, maps, slots_);
    workspace_ = std::make_shared<chain_workspace>(*plan_, slots_);
    plan_->backend().synchronize();  // a launch may take another queue
}

chain_binding::chain_binding(const chain_binding& other, const std::vector<chain_operand>& replaced)
    : plan_(other.plan_), slots_(other.slots_), maps_(other.maps_), workspace_(other.workspace_) {
    bind_arrays(replaced, other.arrays_);
}

void chain_binding::bind_arrays(const std::vector<chain_operand>& given,
                                const std::vector<chain_operand>& otherwise) {
    arrays_ = given;
    std::copy_if(otherwise.begin(), otherwise.end(), std::back_inserter(arrays_),
                 [&](const chain_operand& old) {
                     return std::none_of(given.begin(), given.end(),
                                         [&](auto& one) { return one.name == old.name; });
                 });
    argument_binder binder(*plan_, slots_, nullptr);
    for (auto& one : arrays_) {
        binder.bind(one);
        one.name = plan_->program().fields[find_field(plan_->program(), one.name)].name;
    }
    binder.finish();
}

void chain_binding::launch(const void* scalars, std::size_t count,
                           const launch_options& options) const {
    const auto& p = plan_->program();
    const ir::slot_list places(p);
    if (count != p.scalars.size())
        refuse("the chain has {} scalars, but the launch has {}", p.scalars.size(), count);
    const int ranged = find_set(p, options.set);
    if (ranged < 0) refuse("the chain has no set '{}'", options.set);
    const auto all = slots_[places.count(ranged)];
    const bool is_open = options.count == launch_options{}.count;
    if (options.first > all || (!is_open && options.count > all - options.first)) {
        refuse("'{}' has {} elements, but the launch takes {} from {} on", options.set, all,
               is_open ? 0 : options.count, options.first + p.index_base);
    }
    plan_->raise_known_fault();
    const auto run = [&] {
        for (const auto& stage : plan_->stages()) {
            if (maps_->is_needless(stage.first_step)) continue;
            const int set = p.set_of(p.steps[stage.first_step]);
            const auto first = set == ranged ? options.first : 0;
            const auto last =
                set == ranged && !is_open ? first + options.count : slots_[places.count(set)];
            plan_->launch(stage,
                          {slots_.data(), scalars, first, last, nullptr, workspace_->spill()});
        }
    };
    options.queue ? plan_->backend().with_queue(*options.queue, std::cref(run)) : run();
}

}  // namespace sumac::detail
