#include "sumac_chain_calls.inc"
#include "sumac_chain_steps.inc"
#include "sumac_chain_runs.inc"
#include "sumac_ranks.inc"

module sumac_memory_f32
    use sumac_chain_calls, tag => c_f32
    use sumac_handles
    use sumac_ranks, only: sumac_halo, c_halo_start, c_halo_finish
    implicit none
    private
#define VALUE_TYPE real(c_float)
#include "sumac_memory.inc"
#undef VALUE_TYPE
end module

module sumac_memory_f64
    use sumac_chain_calls, tag => c_f64
    use sumac_handles
    use sumac_ranks, only: sumac_halo, c_halo_start, c_halo_finish
    implicit none
    private
#define VALUE_TYPE real(c_double)
#include "sumac_memory.inc"
#undef VALUE_TYPE
end module

module sumac_memory_i32
    use sumac_chain_calls, tag => c_i32
    use sumac_handles
    use sumac_ranks, only: sumac_halo, c_halo_start, c_halo_finish
    implicit none
    private
#define VALUE_TYPE integer(c_int32_t)
#include "sumac_memory.inc"
#undef VALUE_TYPE
end module

module sumac_memory_i64
    use sumac_chain_calls, tag => c_i64
    use sumac_handles
    use sumac_ranks, only: sumac_halo, c_halo_start, c_halo_finish
    implicit none
    private
#define VALUE_TYPE integer(c_int64_t)
#include "sumac_memory.inc"
#undef VALUE_TYPE
end module

module sumac_f32
    use, intrinsic :: iso_c_binding
    use sumac_handles
    use sumac_memory_f32
    implicit none
    private
    integer, parameter :: wp = c_float
#define SUFFIX 'f32'
#include "sumac_precision.inc"
#undef SUFFIX
end module

module sumac_chain_f32
    use sumac_chain_calls, tag => c_f32
    use sumac_chain_steps, only: term, beta_or
    use sumac_chain_runs, only: launch
    use sumac_ranks, only: sumac_chain_graph, launch_graph
    use sumac_handles, only: finish, refuse
    use sumac_memory_i64, only: address, leading_dimension
    implicit none
    private
    integer, parameter :: wp = c_float
#include "sumac_chain_precision.inc"
end module

module sumac_f64
    use, intrinsic :: iso_c_binding
    use sumac_handles
    use sumac_memory_f64
    implicit none
    private
    integer, parameter :: wp = c_double
#define SUFFIX 'f64'
#include "sumac_precision.inc"
#undef SUFFIX
end module

module sumac_chain_f64
    use sumac_chain_calls, tag => c_f64
    use sumac_chain_steps, only: term, beta_or
    use sumac_chain_runs, only: launch
    use sumac_ranks, only: sumac_chain_graph, launch_graph
    use sumac_handles, only: finish, refuse
    use sumac_memory_i64, only: address, leading_dimension
    implicit none
    private
    integer, parameter :: wp = c_double
#include "sumac_chain_precision.inc"
end module

!> Operators and chains. This module is the public one; the others may change.
module sumac
    use sumac_handles
    use sumac_memory_f32
    use sumac_memory_f64
    use sumac_memory_i32
    use sumac_memory_i64
    use sumac_f32
    use sumac_f64
    use sumac_chain_steps, sumac_product_term => term
    use sumac_chain_runs
    use sumac_ranks
    use sumac_chain_f32
    use sumac_chain_f64
    implicit none
    private :: plan_options, c_text, read_text, options_of, finish, refuse, c_allocate, c_free
    private :: c_copy, address, leading_dimension, beta_or, launch
    private :: c_halo_start, c_halo_finish, launch_graph
end module
