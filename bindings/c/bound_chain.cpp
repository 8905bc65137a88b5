#include "chain_handles.hpp"

namespace {

using namespace sumac;
using namespace sumac::c_interface;

void require_shapes(const detail::ir::program& p, const sumac_arguments& list) {
    for (const auto& [name, given] : list.shapes) {
        if (const int f = detail::find_field(p, name);
            f >= 0 && p.fields[f].layout == array_layout::element_major) {
            const auto& one = p.fields[f];
            require_axes(
                name, given,
                {std::size_t(one.points), std::size_t(one.variables), std::size_t(one.components)});
        }
        if (const int m = detail::find_map(p, name); m >= 0 && p.maps[m].from.points > 0)
            require_axes(name, given, {std::size_t(p.maps[m].from.points)});
    }
}

template <typename T>
std::vector<chain_argument<T>> arguments_for(const sumac_chain& declared,
                                             const sumac_arguments& list) {
    constexpr sumac_type real = sizeof(T) == 4 ? SUMAC_F32 : SUMAC_F64;
    require_shapes(declared.program(), list);
    std::vector<chain_argument<T>> all;
    all.reserve(list.values.size());
    for (const auto& [name, given] : list.values) {
        require(given.operand.what == detail::chain_operand::kind::scalar || given.type == real ||
                    given.type == SUMAC_I32,
                "the chain is in {}, but '{}' is in {}", name_of(real), name, name_of(given.type));
        all.push_back(detail::chain_access::argument<T>(given.operand));
    }
    return all;
}

by_name<std::shared_ptr<const void>> with_owners(by_name<std::shared_ptr<const void>> owners,
                                                 const sumac_arguments& list) {
    for (const auto& [name, given] : list.values) owners[name] = given.owner;
    return owners;
}

void launch_bound(const bound_chain<double>& bound, std::span<const double> scalars,
                  const launch_options& options) {
    bound.launch(scalars, options);
}

void launch_bound(const bound_chain<float>& bound, std::span<const double> scalars,
                  const launch_options& options) {
    std::array<float, detail::max_chain_parts> rounded;
    require(scalars.size() <= rounded.size(), "a chain has at most {} scalars", rounded.size());
    std::ranges::copy(scalars, rounded.begin());
    bound.launch({rounded.data(), scalars.size()}, options);
}

}  // namespace

sumac_status sumac_apply(const sumac_chain_operator* op, const sumac_arguments* arguments) {
    return guarded([&] {
        const auto& list = *required(arguments, "the list of arguments");
        const auto elements = list.sizes.find("elements");
        require(elements != list.sizes.end(), "the size of the set 'elements' is missing");
        require(list.sizes.size() == 1 && list.maps.empty(),
                "maps and further sets need bind, and not apply");
        std::visit(
            [&]<typename T>(const ChainOperator<T>& planned) {
                planned.apply(elements->second, arguments_for<T>(op->declared, list));
            },
            required(op, "the chain operator")->planned);
    });
}

sumac_status sumac_bind(const sumac_chain_operator* op, const sumac_arguments* arguments,
                        sumac_bound_chain** bound) {
    return create(bound, [&] {
        const auto& list = *required(arguments, "the list of arguments");
        std::vector<set_size> sizes;
        sizes.reserve(list.sizes.size());
        for (const auto& [set, elements] : list.sizes) sizes.push_back({set, elements});
        std::vector<map_indices> maps;
        maps.reserve(list.maps.size());
        for (const auto& [name, indices] : list.maps)
            maps.emplace_back(name, indices, list.owners.at(name));
        const auto bind = [&]<typename T>(const ChainOperator<T>& planned) {
            return sumac_bound_chain{
                op->declared, with_owners({}, list),
                planned.bind(sizes, arguments_for<T>(op->declared, list), maps, list.ranks)};
        };
        return std::visit(bind, required(op, "the chain operator")->planned);
    });
}

sumac_status sumac_rebind(const sumac_bound_chain* bound, const sumac_arguments* arrays,
                          sumac_bound_chain** replacement) {
    return create(replacement, [&] {
        const auto& list = *required(arrays, "the list of arguments");
        require(list.sizes.empty() && list.maps.empty(),
                "sizes and maps cannot be replaced; bind again");
        const auto replace = [&]<typename T>(const bound_chain<T>& earlier) {
            return sumac_bound_chain{bound->declared, with_owners(bound->owners, list),
                                     earlier.with(arguments_for<T>(bound->declared, list))};
        };
        return std::visit(replace, required(bound, "the bound chain")->bound);
    });
}

void sumac_bound_chain_destroy(sumac_bound_chain* bound) { delete bound; }

size_t sumac_bound_chain_bytes(const sumac_bound_chain* bound) {
    return bound ? std::visit([](auto& one) { return one.get_allocated_bytes(); }, bound->bound)
                 : 0;
}

sumac_status sumac_launch(const sumac_bound_chain* bound, size_t count, const double* scalars) {
    return sumac_launch_with(bound, count, scalars, nullptr, 0, 0, nullptr);
}

sumac_status sumac_launch_with(const sumac_bound_chain* bound, size_t count, const double* scalars,
                               const char* set, size_t first, size_t elements, void* const* queue) {
    return guarded([&] {
        const std::size_t base = required(bound, "the bound chain")->declared.program().index_base;
        launch_options options;
        if (set) {
            require(first >= base && first >> 63 == 0, "a range of '{}' starts before {}", set,
                    base);
            options = {.set = set, .first = first - base, .count = elements};
        }
        if (queue) options.queue = *queue;
        const auto given = required(scalars, count, "the list of scalars");
        std::visit([&](auto& one) { launch_bound(one, given, options); }, bound->bound);
    });
}
