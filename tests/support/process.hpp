#pragma once

#include "support/scratch_folder.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <string>

namespace sumac::test {

struct outcome {
    int status;
    std::string out, err;
};

/// Runs a program that was built beside this one, in `folder`. `arguments`, and the `prefix` of
/// the command, are for the shell.
inline outcome run_program(const scratch_folder& folder, const std::string& name,
                           const std::string& arguments, const std::string& prefix = "") {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
    const auto command = "cd '" + folder.path().string() + "' && " + prefix + " '" +
                         program.string() + "' " + arguments + " > .out 2> .err";
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, content_of(folder / ".out"),
            content_of(folder / ".err")};
}

}  // namespace sumac::test
