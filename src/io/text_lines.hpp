#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sumac::detail {

/// Walks over the lines of a text that hold something besides blanks and comments (% or #).
class text_lines {
public:
    /// Throws FormatError for UTF-16.
    explicit text_lines(std::string_view text);

    /// The text that is still to come, from its first word on.
    std::string_view rest() const;
    /// The next line, even if it is a comment.
    std::string_view take_line();
    /// Moves to the next line that has words; false at the end.
    bool next();

    const std::vector<std::string_view>& words() const { return words_; }
    /// From 1.
    std::size_t line_number() const { return line_number_; }

private:
    std::string_view rest_;
    std::vector<std::string_view> words_;
    std::size_t line_number_ = 0;
};

/// As C, Fortran and NumPy write numbers. Throws FormatError.
double parse_real(std::string_view word);
std::size_t parse_count(std::string_view word);

/// A word from a file, short and printable enough for a message.
std::string quoted(std::string_view word);

}  // namespace sumac::detail
