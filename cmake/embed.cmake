# Writes OUTPUT, a header with each of FILES as a string named after it. Run with `cmake -P`.
set(text "#pragma once\n\n#include <string_view>\n\nnamespace sumac::detail::embedded {\n")
foreach(file IN LISTS FILES)
    cmake_path(GET file STEM name)
    cmake_path(GET file FILENAME filename)
    file(READ "${file}" content)
    # The line directive makes a compiler's messages point into the real file.
    string(APPEND text "\ninline constexpr std::string_view ${name} = R\"sumac(\n"
                       "#line 1 \"${filename}\"\n${content})sumac\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}\n}  // namespace sumac::detail::embedded\n")
