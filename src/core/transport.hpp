#pragma once

#include <sumac/chain_steps.hpp>
#include <sumac/communicator.hpp>
#include <sumac/detail/drequest.hpp>

#include "core/product.hpp"

#include <exception>
#include <functional>
#include <map>
#include <span>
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

/// What a kernel needs to start a message.
struct kernel_message {
    kt::drequest request;
    /// Where the values at `indices` go. A receive has none.
    char* packed;
    std::span<const std::size_t> indices;
};

/// Values that travel between ranks, any number of times. Starts and finishes go in the device's
/// queue.
class Exchange {
public:
    virtual ~Exchange() = default;

    /// Later work may change the source.
    virtual void start(const halo_operand& source) = 0;
    virtual void finish(const halo_operand& target) = 0;
    virtual bool is_started() const = 0;

    /// By rank, first the receives and then the sends. None if kernels cannot start them.
    virtual std::span<const kernel_message> kernel_messages() const = 0;
    /// In place of `start`. `launch` queues the first of the kernels that pack and start them.
    virtual void start_by(const std::function<void()>& launch) = 0;
    /// A target for which `finish` copies nothing, or null if none suits the device's kernels. It
    /// holds the values until the next start. Only kernels that read each part of it about once may
    /// get one across the link.
    virtual const void* target_in_place(bool is_read_once) const = 0;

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
