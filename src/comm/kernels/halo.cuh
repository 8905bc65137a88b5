// A halo exchange, after drequest.hpp and gather.cuh. Each block has a share of one message, and
// the last block to pack its share starts the send. No block waits for one that is not running.

namespace kt = sumac::detail::kt;

DEVICE void copy_share(bool gathers, const kt::halo_share& share, WORD* array,
                       const offset_t* indices, unsigned words) {
    const kt::worker self = kt::block_worker(share.part, share.parts);
    copy_listed(gathers, array, (WORD*)share.packed, indices + share.first, share.count, words,
                self.rank, self.count);
}

KERNEL(THREADS, 1)
void sumac_halo_start(const kt::halo_share* shares, WORD* source, const offset_t* indices,
                      unsigned words) {
    const kt::halo_share share = shares[block_id()];
    copy_share(true, share, source, indices, words);
    kt::start_block(share.request, share.part, share.parts);
}

KERNEL(THREADS, 1)
void sumac_halo_finish(const kt::halo_share* shares, WORD* target, const offset_t* indices,
                       unsigned words) {
    const kt::halo_share share = shares[block_id()];
    const kt::outcome seen = kt::wait_block(share.request, share.part, share.parts);
    if (kt::field(seen.reply, 0) == 0) copy_share(false, share, target, indices, words);
}
