#include "chain/chain_binding.hpp"

#include "chain/argument_binder.hpp"
#include "chain/declarations.hpp"

#include <algorithm>

namespace sumac::detail {

chain_binding::chain_binding(std::shared_ptr<const chain_plan> plan,
                             const std::vector<set_size>& sizes,
                             const std::vector<chain_operand>& arrays,
                             const std::vector<map_indices>& maps, const Transport* ranks)
    : plan_(std::move(plan)), slots_(ir::slot_list(plan_->program()).size()) {
    const auto& p = plan_->program();
    require_not_lost(plan_->backend());
    if (!spans_ranks(p)) ranks = nullptr;
    if (ranks != nullptr) exchange_schedule::require_alike(p, *ranks);
    std::optional<checked_maps> checked;
    check_together(ranks, [&] {
        bind_sizes(sizes);
        bind_arrays(arrays, {});
        checked.emplace(p, maps, slots_, ranks);
    });
    for (std::size_t i = 0; ranks != nullptr && i < p.maps.size(); ++i) {
        if (p.maps[i].options.halo && p.maps[i].from.set >= 0)
            checked->routes[i].connect(p, p.maps[i], slots_, *ranks);
    }
    check_together(ranks, [&] {
        maps_ = std::make_shared<map_tables>(*plan_, *checked, slots_);
        // Room for the partial results of two launches of each kernel.
        auto* parts =
            p.partials_set >= 0 ? &slots_[ir::slot_list(p).count(p.partials_set)] : nullptr;
        if (parts != nullptr && ranks != nullptr) *parts *= 2;
        workspace_ = std::make_shared<chain_workspace>(*plan_, slots_);
        plan_->start_slots(slots_);
    });
    if (ranks != nullptr) {
        exchanges_ = std::make_shared<exchange_schedule>(*plan_, *checked, *ranks, slots_);
        border_slots_ = exchanges_->border_slots(slots_);
        const std::vector<double> scalars(p.scalars.size());
        exchanges_->clear_border_sums(
            {border_slots_.data(), scalars.data(), 0, 0, nullptr, workspace_->spill()});
    }
    plan_->backend().synchronize();  // a launch may take another queue
}

void chain_binding::bind_sizes(const std::vector<set_size>& sizes) {
    const auto& p = plan_->program();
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
}

chain_binding::chain_binding(const chain_binding& other, const std::vector<chain_operand>& replaced)
    : plan_(other.plan_),
      slots_(other.slots_),
      maps_(other.maps_),
      workspace_(other.workspace_),
      exchanges_(other.exchanges_) {
    bind_arrays(replaced, other.arrays_);
    if (!exchanges_) return;
    exchanges_->require_same_rows(other.slots_, slots_);
    border_slots_ = exchanges_->border_slots(slots_);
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
    if (count != p.scalars.size())
        refuse("the chain has {} scalars, but the launch has {}", p.scalars.size(), count);
    const int ranged = find_set(p, options.set);
    if (ranged < 0) refuse("the chain has no set '{}'", options.set);
    const auto all = size_of(ranged);
    const bool is_open = options.count == launch_options{}.count;
    if (options.first > all || (!is_open && options.count > all - options.first)) {
        refuse("'{}' has {} elements, but the launch takes {} from {} on", options.set, all,
               is_open ? 0 : options.count, options.first + p.index_base);
    }
    plan_->raise_known_fault();
    std::exception_ptr fault;
    const auto run = [&] {
        queue_stages(scalars, ranged, options.first, is_open ? all : options.first + options.count,
                     fault);
    };
    options.queue ? plan_->backend().with_queue(*options.queue, std::cref(run)) : run();
    if (fault) std::rethrow_exception(fault);
}

void chain_binding::queue_stages(const void* scalars, int ranged, std::size_t first,
                                 std::size_t last, std::exception_ptr& fault,
                                 const exchange_schedule::tile_orders& orders) const {
    const auto& p = plan_->program();
    if (exchanges_) exchanges_->begin_launch();
    for (std::size_t i = 0; i < plan_->stages().size(); ++i) {
        const auto& stage = plan_->stages()[i];
        const int set = p.set_of(p.steps[stage.first_step]);
        const ir::launch_request whole{slots_.data(),
                                       scalars,
                                       set == ranged ? first : 0,
                                       set == ranged ? last : size_of(set),
                                       nullptr,
                                       workspace_->spill()};
        const auto launch = [&](const chain_stage& one, const ir::launch_request& request) {
            try {
                if (!fault && !maps_->is_needless(one.first_step)) plan_->launch(one, request);
            } catch (const std::invalid_argument&) {
                fault = std::current_exception();
            }
        };
        exchanges_ ? exchanges_->run(i, whole, border_slots_.data(), orders, std::cref(launch))
                   : launch(stage, whole);
    }
    if (exchanges_) exchanges_->end_launch(slots_.data());
}

}  // namespace sumac::detail
