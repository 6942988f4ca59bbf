#pragma once

// Runs a command whose line has been parsed.

#include <functional>

#include "program/commands.hpp"

namespace ringscribe::program {

using Command = bool (*)(const Arguments&);

/// Returns the exit status. A command with URLs goes to whoever serves those.
int run_command(Command command, Arguments arguments);

/// Reports what `work` throws, flushes the output, and returns the exit status.
int exit_status(const std::function<int()>& work);

}  // namespace ringscribe::program
