// How a tile of a chain's kernel sends what it has just written. Follows drequest.hpp.
//
// The table has a list of pairs for each array that the kernel sends from, and then one for the
// messages. `bounds` points at where the tile's first list starts, and each ends at the next.

/// A pair is a value's place in the array, and its address in a message.
template <typename Value>
DEVICE void copy_to_messages(const Value* array, const u64* __restrict table, const u64* bounds) {
    for (u64 i = bounds[0] + 2 * thread_id(); i < bounds[1]; i += 2 * blockDim.x)
        *(Value*)table[i + 1] = array[table[i]];
}

/// A pair is the address of a request, and how many tiles have a part in it.
DEVICE void start_messages(const u64* __restrict table, const u64* bounds) {
    namespace kt = sumac::detail::kt;
    for (u64 i = bounds[0] + 2 * thread_id(); i < bounds[1]; i += 2 * blockDim.x)
        kt::arrive(*(const kt::drequest*)table[i], (u32)table[i + 1]);
}
