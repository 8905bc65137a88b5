#pragma once

// How a kernel and the progress thread talk. Use it through <mpi_kt.h>.
//
// A start draws a ticket in device memory, and posts one packet to that place of a ring in host
// memory. The progress thread answers with one packet in the request's slot, which the kernel
// polls. Only aligned loads and stores cross the link, since nothing else is atomic there.
//
// NVRTC and hipRTC compile this file too, so it has no includes. A plain compiler gets the kernel's
// side too, for tests.

#if defined(__CUDACC__) || defined(__HIP__)
#define SUMAC_KT_DEVICE static __device__ __forceinline__
#define SUMAC_KT_ANYWHERE static __host__ __device__ __forceinline__
#define SUMAC_KT_UNROLL _Pragma("unroll")
#else
#define SUMAC_KT_DEVICE static inline
#define SUMAC_KT_ANYWHERE static inline
#define SUMAC_KT_UNROLL
#endif

namespace sumac {
namespace detail {
namespace kt {

using u32 = unsigned;
using u64 = unsigned long long;

/// The most requests at a time, and the length of the ring.
constexpr u32 capacity = 1U << 16;
constexpr u32 payload_bytes = 8;

/// Each word has a 16-bit stamp, a 16-bit field and half of the payload. Two equal stamps show
/// that all of it has arrived, with no fence.
struct alignas(16) packet {
    u64 word[2];
};

/// Bytes of the user's buffer, and their place in the stage.
struct run {
    char* data;
    u64 staged_at;
    u64 bytes;
};

/// A reply's fields are the error class and the length of a small message. Its payload is that
/// message, or else the number of bytes to deliver.
struct alignas(64) slot {
    packet reply;       // to a start by a kernel, with the stamp that came with the start
    packet host_reply;  // to a start by the host, with a `phase` as its stamp
    u64 status[4];      // an MPI_Status
};

struct host_tables {
    /// The fields are the request's index and the stamp for the reply, or `retired`.
    packet ring[capacity];
    slot slots[capacity];
    /// The first ticket that the host has not dealt with.
    u32 taken;
};

/// In place of a start: no kernel will use this request again.
constexpr u32 retired = 0;

enum phase { inactive, pending, complete };

struct outcome {
    phase state;
    u32 stamp;  // 0 if the host started it
    packet reply;
};

struct request_state {
    u32 active;    // the request's generation, from a start until the test that succeeds
    u32 finished;  // the stamp of the last reply that was taken

    // For blocks that share the work.
    u32 arrivals;  // that have done their part of a start
    u32 waiters;
    u32 departures;  // that have done their part of a wait
    u32 has_outcome;
    outcome seen;
};

struct device_tables {
    request_state states[capacity];
    u32 tickets;
    u32 taken;  // some earlier value of the host's
};

/// Never changes, so copies are as good as the original. All pointers are the device's.
struct drequest {
    device_tables* device;  // null in a process with no GPU
    host_tables* host;
    char* stage;  // pinned memory that MPI uses in place of a buffer that it cannot reach
    char* data;   // with `bytes`, the only run if `runs` is null
    u64 bytes;
    const run* runs;
    u32 outgoing, incoming;  // how many runs a start copies, and a test; the latter come last
    u32 generation;          // 0 for a null request
    unsigned short index;
    bool is_small : 1;     // the message travels in the packets
    bool can_buffer : 1;   // and is a send that may complete before MPI has it
    bool needs_fence : 1;  // MPI touches memory that the kernel wrote before the start
};

SUMAC_KT_ANYWHERE packet make_packet(u32 stamp, u32 first, u32 second, u64 payload) {
    const u64 top = u64(stamp) << 48;
    return {{top | u64(first) << 32 | u32(payload), top | u64(second) << 32 | payload >> 32}};
}

SUMAC_KT_ANYWHERE bool has_stamp(const packet& p, u32 stamp) {
    return p.word[0] >> 48 == stamp && p.word[1] >> 48 == stamp;
}

SUMAC_KT_ANYWHERE u32 field(const packet& p, int which) { return p.word[which] >> 32 & 0xffff; }
SUMAC_KT_ANYWHERE u64 payload(const packet& p) { return p.word[1] << 32 | u32(p.word[0]); }
SUMAC_KT_ANYWHERE u32 ring_stamp(u32 ticket) { return (ticket / capacity + 1) & 0xffff; }
SUMAC_KT_ANYWHERE u32 next_stamp(u32 stamp) { return ((stamp + 1) & 0x7fff) | 0x8000; }

/// Whether a kernel's start needs no reply. One in 32 waits, so that sends cannot pile up.
SUMAC_KT_ANYWHERE bool is_buffered(const drequest& d, u32 stamp) {
    return d.can_buffer && stamp % 32 != 0;
}

// Access to memory. `read` acquires; the others order nothing.

#if defined(__CUDACC__) && !defined(__HIP__)
SUMAC_KT_DEVICE u32 peek(const u32* from) { return *static_cast<const volatile u32*>(from); }
SUMAC_KT_DEVICE void poke(u32* to, u32 value) { *static_cast<volatile u32*>(to) = value; }
SUMAC_KT_DEVICE u32 exchange(u32* at, u32 value) { return atomicExch(at, value); }
SUMAC_KT_DEVICE u32 increment(u32* at) { return atomicAdd(at, 1U); }

SUMAC_KT_DEVICE void write(packet* to, const packet& p) {
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(p.word[0]),
                 "l"(p.word[1])
                 : "memory");
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
SUMAC_KT_DEVICE void fence_device() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
SUMAC_KT_DEVICE void fence_system() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

SUMAC_KT_DEVICE packet read(const packet* from) {
    packet p;
    asm volatile("ld.acquire.sys.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(p.word[0]), "=l"(p.word[1])
                 : "l"(from)
                 : "memory");
    return p;
}
#else
SUMAC_KT_DEVICE void fence_device() { __threadfence(); }
SUMAC_KT_DEVICE void fence_system() { __threadfence_system(); }

SUMAC_KT_DEVICE packet read(const packet* from) {
    const volatile u64* words = from->word;
    const packet p = {{words[0], words[1]}};
    fence_system();
    return p;
}
#endif

#else                       // AMD GPUs, where these have the scope of the system, and CPUs
#ifdef __SANITIZE_THREAD__  // which follows no fences
constexpr int access_order = __ATOMIC_SEQ_CST;
template <int Order>
SUMAC_KT_DEVICE void fence() {}
#else
constexpr int access_order = __ATOMIC_RELAXED;
template <int Order>
SUMAC_KT_DEVICE void fence() {
    __atomic_thread_fence(Order);
}
#endif

SUMAC_KT_DEVICE u32 peek(const u32* from) { return __atomic_load_n(from, access_order); }
SUMAC_KT_DEVICE void poke(u32* to, u32 value) { __atomic_store_n(to, value, access_order); }
SUMAC_KT_DEVICE u32 exchange(u32* at, u32 value) {
    return __atomic_exchange_n(at, value, access_order);
}
SUMAC_KT_DEVICE u32 increment(u32* at) { return __atomic_fetch_add(at, 1U, access_order); }
SUMAC_KT_DEVICE void fence_device() { fence<__ATOMIC_ACQ_REL>(); }
SUMAC_KT_DEVICE void fence_system() { fence<__ATOMIC_ACQ_REL>(); }

SUMAC_KT_DEVICE void write(packet* to, const packet& p) {
    __atomic_store_n(&to->word[0], p.word[0], access_order);
    __atomic_store_n(&to->word[1], p.word[1], access_order);
}

SUMAC_KT_DEVICE packet read(const packet* from) {
    const packet p = {{__atomic_load_n(&from->word[0], access_order),
                       __atomic_load_n(&from->word[1], access_order)}};
    fence<__ATOMIC_ACQUIRE>();
    return p;
}
#endif

#if defined(__CUDACC__) || defined(__HIP__)
SUMAC_KT_DEVICE u32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }
SUMAC_KT_DEVICE u32 block_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
SUMAC_KT_DEVICE void barrier() { __syncthreads(); }
SUMAC_KT_DEVICE bool barrier_any(bool vote) { return __syncthreads_or(vote); }
SUMAC_KT_DEVICE outcome& block_outcome() {
    __shared__ outcome shared;
    return shared;
}
#else  // an emulator defines these
u32 block_size();
u32 block_rank();
void barrier();
bool barrier_any(bool vote);
outcome& block_outcome();
#endif

// Copies between a buffer and its stage.

/// One of the threads that share a copy.
struct worker {
    u32 rank, count;
};

SUMAC_KT_DEVICE worker block_worker(u32 part, u32 parts) {
    return {part * block_size() + block_rank(), parts * block_size()};
}

/// Keeps four loads in flight, since each may take a microsecond.
template <typename Word>
SUMAC_KT_DEVICE void copy_words(char* to, const char* from, u64 count, worker self) {
    auto* target = reinterpret_cast<Word*>(to);
    const auto* source = reinterpret_cast<const Word*>(from);
    const u64 step = self.count;
    u64 i = self.rank;
    for (; i + 3 * step < count; i += 4 * step) {
        const Word a = source[i], b = source[i + step], c = source[i + 2 * step],
                   d = source[i + 3 * step];
        target[i] = a, target[i + step] = b, target[i + 2 * step] = c, target[i + 3 * step] = d;
    }
    for (; i < count; i += step) target[i] = source[i];
}

SUMAC_KT_DEVICE void copy_bytes(char* to, const char* from, u64 bytes, worker self) {
    const u64 skew = u64(to) ^ u64(from);
    const u64 width = skew % 16 == 0 && bytes >= 16 ? 16 : skew % 4 == 0 ? 4 : 1;
    const u64 to_aligned = (0 - u64(to)) & (width - 1);
    const u64 head = to_aligned < bytes ? to_aligned : bytes;
    const u64 body = (bytes - head) & ~(width - 1);
    if (width == 16) {
        copy_words<packet>(to + head, from + head, body / 16, self);
    } else if (width == 4) {
        copy_words<u32>(to + head, from + head, body / 4, self);
    } else {
        copy_words<char>(to, from, body, self);
    }
    for (u64 i = self.rank; i < bytes - body; i += self.count) {
        const u64 at = i < head ? i : i + body;
        to[at] = from[at];
    }
}

/// Copies to the stage, or from its first `limit` bytes. Workers take a run each if there are many.
SUMAC_KT_DEVICE void copy_runs(const drequest& d, bool to_stage, u64 limit, worker self) {
    const u32 count = to_stage ? d.outgoing : d.incoming;
    const bool shared = count * 32ULL < self.count;
    for (u32 i = shared ? 0 : self.rank; i < count; i += shared ? 1 : self.count) {
        const run r = d.runs ? d.runs[to_stage ? i : d.outgoing + i] : run{d.data, 0, d.bytes};
        if (r.staged_at >= limit) return;
        char* staged = d.stage + r.staged_at;
        copy_bytes(to_stage ? staged : r.data, to_stage ? r.data : staged,
                   r.bytes < limit - r.staged_at ? r.bytes : limit - r.staged_at,
                   shared ? self : worker{0, 1});
    }
}

SUMAC_KT_DEVICE void stage(const drequest& d, worker self) {
    if (!d.is_small) copy_runs(d, true, ~0ULL, self);
}

/// Then a small message is one access, which counts if the buffer is across the link.
SUMAC_KT_DEVICE bool is_one_word(const drequest& d, u64 bytes) {
    return bytes == sizeof(u64) && u64(d.data) % sizeof(u64) == 0;
}

SUMAC_KT_DEVICE void deliver(const drequest& d, const packet& reply, worker self) {
    if (!d.is_small) return copy_runs(d, false, payload(reply), self);
    const u32 bytes = self.rank == 0 ? field(reply, 1) : 0;
    if (is_one_word(d, bytes)) {
        *reinterpret_cast<u64*>(d.data) = payload(reply);
        return;
    }
    SUMAC_KT_UNROLL
    for (u32 i = 0; i < payload_bytes; ++i) {
        if (i < bytes) d.data[i] = char(payload(reply) >> 8 * i);
    }
}

SUMAC_KT_DEVICE u64 small_message(const drequest& d) {
    const u64 bytes = d.is_small && d.outgoing ? d.bytes : 0;
    if (is_one_word(d, bytes)) return *reinterpret_cast<const u64*>(d.data);
    u64 message = 0;
    SUMAC_KT_UNROLL
    for (u32 i = 0; i < payload_bytes; ++i) {
        if (i < bytes) message |= u64(static_cast<unsigned char>(d.data[i])) << 8 * i;
    }
    return message;
}

// Starts and tests, for requests that have a device.

SUMAC_KT_DEVICE request_state& state_of(const drequest& d) { return d.device->states[d.index]; }
SUMAC_KT_DEVICE slot& slot_of(const drequest& d) { return d.host->slots[d.index]; }

SUMAC_KT_DEVICE void post(const drequest& d, u32 stamp, u64 message) {
    u32 taken = peek(&d.device->taken);
    const u32 ticket = increment(&d.device->tickets);
    while (ticket - taken >= capacity) poke(&d.device->taken, taken = peek(&d.host->taken));
    write(&d.host->ring[ticket % capacity],
          make_packet(ring_stamp(ticket), d.index, stamp, message));
}

/// False if the request is active.
SUMAC_KT_DEVICE bool start(const drequest& d, bool is_staged = false) {
    // The copies read the buffer as another type than it was written.
    asm volatile("" ::: "memory");
    request_state& state = state_of(d);
    const u32 previous = exchange(&state.active, d.generation);
    const u32 stamp = next_stamp(peek(&state.finished));
    const u64 message = small_message(d);
    if (previous == d.generation) return false;
    if (!is_staged) stage(d, {0, 1});
    if (d.needs_fence) fence_system();
    post(d, stamp, message);
    return true;
}

/// For one thread of each of `parts` blocks, once its block has written its part of the message.
/// The last to arrive starts, and gets false if the request is active.
SUMAC_KT_DEVICE bool arrive(const drequest& d, u32 parts) {
    if (parts == 1) return start(d, true);
    request_state& state = state_of(d);
    d.needs_fence ? fence_system() : fence_device();
    if (increment(&state.arrivals) != parts - 1) return true;
    fence_device();
    const bool started = start(d, true);
    fence_device();
    poke(&state.arrivals, 0);
    return started;
}

/// For all threads of `parts` blocks. Each block stages its part, and the last to arrive starts.
SUMAC_KT_DEVICE bool start_block(const drequest& d, u32 part, u32 parts) {
    const bool leads = block_rank() == 0;
    if (barrier_any(leads && peek(&state_of(d).active) == d.generation)) return false;
    stage(d, block_worker(part, parts));
    barrier();
    return !barrier_any(leads && !arrive(d, parts));
}

/// Changes nothing.
SUMAC_KT_DEVICE outcome poll(const drequest& d) {
    const u32 active = peek(&state_of(d).active);
    const u32 stamp = next_stamp(peek(&state_of(d).finished));
    if (is_buffered(d, stamp) && active == d.generation) return {complete, stamp, {}};
    packet reply = read(&slot_of(d).reply);
    if (active == d.generation) return {has_stamp(reply, stamp) ? complete : pending, stamp, reply};
    reply = read(&slot_of(d).host_reply);
    const bool is_starting = peek(&state_of(d).arrivals) != 0;  // in other blocks
    fence_device();  // another thread may just have delivered the message, or made the start
    if (is_starting || peek(&state_of(d).active) == d.generation) return {pending, 0, reply};
    if (has_stamp(reply, inactive)) return {inactive, 0, reply};
    return {has_stamp(reply, complete) ? complete : pending, 0, reply};
}

SUMAC_KT_DEVICE void deactivate(const drequest& d, const outcome& seen) {
    if (seen.stamp == 0) {
        write(&slot_of(d).host_reply, packet{});
        return fence_system();  // or the next start could reach the host first, and be refused
    }
    poke(&state_of(d).finished, seen.stamp);
    poke(&state_of(d).active, 0);
}

/// For a request that `poll` found complete.
SUMAC_KT_DEVICE void finish(const drequest& d, const outcome& seen) {
    if (d.incoming) {
        deliver(d, seen.reply, {0, 1});
        fence_device();
    }
    deactivate(d, seen);
}

/// For one thread of each of `parts` blocks. The first polls for all, since reads of one address
/// cross the link one at a time.
SUMAC_KT_DEVICE outcome await_reply(const drequest& d, u32 parts) {
    request_state& state = state_of(d);
    if (parts > 1 && increment(&state.waiters) > 0) {
        while (!peek(&state.has_outcome)) {
        }
        fence_device();
        return state.seen;
    }
    while (peek(&state.arrivals) != 0) {  // other blocks are still in the start
    }
    fence_device();
    outcome seen = poll(d);
    while (seen.state == pending) seen = poll(d);
    if (parts > 1) {
        state.seen = seen;
        fence_device();
        poke(&state.has_outcome, 1);
    }
    return seen;
}

/// For all threads of `parts` blocks. Each block delivers its part. If `retires`, the last one
/// tells the progress thread that the request can go.
SUMAC_KT_DEVICE outcome wait_block(const drequest& d, u32 part, u32 parts, bool retires = false) {
    outcome& shared = block_outcome();
    request_state& state = state_of(d);
    const bool leads = block_rank() == 0;
    barrier();
    if (leads) shared = await_reply(d, parts);
    barrier();
    const outcome seen = shared;
    if (seen.state == complete) deliver(d, seen.reply, block_worker(part, parts));
    barrier();
    if (leads) {
        fence_device();
        if (parts == 1 || increment(&state.departures) == parts - 1) {
            if (parts > 1) state.waiters = state.has_outcome = state.departures = 0;
            if (seen.state == complete) deactivate(d, seen);
            if (retires) fence_system(), post(d, retired, 0);
        }
    }
    barrier();
    return seen;
}

}  // namespace kt
}  // namespace detail
}  // namespace sumac
