#include "backends/omp/x86/routines.hpp"

#include "backends/omp/x86/routine_frame.hpp"
#include "core/arithmetic.hpp"

#include <limits>

namespace sumac::detail {

using namespace Xbyak::util;

general_routine generate_strips(const routine_recipe& recipe) {
    const auto code = begin_routine(recipe, general_b, general_c);
    const int bytes = recipe.tile.vectors * vector_bytes(recipe.isa);
    code->imul(r11, rcx, bytes);
    for (const auto& group : recipe.groups) {
        code->before_loop({&group, 1});
        code->mov(r10, rcx);
        emit_repeat(*code, r10, {rsi, rdx}, bytes, [&] {
            code->emit_strip({&group, 1}, {recipe.tile.vectors});
        });
        code->sub(rsi, r11);
        code->sub(rdx, r11);
    }
    return finish_routine<general_routine>(code);
}

general_routine generate_edge(const routine_recipe& recipe) {
    const auto code = begin_routine(recipe, general_b, general_c);
    code->set_mask(rcx);
    code->emit_strip(recipe.groups, {1, 0, true});
    return finish_routine<general_routine>(code);
}

bool fits_block(const product& task, const block_shape& shape) {
    const std::size_t limit = std::numeric_limits<std::int32_t>::max() / 8;
    return shape.ldb <= limit / (task.a.cols + 1) && shape.ldc <= limit / (task.a.rows + 1);
}

block_code generate_block(const routine_recipe& recipe, const block_shape& shape) {
    const auto size = size_of(recipe.task.type);
    const auto code = begin_routine(recipe, {rsi, Xbyak::Reg64(), shape.ldb * size},
                                    {rdx, Xbyak::Reg64(), shape.ldc * size});
    code->claims_c = recipe.claims_c;
    const int width = vector_bytes(recipe.isa);
    const int bytes = static_cast<int>(shape.n * size);
    // AVX-512 masks the last vector of the last strip; AVX2 has a register for a mask only in a
    // strip of its own.
    const bool cut = bytes % width != 0;
    const bool cut_apart = cut && recipe.isa == instruction_set::avx2;
    const int vectors = cut_apart ? bytes / width : ceil_div(bytes, width);
    const int strips = ceil_div(vectors, recipe.tile.vectors);

    if (cut) code->mov(r8, bytes % width);
    if (cut && !cut_apart) code->set_mask(r8);
    const std::size_t together = recipe.strips_outside ? recipe.groups.size() : 1;
    for (std::size_t first = 0; first < recipe.groups.size(); first += together) {
        const auto groups = std::span(recipe.groups).subspan(first, together);
        // Strips differ in width by one vector at most; the wider come first.
        for (int done = 0, at = 0; done < strips;) {
            const int wider = vectors % strips;
            const strip columns{vectors / strips + (done < wider ? 1 : 0), at,
                                cut && !cut_apart && done + 1 == strips};
            const int alike = (done < wider ? wider : strips - (cut && !cut_apart ? 1 : 0)) - done;
            const int count = recipe.flat || columns.masked ? 1 : alike;
            emit_strips(*code, groups, count, {rsi, rdx}, std::size_t(columns.vectors) * width,
                        [&] { code->emit_strip(groups, columns); });
            done += count;
            at += count * columns.vectors * width;
        }
    }
    if (cut_apart) {
        code->set_mask(r8);
        code->emit_strip(recipe.groups, {1, vectors * width, true});
    }
    return finish_routine<block_code>(code);
}

}  // namespace sumac::detail
