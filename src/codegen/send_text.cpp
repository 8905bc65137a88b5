#include "codegen/send_text.hpp"

#include "kernels/embedded.hpp"

#include <fmt/format.h>

namespace sumac::detail::codegen {

send_text::send_text(const ir::kernel& k) {
    if (k.sent.empty()) return;
    prelude = std::string(embedded::drequest).append(embedded::chain_sends);
    parameters = ", const u64* __restrict sends, long sending_tiles";
    std::string copies;
    for (std::size_t i = 0; i < k.sent.size(); ++i)
        copies += fmt::format("        copy_to_messages(a{}, sends, bounds + {});\n", k.sent[i], i);
    // The tiles that send lead the list, so the others read nothing to learn that they do not.
    epilogue = fmt::format(
        "    if (first + {0} < sending_tiles) {{\n"
        "        const u64* const bounds = sends + (first + {0}) * {1};\n"
        "        block_barrier();\n{2}        block_barrier();\n"
        "        start_messages(sends, bounds + {3});\n    }}\n",
        k.accumulators.empty() ? "block_id()" : "place", k.sent.size() + 1, copies, k.sent.size());
}

}  // namespace sumac::detail::codegen
