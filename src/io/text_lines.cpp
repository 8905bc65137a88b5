#include "io/text_lines.hpp"

#include "io/matrix_sink.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace sumac::detail {
namespace {

constexpr std::string_view blanks = " \t\r\n\f\v";

template <typename Number>
std::errc parse_whole(std::string_view word, Number& value) {
    if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

/// Fortran writes 1.5D-2, and drops the letter from a long exponent: 1.5-300.
std::string without_fortran_exponent(std::string_view word) {
    std::string text(word);
    if (const auto letter = text.find_first_of("dD"); letter != std::string::npos) {
        text[letter] = 'e';
    } else if (const auto sign = text.find_last_of("+-");
               sign != std::string::npos && sign + 4 == text.size() && text.find('.') < sign) {
        text.insert(sign, "e");
    }
    return text;
}

}  // namespace

text_lines::text_lines(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    if (rest_.substr(0, 4).find('\0') != std::string_view::npos || rest_.starts_with("\xFF\xFE")) {
        throw FormatError("this is UTF-16 or binary; save it as UTF-8 text");
    }
}

std::string_view text_lines::rest() const {
    return rest_.substr(std::min(rest_.find_first_not_of(blanks), rest_.size()));
}

std::string_view text_lines::take_line() {
    const auto end = std::min(rest_.find_first_of("\r\n"), rest_.size());
    const auto line = rest_.substr(0, end);
    rest_.remove_prefix(end);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    ++line_number_;
    return line;
}

bool text_lines::next() {
    words_.clear();
    while (words_.empty() && !rest_.empty()) {
        auto line = take_line();
        line = line.substr(0, line.find_first_of("%#"));
        for (auto start = line.find_first_not_of(blanks); start != std::string_view::npos;) {
            const auto end = line.find_first_of(blanks, start);
            words_.push_back(line.substr(start, end - start));
            start = line.find_first_not_of(blanks, end);
        }
    }
    return !words_.empty();
}

double parse_real(std::string_view word) {
    double value = 0;
    auto error = parse_whole(word, value);
    if (error == std::errc::invalid_argument) {
        error = parse_whole(without_fortran_exponent(word), value);
    }
    if (error == std::errc()) return value;
    if (error == std::errc::result_out_of_range) {
        throw FormatError(quoted(word) + " is outside the range of a double");
    }
    if (word.find(',') != std::string_view::npos) {
        throw FormatError(quoted(word) +
                          " has a comma; write decimal points, and separate numbers by spaces");
    }
    if (word.ends_with('j') || word.ends_with("j)") || word.ends_with('i')) {
        throw FormatError(quoted(word) + " is complex, but only real matrices are supported");
    }
    throw FormatError(quoted(word) + " is not a number");
}

std::size_t parse_count(std::string_view word) {
    std::size_t value = 0;
    if (parse_whole(word, value) != std::errc()) {
        throw FormatError(quoted(word) + " is not a size or an index");
    }
    return value;
}

std::string quoted(std::string_view word) {
    constexpr std::size_t longest = 40;
    std::string text(word.substr(0, longest));
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return !std::isprint(c); }, '?');
    return "'" + text + (word.size() > longest ? "...'" : "'");
}

}  // namespace sumac::detail
