#pragma once

// What the tests of Sumac::mpi share. Every rank runs every test, with its neighbours on a ring.

#include <sumac/array.hpp>
#include <sumac/gpu_stream.hpp>

#include "script.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <string>
#include <vector>

namespace sumac::test {

using values = std::vector<int>;

/// `count` values that differ for each rank and round.
values pattern(std::size_t count, int rank, int round = 0);

template <typename Error, typename Function>
testing::AssertionResult throws_with(const std::string& words, const Function& function) {
    try {
        function();
    } catch (const Error& error) {
        if (std::string(error.what()).find(words) != std::string::npos) {
            return testing::AssertionSuccess();
        }
        return testing::AssertionFailure() << error.what();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

/// A function of the CUDA driver or of its stand-in, once an executor has loaded that.
void* driver_function(const char* name);

inline void make_launches_fail(bool fail) {
    reinterpret_cast<void (*)(bool)>(driver_function("make_launches_fail"))(fail);
}

/// The standard error stream, from construction until `contains`.
class captured_errors {
public:
    captured_errors() { testing::internal::CaptureStderr(); }
    testing::AssertionResult contains(const std::string& words) const;
};

/// While it lives, the communicator's errors go to `action`.
class error_handler {
public:
    error_handler(MPI_Comm comm, std::function<void(int)> action);
    ~error_handler() { MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN); }

private:
    MPI_Comm comm_;
};

/// The parameter is "AGENT_MEMORY", such as "kernel_device", or only the memory. Skips what this
/// machine lacks.
class OnRanks : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override;
    void TearDown() override;

    array<int> make(const values& content) const { return {exec, content}; }
    /// Keeps the address.
    void assign(array<int>& target, const values& content) const {
        exec->copy_from(exec->get_master(), content.size(), content.data(), target.get_data());
    }

    /// The next request of the script, which `TearDown` frees.
    void adopt(MPI_Request request);
    void send(const array<int>& data, int peer, int tag, int count = -1);
    void receive(array<int>& data, int peer, int tag, int count = -1);

    void launch(const std::vector<step>& steps, int blocks = 1);
    std::vector<step> finish();
    std::vector<step> run(const std::vector<step>& steps, int blocks = 1);

    /// Returns errors instead of ending the job.
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0, size = 0, left = 0, right = 0;
    bool in_kernel = false;
    bool has_real_gpu = false;
    cuda_stream stream;
    std::shared_ptr<const Executor> exec;
    std::vector<MPI_Request> requests;
    script* program = nullptr;

private:
    cuda_stream script_stream_;
    array<script> script_;
    std::vector<std::future<void>> threads_;
};

/// Its tests are in several files, and drequest_test.cpp lists the parameters.
using DrequestTest = OnRanks;

inline std::string parameter_name(const testing::TestParamInfo<std::string>& info) {
    return info.param;
}

}  // namespace sumac::test
