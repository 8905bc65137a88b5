// Messages between a GPU (rank 0) and a CPU (rank 1): started in one long kernel, against leaving
// the kernel for each. Every word of every round is checked. Prints tables in Markdown.
//   mpiexec -n 2 sumac-messages [latency|curve|soak]

#include <cooperative_groups.h>
#include <mpi.h>
#include <mpi_kt.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <functional>
#include <list>
#include <string>
#include <thread>
#include <vector>

using word = unsigned long long;

constexpr int repeats = 9;
constexpr int warm_up_rounds = 3;
constexpr int threads = 256;

void require(bool condition, const char* failure) {
    if (condition) return;
    std::fprintf(stderr, "sumac-messages: %s\n", failure);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

/// Rank 0 sends `words`, and gets them back or, one way, gets their sum.
struct game {
    int words;
    int rounds;
    bool one_way = false;

    __host__ __device__ int reply_words() const { return one_way ? 1 : words; }
    __host__ __device__ static word sent(int round, int i) {
        return round * 0x9e3779b97f4a7c15 + i;
    }

    __host__ __device__ void write(word* out, int round, int first, int step) const {
        for (int i = first; i < words; i += step) out[i] = sent(round, i);
    }

    __host__ __device__ bool is_right(const word* in, int round, int first, int step) const {
        if (one_way) return first > 0 || *in == words * sent(round, 0) + words * (words - 1ULL) / 2;
        bool right = true;
        for (int i = first; i < words; i += step) right &= in[i] == sent(round, i);
        return right;
    }

    int blocks() const { return std::clamp(words / 2048, 1, 32); }
};

__device__ int wrong_rounds;
__device__ int grid_rank() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int grid_size() { return gridDim.x * blockDim.x; }

__global__ void write_round(game g, word* out, int round) {
    g.write(out, round, grid_rank(), grid_size());
}

__global__ void check_round(game g, const word* in, int round) {
    if (!g.is_right(in, round, grid_rank(), grid_size())) atomicAdd(&wrong_rounds, 1);
}

/// A graph's kernels get the same arguments each time, so these two count the rounds themselves.
__device__ int written_rounds, checked_rounds;

__global__ void write_next_round(game g, word* out) {
    g.write(out, checked_rounds + 1, grid_rank(), grid_size());
    if (grid_rank() == 0) written_rounds = checked_rounds + 1;
}

__global__ void check_last_round(game g, const word* in) {
    if (!g.is_right(in, written_rounds, grid_rank(), grid_size())) atomicAdd(&wrong_rounds, 1);
    if (grid_rank() == 0) checked_rounds = written_rounds;
}

__device__ void start_and_test(MPIX_Drequest drequest) {
    MPIX_Start(&drequest);
    for (int flag = 0; !flag;) MPIX_Test(&drequest, &flag, MPI_STATUS_IGNORE);
}

/// As in Cray's manual, unless the receive is started first.
__global__ void play_alone(game g, MPIX_Drequest send, MPIX_Drequest receive, word* out,
                           const word* in, bool receive_first) {
    for (int round = 1; round <= g.rounds; ++round) {
        g.write(out, round, 0, 1);
        if (receive_first) {
            MPIX_Start(&receive);
            start_and_test(send);
            MPIX_Wait(&receive, MPI_STATUS_IGNORE);
        } else {
            start_and_test(send);
            start_and_test(receive);
        }
        if (!g.is_right(in, round, 0, 1)) atomicAdd(&wrong_rounds, 1);
    }
}

__global__ void play_in_blocks(game g, MPIX_Drequest send, MPIX_Drequest receive, word* out,
                               const word* in) {
    const auto all_arrive = [] {
        gridDim.x > 1 ? cooperative_groups::this_grid().sync() : __syncthreads();
    };
    for (int round = 1; round <= g.rounds; ++round) {
        g.write(out, round, grid_rank(), grid_size());
        all_arrive();
        if (grid_rank() == 0) MPIX_Start(&receive);
        MPIX_Start_block(&send, blockIdx.x, gridDim.x);
        MPIX_Wait_block(&send, MPI_STATUS_IGNORE, blockIdx.x, gridDim.x);
        MPIX_Wait_block(&receive, MPI_STATUS_IGNORE, blockIdx.x, gridDim.x);
        all_arrive();
        if (!g.is_right(in, round, grid_rank(), grid_size())) atomicAdd(&wrong_rounds, 1);
    }
}

enum class memory { device, pinned, unified };

class buffer {
public:
    buffer(int words, memory kind) : kind_(kind) {
        const std::size_t bytes = words * sizeof(word);
        check(kind == memory::device   ? cudaMalloc(&data, bytes)
              : kind == memory::pinned ? cudaMallocHost(&data, bytes)
                                       : cudaMallocManaged(&data, bytes));
    }
    buffer(const buffer&) = delete;
    ~buffer() { check(kind_ == memory::pinned ? cudaFreeHost(data) : cudaFree(data)); }

    word* data = nullptr;

private:
    memory kind_;
};

/// A send to rank 1, or a receive from it.
struct channel {
    channel(word* data, int words, int tag, bool sends) {
        if (sends) MPI_Send_init(data, words, MPI_UINT64_T, 1, tag, MPI_COMM_WORLD, &request);
        if (!sends) MPI_Recv_init(data, words, MPI_UINT64_T, 1, tag, MPI_COMM_WORLD, &request);
        require(MPIX_Get_drequest(request, &drequest) == MPI_SUCCESS, "no device request");
    }
    channel(const channel&) = delete;
    ~channel() { MPI_Request_free(&request); }

    MPI_Request request;
    MPIX_Drequest drequest;
};

void finish_kernels() {
    check(cudaGetLastError());
    int wrong = 0;
    check(cudaMemcpyFromSymbol(&wrong, wrong_rounds, sizeof wrong));
    require(wrong == 0, "a kernel received wrong data");
}

int own_rank() {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

void send_and_receive(const game& g, const word* out, word* in) {
    MPI_Send(out, g.words, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, g.reply_words(), MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/// Rank 1, in plain MPI.
void answer(const game& g) {
    std::vector<word> data(g.words);
    for (int round = -warm_up_rounds; round < g.rounds; ++round) {
        MPI_Recv(data.data(), g.words, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        word sum = 0;
        for (int i = 0; g.one_way && i < g.words; ++i) sum += data[i];
        MPI_Send(g.one_way ? &sum : data.data(), g.reply_words(), MPI_UINT64_T, 0, 0,
                 MPI_COMM_WORLD);
    }
}

/// The microseconds a round, after a few rounds to warm up.
double time_of(const game& g, const std::function<void(game)>& play) {
    play({g.words, warm_up_rounds, g.one_way});
    const double start = MPI_Wtime();
    play(g);
    return 1e6 * (MPI_Wtime() - start) / g.rounds;
}

double between_hosts(const game& g) {
    if (own_rank() == 1) return answer(g), 0;
    std::vector<word> out(g.words), in(g.words);
    return time_of(g, [&](game g) {
        for (int round = 1; round <= g.rounds; ++round) {
            g.write(out.data(), round, 0, 1);
            send_and_receive(g, out.data(), in.data());
            require(g.is_right(in.data(), round, 0, 1), "the host received wrong data");
        }
    });
}

/// A launch and a synchronize for each message. Kernels use pinned memory, or copies follow them.
double with_launches(const game& g, bool copies) {
    if (own_rank() == 1) return answer(g), 0;
    const buffer out(g.words, memory::device), in(g.words, memory::device);
    const buffer host_out(g.words, memory::pinned), host_in(g.words, memory::pinned);
    const std::size_t bytes = g.words * sizeof(word), reply_bytes = g.reply_words() * sizeof(word);
    return time_of(g, [&](game g) {
        for (int round = 1; round <= g.rounds; ++round) {
            write_round<<<g.blocks(), threads>>>(g, (copies ? out : host_out).data, round);
            if (copies) check(cudaMemcpyAsync(host_out.data, out.data, bytes, cudaMemcpyDefault));
            check(cudaStreamSynchronize(nullptr));
            send_and_receive(g, host_out.data, host_in.data);
            if (g.one_way) {
                require(g.is_right(host_in.data, round, 0, 1), "the sum is wrong");
                continue;
            }
            if (copies)
                check(cudaMemcpyAsync(in.data, host_in.data, reply_bytes, cudaMemcpyDefault));
            check_round<<<g.blocks(), threads>>>(g, (copies ? in : host_in).data, round);
            check(cudaStreamSynchronize(nullptr));
        }
        finish_kernels();
    });
}

/// If `is_captured`, each round is a replay of one graph.
double on_a_stream(const game& g, bool is_captured = false) {
    if (own_rank() == 1) return answer(g), 0;
    const buffer out(g.words, memory::device), in(g.words, memory::device);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    MPIX_Queue queue = nullptr;
    int errors = MPIX_Create_queue(MPI_COMM_WORLD, stream, &queue);
    const auto queue_round = [&] {
        write_next_round<<<g.blocks(), threads, 0, stream>>>(g, out.data);
        errors |= MPIX_Enqueue_recv(in.data, g.reply_words(), MPI_UINT64_T, 1, 0, queue, nullptr);
        errors |= MPIX_Enqueue_send(out.data, g.words, MPI_UINT64_T, 1, 0, queue, nullptr);
        errors |= MPIX_Enqueue_start(queue);
        errors |= MPIX_Enqueue_wait(queue);
        require(errors == 0, "the queue failed");
        check_last_round<<<g.blocks(), threads, 0, stream>>>(g, in.data);
    };
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    if (is_captured) {
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        queue_round();
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    }
    const double time = time_of(g, [&](game g) {
        const int none = 0;
        check(cudaMemcpyToSymbol(checked_rounds, &none, sizeof none));
        for (int round = 1; round <= g.rounds; ++round)
            is_captured ? check(cudaGraphLaunch(replay, stream)) : queue_round();
        finish_kernels();
    });
    if (is_captured) check(cudaGraphExecDestroy(replay)), check(cudaGraphDestroy(graph));
    MPIX_Free_queue(queue);
    check(cudaStreamDestroy(stream));
    return time;
}

enum class player { in_turn, receive_first, one_block, blocks };

double in_kernel(game g, memory kind, player who) {
    if (own_rank() == 1) return answer(g), 0;
    buffer out(g.words, kind), in(g.words, kind);
    channel send(out.data, g.words, 0, true), receive(in.data, g.reply_words(), 0, false);
    return time_of(g, [&](game g) {
        if (who == player::in_turn || who == player::receive_first) {
            play_alone<<<1, 1>>>(g, send.drequest, receive.drequest, out.data, in.data,
                                 who == player::receive_first);
        } else {
            void* arguments[] = {&g, &send.drequest, &receive.drequest, &out.data, &in.data};
            const bool one = who == player::one_block;
            check(cudaLaunchCooperativeKernel(play_in_blocks, one ? 1 : g.blocks(), threads,
                                              arguments));
        }
        finish_kernels();
    });
}

template <typename... Values>
void print(const char* format, Values... values) {
    if (own_rank() == 0) std::printf(format, values...), std::fflush(stdout);
}

/// The median of each way's times. They take turns, so that the machine's drift hits all alike.
std::vector<double> compare(const std::vector<std::function<double()>>& ways) {
    std::vector<std::vector<double>> times(ways.size());
    for (int i = 0; i < repeats; ++i) {
        for (std::size_t way = 0; way < ways.size(); ++way) times[way].push_back(ways[way]());
    }
    std::vector<double> medians;
    for (auto& all : times) {
        std::sort(all.begin(), all.end());
        medians.push_back(all[repeats / 2]);
    }
    return medians;
}

void latency() {
    const game g{1, 2000};
    const auto kernel = [&](memory kind, player who = player::in_turn) {
        return [=] { return in_kernel(g, kind, who); };
    };
    const char* names[] = {"host to host",
                           "launch and synchronize, pinned memory",
                           "launch, copy and synchronize",
                           "queue, device memory",
                           "queue in a graph, device memory",
                           "kernel, device memory",
                           "kernel, unified memory",
                           "kernel, pinned memory",
                           "kernel, device memory, receive first"};
    const auto times = compare(
        {[&] { return between_hosts(g); }, [&] { return with_launches(g, false); },
         [&] { return with_launches(g, true); }, [&] { return on_a_stream(g); },
         [&] { return on_a_stream(g, true); }, kernel(memory::device), kernel(memory::unified),
         kernel(memory::pinned), kernel(memory::device, player::receive_first)});
    print("%s",
          "| 8-byte round trip | us | over the faster launch | above host to host, us |\n"
          "| --- | --- | --- | --- |\n");
    for (std::size_t i = 0; i < times.size(); ++i) {
        print("| %s | %.2f | %.2f | %.2f |\n", names[i], times[i],
              times[i] / std::min(times[1], times[2]), times[i] - times[0]);
    }
}

void curve(bool one_way) {
    print(
        "\n| bytes, %s | copy and MPI, us | queue | one block | blocks | blocks / copy | GB/s |\n"
        "| --- | --- | --- | --- | --- | --- | --- |\n",
        one_way ? "one way" : "round trip");
    for (int words = one_way ? 1 << 13 : 16; words <= 1 << 19; words *= 8) {
        const game g{words, std::clamp((1 << 22) / words, 20, 300), one_way};
        const auto t =
            compare({[&] { return with_launches(g, true); }, [&] { return on_a_stream(g); },
                     [&] { return in_kernel(g, memory::device, player::one_block); },
                     [&] { return in_kernel(g, memory::device, player::blocks); }});
        const double copied = t[0], queued = t[1], one = t[2], many = t[3];
        print("| %d | %.1f | %.1f | %.1f | %.1f | %.2f | %.2f |\n", 8 * words, copied, queued, one,
              many, many / copied, 8e-3 * (words + g.reply_words()) / many);
    }
}

/// A block of a cube's 26 has a face, an edge or a corner, which it sends twice with its one tag.
struct neighbour {
    game g;
    word* out[2];
    word* in[2];
    MPIX_Drequest sends[2], receives[2];
};

__global__ void play_neighbours(const neighbour* all) {
    const neighbour& n = all[blockIdx.x];
    for (int round = 0; round < n.g.rounds; ++round) {
        const int id = 2 * (round * gridDim.x + blockIdx.x);
        for (int k = 0; k < 2; ++k) {
            n.g.write(n.out[k], id + k, threadIdx.x, blockDim.x);
            MPIX_Start_block(&n.receives[k]);
            MPIX_Start_block(&n.sends[k]);
        }
        for (int k = 0; k < 2; ++k) {
            MPIX_Wait_block(&n.sends[k], MPI_STATUS_IGNORE);
            MPIX_Wait_block(&n.receives[k], MPI_STATUS_IGNORE);
            if (!n.g.is_right(n.in[k], id + k, threadIdx.x, blockDim.x))
                atomicAdd(&wrong_rounds, 1);
        }
    }
}

void neighbours() {
    constexpr int count = 26, rounds = 2000, face = 1024;
    if (own_rank() == 1) {
        std::vector<word> data(face);
        for (int i = 0, words = 0; i < 2 * count * rounds; ++i) {
            MPI_Status status;
            MPI_Recv(data.data(), face, MPI_UINT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            MPI_Get_count(&status, MPI_UINT64_T, &words);
            MPI_Send(data.data(), words, MPI_UINT64_T, 0, status.MPI_TAG, MPI_COMM_WORLD);
        }
        return;
    }
    const buffer data(4 * count * face, memory::device);
    const buffer table(count * sizeof(neighbour) / sizeof(word), memory::device);
    std::vector<neighbour> all(count);
    std::list<channel> channels;
    for (int i = 0; i < count; ++i) {
        neighbour& n = all[i];
        n.g = {i < 6 ? face : i < 18 ? 32 : 1, rounds};
        for (int k = 0; k < 2; ++k) {
            n.out[k] = data.data + (4 * i + k) * face;
            n.in[k] = n.out[k] + 2 * face;
            n.sends[k] = channels.emplace_back(n.out[k], n.g.words, i, true).drequest;
            n.receives[k] = channels.emplace_back(n.in[k], n.g.words, i, false).drequest;
        }
    }
    check(cudaMemcpy(table.data, all.data(), count * sizeof(neighbour), cudaMemcpyDefault));
    const double start = MPI_Wtime();
    play_neighbours<<<count, threads>>>(reinterpret_cast<neighbour*>(table.data));
    finish_kernels();
    const double time = 1e6 * (MPI_Wtime() - start) / rounds;
    print("%d rounds of %d neighbours from as many blocks, all right: %.1f us each\n", rounds,
          count, time);
}

void soak() {
    print("\n10^6 round trips, all right: %.2f us each\n",
          in_kernel({1, 1000000}, memory::device, player::in_turn));
    neighbours();
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    print("The process in the idle second after that: %.2f%% of a core\n",
          100.0 * (std::clock() - start) / CLOCKS_PER_SEC);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const std::string only = argc > 1 ? argv[1] : "";
    require(ranks == 2 && (only.empty() || only == "latency" || only == "curve" || only == "soak"),
            "usage: mpiexec -n 2 sumac-messages [latency|curve|soak]");
    if (only.empty() || only == "latency") latency();
    if (only.empty() || only == "curve") curve(false), curve(true);
    if (only.empty() || only == "soak") soak();
    MPI_Finalize();
}
