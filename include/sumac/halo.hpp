#pragma once

#include <mpi.h>
#include <sumac/array.hpp>
#include <sumac/communicator.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

// Part of Sumac::mpi.
namespace sumac {

/// For `ChainOperator::bind`. Collective over `comm`, of which it keeps a duplicate.
SUMAC_API communicator mpi_communicator(MPI_Comm comm);

/// The values that go to one rank, or come from it. The rank may be one's own, or MPI_PROC_NULL.
struct halo_message {
    int rank = MPI_PROC_NULL;
    /// Tells apart messages between the same two ranks. Equal tags match in the order listed.
    int tag = 0;
    /// Where in the array each value is.
    std::vector<std::size_t> indices;
};

namespace detail {
class Halo;

struct halo_deleter {
    SUMAC_API void operator()(Halo* halo) const noexcept;
};

SUMAC_API std::unique_ptr<Halo, halo_deleter> make_halo(std::shared_ptr<const Executor> exec,
                                                        MPI_Comm comm, std::size_t value_bytes,
                                                        std::size_t alignment,
                                                        const std::vector<halo_message>& sends,
                                                        const std::vector<halo_message>& receives);
SUMAC_API void start_halo(Halo* halo, const halo_operand& source);
SUMAC_API void finish_halo(Halo* halo, const halo_operand& target);
}  // namespace detail

/// Gathers values, sends them, receives others and scatters those, any number of times. On CUDA
/// and HIP all of it is queued on the executor's stream, and the host never waits.
template <typename T>
class halo_exchange {
public:
    /// Collective over `comm`, of which it keeps a duplicate. Throws std::invalid_argument on every
    /// rank if a send and its receive differ in length or tag.
    halo_exchange(std::shared_ptr<const Executor> exec, MPI_Comm comm,
                  const std::vector<halo_message>& sends, const std::vector<halo_message>& receives)
        : halo_(detail::make_halo(std::move(exec), comm, sizeof(T), alignof(T), sends, receives)) {}

    /// Queues gathering from `source` and starting all messages. Later work may change `source`.
    /// Throws std::invalid_argument if an index is past its end, or the last start has no finish.
    void start(const array<T>& source) { detail::start_halo(halo_.get(), operand(source)); }

    /// Queues waiting for all messages and scattering into `target`. Throws std::runtime_error if a
    /// message has failed; on a GPU it may be a later call that does.
    void finish(array<T>& target) { detail::finish_halo(halo_.get(), operand(target)); }

private:
    static detail::halo_operand operand(const array<T>& values) {
        return {values.get_executor().get(), values.get_const_data(), values.get_size()};
    }

    std::unique_ptr<detail::Halo, detail::halo_deleter> halo_;
};

}  // namespace sumac
