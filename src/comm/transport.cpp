#include "comm/agreement.hpp"
#include "comm/halo.hpp"
#include "comm/mpi_error.hpp"
#include "comm/progress.hpp"

namespace sumac {
namespace detail {
namespace {

class MpiTransport final : public Transport {
public:
    explicit MpiTransport(MPI_Comm comm) : comm_(duplicate(comm, "Sumac")) {
        check_mpi(PMPI_Comm_rank(*comm_, &rank_), "MPI_Comm_rank");
        check_mpi(PMPI_Comm_size(*comm_, &size_), "MPI_Comm_size");
    }

    int rank() const override { return rank_; }
    int size() const override { return size_; }

    rank_lists deliver(const rank_lists& sent) const override {
        auto received = deliver_lists(comm(), sent);
        check_mpi(PMPI_Barrier(comm()), "MPI_Barrier");
        return received;
    }

    void agree(const std::string& complaint) const override { agree_on(comm(), complaint); }

    std::shared_ptr<Exchange> new_halo(std::shared_ptr<const Executor> exec,
                                       const std::string& title, std::size_t value_bytes,
                                       const std::vector<listed_message>& sends,
                                       const std::vector<listed_message>& receives) const override {
        return new_exchange(std::move(exec), {comm(), title, value_bytes, sends, receives},
                            value_bytes & -value_bytes);
    }

    std::shared_ptr<Exchange> new_reduction(std::shared_ptr<const Executor> exec,
                                            const std::string& title, precision type,
                                            std::size_t count, reduction how) const override {
        return new_exchange(std::move(exec), {comm(), title, type, count, how}, size_of(type));
    }

private:
    MPI_Comm comm() const {
        if (mpi_is_finalized()) throw mpi_error(MPI_ERR_OTHER, "MPI is finalized");
        return *comm_;
    }

    std::shared_ptr<MPI_Comm> comm_;
    int rank_ = 0, size_ = 1;
};

}  // namespace
}  // namespace detail

communicator mpi_communicator(MPI_Comm comm) {
    detail::Progress::instance();  // says so if MPI is not ready
    return communicator(std::make_shared<detail::MpiTransport>(comm));
}

}  // namespace sumac
