#pragma once

#include "program/commands.hpp"
#include "sweep/comparison.hpp"

namespace ringscribe::program {

/// Prints tables that fit the terminal.
void print_as_text(const detail::Comparison& comparison, const Arguments& arguments);

}  // namespace ringscribe::program
