#include "chain_handles.hpp"

#include <fmt/ranges.h>

#include <numeric>

namespace sumac::c_interface {
namespace {

/// How many values the first axis spans, the first two, and so on.
std::vector<std::size_t> spans_of(std::span<const std::size_t> extents) {
    std::vector<std::size_t> spans(extents.size() + 1, 1);
    std::partial_sum(extents.begin(), extents.end(), spans.begin() + 1, std::multiplies());
    return spans;
}

/// Calls `copy(the array, the plain form)`.
template <typename Plain, typename Copy>
sumac_status copy_plain(const sumac_chain_array* array, sumac_type type, Plain* plain,
                        std::size_t count, const Copy& copy) noexcept {
    return guarded([&] {
        auto& values = *required(array, "the array")->values;
        const auto own = sumac_type(values.index() + SUMAC_F32);
        require(type == own, "'{}' holds {}, and not {}", array->name, name_of(own), name_of(type));
        std::visit(
            [&]<typename Value>(chain_array<Value>& typed) {
                using host = std::conditional_t<std::is_const_v<Plain>, const Value, Value>;
                copy(typed, required(static_cast<host*>(plain), count, "the plain form"));
            },
            values);
    });
}

}  // namespace

const char* name_of(sumac_type type) {
    constexpr std::array names{"f32", "f64", "i32", "i64"};
    return type >= SUMAC_F32 && type <= SUMAC_I64 ? names[type - SUMAC_F32] : "an unknown type";
}

void require_axes(std::string_view name, std::span<const std::size_t> given,
                  const std::vector<std::size_t>& declared) {
    const auto cuts = spans_of(given), own = spans_of(declared);
    // A cut within an axis splits it only if there are cuts at its ends too.
    const auto is_cut = [&](std::size_t span) { return std::ranges::count(cuts, span) > 0; };
    const auto fits = [&](std::size_t cut) {
        const auto end = std::ranges::lower_bound(own, cut);
        if (cut == cuts.back() || (end != own.end() && *end == cut)) return true;
        return is_cut(*(end - 1)) && (end == own.end() || is_cut(*end));
    };
    if (cuts.back() == 0 || std::ranges::all_of(cuts, fits)) return;
    refuse("'{}' has the extents ({}), but needs ({}, elements), the fastest first", name,
           fmt::to_string(fmt::join(given, ", ")), fmt::to_string(fmt::join(declared, ", ")));
}

}  // namespace sumac::c_interface

using namespace sumac::c_interface;

sumac_status sumac_chain_array_create(const sumac_chain_operator* op, const char* name,
                                      size_t elements, sumac_chain_array** array) {
    return create(array, [&] {
        const auto& p = required(op, "the chain operator")->declared.program();
        const int index = sumac::detail::find_field(p, required(name, "the name"));
        const auto allocate = [&](const auto& planned) -> any_chain_array {
            if (index < 0 || is_real(p.fields[index].element))
                return planned.allocate(name, elements);
            return planned.template allocate<std::int32_t>(name, elements);
        };
        return sumac_chain_array{
            name, std::make_shared<any_chain_array>(std::visit(allocate, op->planned))};
    });
}

void sumac_chain_array_destroy(sumac_chain_array* array) { delete array; }

sumac_status sumac_chain_array_write(sumac_chain_array* array, sumac_type type, const void* plain,
                                     size_t count) {
    return copy_plain(array, type, plain, count, [](auto& to, auto from) { to.copy_from(from); });
}

sumac_status sumac_chain_array_read(const sumac_chain_array* array, sumac_type type, void* plain,
                                    size_t count) {
    return copy_plain(array, type, plain, count, [](auto& from, auto to) { from.copy_to(to); });
}

sumac_status sumac_chain_array_check_shape(const sumac_chain_array* array, size_t rank,
                                           const size_t* extents) {
    return guarded([&] {
        const auto [points, variables, components] = std::visit(
            [](auto& one) { return one.get_shape(); }, *required(array, "the array")->values);
        require_axes(array->name, required(extents, rank, "the shape"),
                     {points, variables, components});
    });
}
