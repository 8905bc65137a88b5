#pragma once

#include "codegen/function_text.hpp"

namespace sumac::detail::codegen {

/// Prints a task for the lanes of a vector, in the words of chain_vectors.cuh. Only what differs
/// from element to element becomes a vector.
class lane_text final : public function_text {
public:
    /// The buffers in `streamed` are prefetched elsewhere.
    lane_text(const ir::kernel& k, const ir::function& f, table_pool& tables,
              std::size_t first_fault, int lanes, const std::set<std::size_t>& streamed);

    /// The statements that say where a buffer is for the vector from element `start` on.
    std::string own_pointer(std::size_t buffer) const;

private:
    /// Whether the lanes find their values side by side.
    enum class togetherness { always, sometimes, never };

    togetherness togetherness_of(const ir::buffer& buffer) const;
    void find_vectors();
    bool is_vector(ir::value v) const { return v != ir::none && is_vector_[v] && !lane_loop_end_; }
    std::string as_vector(ir::value v) const;
    std::string in_lane(ir::value v) const;
    /// A pointer, and each lane's place behind it.
    std::string scattered_place(const ir::instruction& one, ir::value element) const;
    std::string prefetch(const ir::instruction& one) const;
    std::string read(ir::value v) const;
    std::string write(ir::value v) const;

    std::string type_name(ir::value v) const override;
    std::string local_type(std::size_t local) const override;
    std::string operand(ir::value v, ir::value user) const override;
    std::string anywhere(ir::value mask) const override;
    std::string loop_start(ir::value v) override;
    std::string loop_end() override;
    std::string expression(ir::value v) override;
    std::string effect(ir::value v) override;
    std::string call(ir::value v) const override;
    std::string table(const ir::instruction& one) override;

    std::size_t lanes_;
    const std::set<std::size_t>& streamed_;
    /// Set within a loop that the lanes run one after the other.
    std::optional<std::string> lane_loop_end_;
    std::vector<bool> is_vector_;
    std::vector<bool> is_vector_local_;
};

}  // namespace sumac::detail::codegen
