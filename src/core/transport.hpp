#pragma once

#include <sumac/chain_steps.hpp>
#include <sumac/communicator.hpp>

#include "core/product.hpp"

#include <exception>
#include <map>
#include <string>
#include <vector>

// What chains and the bindings need from the ranks of a job. Sumac::mpi implements it.
namespace sumac::detail {

struct listed_message {
    int rank;
    int tag;
    /// Where in the array each value is.
    std::vector<std::size_t> indices;
};

/// Values that travel between ranks, any number of times. Both calls go in the device's queue.
class Exchange {
public:
    virtual ~Exchange() = default;

    /// Later work may change the source.
    virtual void start(const halo_operand& source) = 0;
    virtual void finish(const halo_operand& target) = 0;
    /// A std::runtime_error that names the first message known to have failed; else null.
    virtual std::exception_ptr failure() const = 0;
};

/// A list of numbers for each of some ranks.
using rank_lists = std::map<int, std::vector<long long>>;

/// All calls but the first two are collective, and block.
class Transport {
public:
    virtual ~Transport() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;

    /// Gives the lists that the ranks have for this one.
    virtual rank_lists deliver(const rank_lists& sent) const = 0;
    /// Throws the first complaint that any rank has, as std::invalid_argument on all of them.
    virtual void agree(const std::string& complaint) const = 0;

    /// Errors name it by its `title`, such as "the halo".
    virtual std::shared_ptr<Exchange> new_halo(
        std::shared_ptr<const Executor> exec, const std::string& title, std::size_t value_bytes,
        const std::vector<listed_message>& sends,
        const std::vector<listed_message>& receives) const = 0;
    /// Of `count` values that lie side by side.
    virtual std::shared_ptr<Exchange> new_reduction(std::shared_ptr<const Executor> exec,
                                                    const std::string& title, precision type,
                                                    std::size_t count, reduction how) const = 0;
};

}  // namespace sumac::detail
