#include "chain_handles.hpp"

namespace {

using namespace sumac;
using namespace sumac::c_interface;
using operand_form = detail::chain_operand::kind;

/// Calls `pass(the list, the name)`.
template <typename Pass>
sumac_status pass_to(sumac_arguments* arguments, const char* name, const Pass& pass) noexcept {
    return guarded(
        [&] { pass(*required(arguments, "the list of arguments"), required(name, "the name")); });
}

void put(sumac_arguments& list, const std::string& name, sumac_type type,
         const detail::chain_operand& operand, std::shared_ptr<const void> owner = {}) {
    require(type >= SUMAC_F32 && type <= SUMAC_I32, "'{}' is in {}, but must be f32, f64 or i32",
            name, name_of(type));
    auto& [kept_name, kept] =
        *list.values.insert_or_assign(name, sumac_arguments::value{operand, type, std::move(owner)})
             .first;
    kept.operand.name = kept_name;
    kept.operand.holds_integers = type == SUMAC_I32;
    list.shapes.erase(name);
}

detail::chain_operand memory_operand(operand_form what, const void* data, std::size_t rows,
                                     std::size_t cols, std::size_t ld) {
    return {.what = what, .is_writable = true, .data = data, .rows = rows, .cols = cols, .ld = ld};
}

template <typename Index>
std::vector<std::int64_t> widened(const void* indices, std::size_t count) {
    const auto given = required(static_cast<const Index*>(indices), count, "the map");
    return {given.begin(), given.end()};
}

}  // namespace

sumac_status sumac_arguments_create(sumac_arguments** arguments) {
    return create(arguments, [] { return sumac_arguments{}; });
}

void sumac_arguments_destroy(sumac_arguments* arguments) { delete arguments; }

sumac_status sumac_pass_size(sumac_arguments* arguments, const char* set, size_t elements) {
    return pass_to(arguments, set, [&](sumac_arguments& list, const char* key) {
        require(elements >> 63 == 0, "the size of '{}' is negative", key);
        list.sizes[key] = elements;
    });
}

sumac_status sumac_pass_scalar(sumac_arguments* arguments, const char* name, double value) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        put(list, key, SUMAC_F64, {.scalar = value});
    });
}

sumac_status sumac_pass_array(sumac_arguments* arguments, const char* name, sumac_type type,
                              void* values, size_t count) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        put(list, key, type, memory_operand(operand_form::span, values, 1, count, count));
    });
}

sumac_status sumac_pass_matrix(sumac_arguments* arguments, const char* name, sumac_type type,
                               void* values, size_t rows, size_t cols, size_t ld) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        put(list, key, type, memory_operand(operand_form::matrix, values, rows, cols, ld));
    });
}

sumac_status sumac_pass_chain_array(sumac_arguments* arguments, const char* name,
                                    sumac_chain_array* array) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        const auto& values = required(array, "the array")->values;
        const auto operand_of = []<typename Value>(chain_array<Value>& typed) {
            using real = std::conditional_t<std::is_integral_v<Value>, double, Value>;
            return detail::chain_access::operand(chain_argument<real>("", typed));
        };
        put(list, key, sumac_type(values->index() + SUMAC_F32), std::visit(operand_of, *values),
            values);
    });
}

sumac_status sumac_pass_gathered(sumac_arguments* arguments, const char* name, sumac_type type,
                                 const void* source, size_t count, const size_t* indices,
                                 size_t rows, size_t cols, size_t ld) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        require(type != SUMAC_I32, "the source of '{}' must hold reals", key);
        auto operand = memory_operand(operand_form::gathered, source, 1, count, count);
        operand.indices = {indices, rows, cols, ld};
        put(list, key, type, operand);
    });
}

sumac_status sumac_pass_map(sumac_arguments* arguments, const char* name, sumac_type type,
                            const void* indices, size_t count) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        require(type == SUMAC_I32 || type == SUMAC_I64,
                "the map '{}' is in {}, but must be i32 or i64", key, name_of(type));
        list.maps[key] = type == SUMAC_I32 ? widened<std::int32_t>(indices, count)
                                           : widened<std::int64_t>(indices, count);
        list.shapes.erase(key);
        list.owners[key].clear();
    });
}

sumac_status sumac_pass_ranks(sumac_arguments* arguments, const char* name, const int* ranks,
                              size_t count) {
    static_assert(SUMAC_LOOPBACK_RANK == loopback_rank);
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        require(list.maps.contains(key), "the map '{}' has not been passed", key);
        const auto given = required(ranks, count, "the list of ranks");
        require(count == list.maps[key].size(), "the map '{}' has {} indices, but {} ranks", key,
                list.maps[key].size(), count);
        list.owners[key].assign(given.begin(), given.end());
    });
}

sumac_status sumac_pass_communicator(sumac_arguments* arguments,
                                     const sumac_communicator* communicator) {
    return guarded([&] {
        required(arguments, "the list of arguments")->ranks =
            required(communicator, "the communicator")->ranks;
    });
}

sumac_status sumac_pass_shape(sumac_arguments* arguments, const char* name, size_t rank,
                              const size_t* extents) {
    return pass_to(arguments, name, [&](sumac_arguments& list, const char* key) {
        require(list.values.contains(key) || list.maps.contains(key), "'{}' has not been passed",
                key);
        const auto given = required(extents, rank, "the shape");
        list.shapes[key].assign(given.begin(), given.end());
    });
}
