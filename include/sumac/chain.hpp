#pragma once

#include <sumac/chain_graph.hpp>
#include <sumac/chain_operator.hpp>
#include <sumac/chain_steps.hpp>
