#include "chain/argument_binder.hpp"
#include "chain/chain_access.hpp"
#include "chain/chain_binding.hpp"
#include "chain/declarations.hpp"

namespace sumac {
namespace {

template <typename T>
std::vector<detail::chain_operand> operands_of(const std::vector<chain_argument<T>>& arguments) {
    std::vector<detail::chain_operand> operands;
    operands.reserve(arguments.size());
    for (const auto& one : arguments) operands.push_back(detail::chain_access::operand(one));
    return operands;
}

}  // namespace

template <typename T>
ChainOperator<T>::ChainOperator(std::shared_ptr<const Executor> exec, const chain<T>& steps,
                                const chain_options& options)
    : plan_(std::make_shared<detail::chain_plan>(std::move(exec),
                                                 detail::chain_access::program(steps), options)) {}

template <typename T>
void ChainOperator<T>::apply(std::size_t elements,
                             std::span<const chain_argument<T>> arguments) const {
    using namespace detail;
    plan_->require_applicable();
    const auto& p = plan_->program();
    // Enough for some 150 arrays; more than that go on in the heap.
    std::array<std::byte, 16384> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<ir::word> slots(ir::slot_list(p).size(), &memory);
    std::pmr::vector<T> scalars(p.scalars.size() + 1, &memory);
    plan_->start_slots(slots);
    slots[ir::slot_list(p).count(ir::elements_set)] = elements;
    argument_binder binder(*plan_, slots, scalars.data(), &memory);
    for (const auto& one : arguments) binder.bind(chain_access::operand(one));
    binder.finish();
    plan_->apply(slots, scalars.data(), elements);
}

template <typename T>
bound_chain<T> ChainOperator<T>::bind(const std::vector<set_size>& sizes,
                                      const std::vector<chain_argument<T>>& arrays,
                                      const std::vector<map_indices>& maps,
                                      const communicator& ranks) const {
    return bound_chain<T>(std::make_shared<detail::chain_binding>(
        plan_, sizes, operands_of(arrays), maps, ranks.get_transport().get()));
}

template <typename T>
std::pair<array_shape, std::size_t> ChainOperator<T>::preferred_form(std::string_view array,
                                                                     bool integers) const {
    const auto& p = plan_->program();
    const int index = detail::find_field(p, array);
    detail::require(index >= 0 && p.fields[index].what == detail::ir::field::kind::array,
                    "the chain has no array '{}'", array);
    const auto& one = p.fields[index];
    detail::require(one.layout != array_layout::strided,
                    "'{}' is strided, so it is a matrix of your own", array);
    detail::require(integers != is_real(one.element), "'{}' holds {}", array,
                    integers ? "reals" : "integers");
    return {{std::size_t(one.points), std::size_t(one.variables), std::size_t(one.components)},
            addressing_of(p, one, plan_->device().preferred_run).run};
}

template <typename T>
const std::shared_ptr<const Executor>& ChainOperator<T>::get_executor() const noexcept {
    return plan_->executor();
}

template <typename T>
std::size_t ChainOperator<T>::num_kernels() const noexcept {
    return plan_->stages().size();
}

template <typename T>
std::size_t ChainOperator<T>::bytes_per_element() const noexcept {
    std::size_t bytes = 0;
    for (const auto& stage : plan_->stages()) bytes += stage.bytes;
    return bytes;
}

template <typename T>
const std::string& ChainOperator<T>::get_description() const noexcept {
    return plan_->description();
}

template <typename T>
std::string ChainOperator<T>::get_ir() const {
    auto text = to_text(plan_->program());
    for (const auto& stage : plan_->stages()) {
        if (stage.kernel) text += "\n" + to_text(*stage.kernel);
    }
    return text;
}

template <typename T>
std::vector<std::string> ChainOperator<T>::get_sources() const {
    std::vector<std::string> sources;
    for (const auto& stage : plan_->stages()) {
        if (stage.compiled) sources.push_back(stage.compiled->source());
    }
    return sources;
}

template <typename T>
void bound_chain<T>::launch(std::span<const T> scalars, const launch_options& options) const {
    binding_->launch(scalars.data(), scalars.size(), options);
}

template <typename T>
bound_chain<T> bound_chain<T>::with(const std::vector<chain_argument<T>>& arrays) const {
    return bound_chain(std::make_shared<detail::chain_binding>(*binding_, operands_of(arrays)));
}

template <typename T>
std::size_t bound_chain<T>::get_allocated_bytes() const noexcept {
    return binding_->allocated_bytes();
}

template class ChainOperator<float>;
template class ChainOperator<double>;
template class bound_chain<float>;
template class bound_chain<double>;

}  // namespace sumac
