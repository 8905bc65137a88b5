#pragma once

// Calls of <mpi_kt.h> as data, so that one test runs on CPU threads and in kernels.

#include <mpi_kt.h>

namespace sumac::test {

enum class call {
    start,
    startall,
    test,
    testall,
    testany,
    wait,
    waitall,
    waitany,
    start_block,
    wait_block,
    /// Arrives as part `count` of two.
    start_half,
    /// Sends `count` numbers in turn from `outgoing`, and checks each in `incoming`.
    echo,
    /// Sends the numbers from 1 to `count`.
    burst,
};

struct step {
    call action;
    int first = 0, count = 1;  // of the script's requests

    int error = -1, flag = -1, index = -1, bytes = -1;
    MPI_Status statuses[4] = {};
};

struct script {
    MPIX_Drequest requests[64];
    step steps[8], results[8];
    int length;
    long long *outgoing, *incoming;
};

SUMAC_KT_ANYWHERE int echo(const script& all, const MPIX_Drequest* send_and_receive, int rounds) {
    for (long long round = 1; round <= rounds; ++round) {
        const long long number = round * 0x100000001b3;
        *all.outgoing = number;
        MPIX_Start(send_and_receive[1]);
        MPIX_Start(send_and_receive[0]);
        if (MPIX_Waitall(2, send_and_receive, MPI_STATUSES_IGNORE)) return MPI_ERR_IN_STATUS;
        if (*all.incoming != number) return MPI_ERR_OTHER;
    }
    return MPI_SUCCESS;
}

SUMAC_KT_ANYWHERE int make_call(const script& all, step& s, int part, int parts) {
    const MPIX_Drequest* d = all.requests + s.first;
    MPI_Status* statuses = s.count <= 4 ? s.statuses : MPI_STATUSES_IGNORE;
    switch (s.action) {
        case call::start:
            return MPIX_Start(d);
        case call::startall:
            return MPIX_Startall(s.count, d);
        case call::test:
            return MPIX_Test(d, &s.flag, s.statuses);
        case call::testall:
            return MPIX_Testall(s.count, d, &s.flag, statuses);
        case call::testany:
            return MPIX_Testany(s.count, d, &s.index, &s.flag, s.statuses);
        case call::wait:
            return MPIX_Wait(d, s.statuses);
        case call::waitall:
            return MPIX_Waitall(s.count, d, statuses);
        case call::waitany:
            return MPIX_Waitany(s.count, d, &s.index, s.statuses);
        case call::start_block:
            return MPIX_Start_block(d, part, parts);
        case call::wait_block:
            return MPIX_Wait_block(d, s.statuses, part, parts);
        case call::start_half:
            return MPIX_Start_block(d, s.count, 2);
        case call::echo:
            return echo(all, d, s.count);
        case call::burst:
            for (int number = 1; number <= s.count; ++number) {
                *all.outgoing = number;
                if (MPIX_Start(d) || MPIX_Wait(d, MPI_STATUS_IGNORE)) return MPI_ERR_OTHER;
            }
            return MPI_SUCCESS;
    }
    return MPI_ERR_ARG;
}

/// For each thread of `parts` blocks. One thread `leads`: it makes the other calls, and the notes.
SUMAC_KT_ANYWHERE void run_script(script& all, int part, int parts, bool leads) {
    for (int i = 0; i < all.length; ++i) {
        const call action = all.steps[i].action;
        if (!leads && action != call::start_block && action != call::wait_block) continue;
        step s = all.steps[i];
        s.error = make_call(all, s, part, parts);
        MPIX_Get_count(s.statuses, 1, &s.bytes);
        if (leads) all.results[i] = s;
    }
}

inline bool needs_whole_blocks(const script& all) {
    return all.steps[0].action == call::start_block;
}

/// In script.cu. Returns CUDA's status.
int launch_script(script* all, int blocks, int threads, void* stream);
/// The first launch of another kernel.
int launch_other_kernel(void* stream);

}  // namespace sumac::test
