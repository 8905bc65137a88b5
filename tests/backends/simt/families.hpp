#pragma once

#include "backends/simt/simt_backend.hpp"

#include <string>
#include <vector>

namespace sumac::test {

inline constexpr detail::simt_target h100{
    detail::engine::mma, 32, 132, 1024, 227 << 10, 228 << 10, 1 << 16, 50 << 20, true, true, true};

/// Settings that between them take every path through the tiled and the direct kernel.
inline std::vector<detail::kernel_spec> table_driven_specs(detail::engine kind) {
    std::vector<detail::kernel_spec> specs;
    const int scale = kind == detail::engine::fma ? 4 : 1;
    for (const char* text :
         {"tiled teams=2 across=1 strips=2 height=1 parts=1 chunks=1 stages=1 prefetch=1 hints=1",
          "tiled teams=2 across=2 strips=1 height=2 parts=1 chunks=3 stages=3 waves=1 resident=1 "
          "deep=1",
          "tiled teams=1 across=1 strips=1 height=1 parts=2 chunks=1 stages=2 waves=1 resident=1 "
          "narrow=1",
          "direct threads=128 slices=1 strips=1 height=2 round=3 waves=1 resident=1 prefetch=1 "
          "hints=2",
          "direct threads=128 slices=2 strips=2 height=1 round=4"}) {
        auto spec = detail::kernel_spec::parse(text)->with("engine", static_cast<int>(kind));
        specs.push_back(
            spec.with("lanes", 8).with("blocks", 1).with("height", scale * spec["height"]));
    }
    if (kind == detail::engine::mma) specs[3] = specs[3].with("step", 2);
    return specs;
}

inline std::vector<detail::kernel_spec> unrolled_specs() {
    return {
        *detail::kernel_spec::parse("unrolled threads=64 width=1 slices=1 batch=4 ahead=9 hints=2"),
        *detail::kernel_spec::parse("unrolled threads=128 width=2 slices=2 fixed=1 blocks=1")};
}

}  // namespace sumac::test
