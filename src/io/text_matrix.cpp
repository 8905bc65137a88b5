#include "io/text_matrix.hpp"

#include "io/text_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <sstream>

namespace sumac::detail {
namespace {

std::string lower_case(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return result;
}

bool starts_with_banner(std::string_view text) {
    const auto start = lower_case(text.substr(0, 14));
    return start.starts_with("%%matrixmarket") || start.starts_with("%matrixmarket");
}

void require_words(const text_lines& lines, std::size_t count, std::string_view what) {
    if (lines.words().size() != count) {
        for (const auto word : lines.words()) parse_real(word);  // names a better cause, if any
        throw FormatError(fmt::format("expected {}, but found {} value{}", what,
                                      lines.words().size(), lines.words().size() == 1 ? "" : "s"));
    }
}

class matrix_market_reader {
public:
    matrix_market_reader(text_lines& lines, MatrixSink& sink) : lines_(lines), sink_(sink) {}

    void read() {
        read_banner();
        if (!lines_.next()) throw FormatError("the file ends before the matrix's size");
        require_words(lines_, coordinate_ ? 3 : 2,
                      coordinate_ ? "rows, columns and entries" : "rows and columns");
        rows_ = parse_count(lines_.words()[0]);
        cols_ = parse_count(lines_.words()[1]);
        if (mirror_ != 0 && rows_ != cols_) {
            throw FormatError(fmt::format("a symmetric matrix cannot be {} x {}", rows_, cols_));
        }
        coordinate_ ? read_coordinates(parse_count(lines_.words()[2])) : read_array();
        if (lines_.next()) throw FormatError("there are more entries than the header declares");
    }

private:
    void read_banner() {
        std::string banner;
        while (!starts_with_banner(text_lines(banner).rest()))
            banner = lower_case(lines_.take_line());
        std::string tag, object, format, field, symmetry;
        std::istringstream(banner) >> tag >> object >> format >> field >> symmetry;
        const auto require = [](const std::string& word, std::initializer_list<const char*> known) {
            if (std::find(known.begin(), known.end(), word) != known.end()) return;
            throw FormatError(fmt::format("the banner has {} in place of {}", quoted(word),
                                          fmt::join(known, " or ")));
        };
        if (banner.find("\xC2\xA0") != std::string::npos) {
            throw FormatError("the banner has no-break spaces; replace them with plain ones");
        }
        if (field == "complex") throw FormatError("the matrix is complex, but must be real");
        require(object, {"matrix"});
        require(format, {"coordinate", "array"});
        require(field, {"real", "double", "integer", "unsigned-integer", "pattern"});
        require(symmetry, {"general", "symmetric", "skew-symmetric", "hermitian"});
        coordinate_ = format == "coordinate";
        pattern_ = field == "pattern";
        mirror_ = symmetry == "general" ? 0 : symmetry == "skew-symmetric" ? -1 : 1;
        if (pattern_ && !coordinate_) throw FormatError("an array cannot be a pattern");
    }

    void emit(std::size_t row, std::size_t col, double value) {
        sink_.entry(row, col, value);
        if (mirror_ != 0 && row != col) sink_.entry(col, row, mirror_ * value);
    }

    static std::size_t index(std::string_view word, std::size_t extent, std::string_view what) {
        const auto value = parse_count(word);
        if (value == 0) throw FormatError(fmt::format("{} 0: Matrix Market counts from 1", what));
        if (value > extent) {
            throw FormatError(fmt::format("{} {} is past the last, {}", what, value, extent));
        }
        return value - 1;
    }

    void read_coordinates(std::size_t count) {
        sink_.shape(rows_, cols_);
        bool below = false;
        bool above = false;
        for (std::size_t i = 0; i < count; ++i) {
            if (!lines_.next()) {
                throw FormatError(fmt::format("the file ends after {} of {} entries", i, count));
            }
            require_words(lines_, pattern_ ? 2 : 3,
                          pattern_ ? "a row and a column" : "a row, a column and a value");
            const auto row = index(lines_.words()[0], rows_, "row");
            const auto col = index(lines_.words()[1], cols_, "column");
            const double value = pattern_ ? 1 : parse_real(lines_.words()[2]);
            below |= row > col;
            above |= row < col;
            if (mirror_ != 0 && below && above) {
                throw FormatError("a symmetric file lists one triangle, but this one has both");
            }
            if (mirror_ < 0 && row == col && value != 0) {
                throw FormatError("a skew-symmetric matrix has nothing on its diagonal");
            }
            emit(row, col, value);
        }
    }

    void read_array() {
        // Half of the entries at least are in the file, at two characters each.
        if (cols_ > 0 && rows_ > (lines_.rest().size() + cols_ + 1) / cols_) {
            throw FormatError(
                fmt::format("the file is too short for {} x {} values", rows_, cols_));
        }
        sink_.shape(rows_, cols_);
        for (std::size_t col = 0; col < cols_ && rows_ > 0; ++col) {
            for (auto row = mirror_ == 0 ? 0 : mirror_ > 0 ? col : col + 1; row < rows_; ++row) {
                if (!lines_.next()) {
                    throw FormatError(
                        fmt::format("the file ends before row {} of column {}", row + 1, col + 1));
                }
                require_words(lines_, 1, "one value on each line");
                emit(row, col, parse_real(lines_.words()[0]));
            }
        }
    }

    text_lines& lines_;
    MatrixSink& sink_;
    bool coordinate_ = false;
    bool pattern_ = false;
    int mirror_ = 0;  // the sign of the entry across the diagonal, or 0 if there is none
    std::size_t rows_ = 0;
    std::size_t cols_ = 0;
};

void read_table(text_lines& lines, MatrixSink& sink) {
    // A first pass finds the shape, and any row that does not have it.
    const text_lines start = lines;
    std::size_t rows = 0;
    std::size_t cols = 0;
    for (; lines.next(); ++rows) {
        if (rows == 0) cols = lines.words().size();
        require_words(lines, cols, fmt::format("{} values as in the first row", cols));
    }
    if (rows == 0) throw FormatError("the file holds no numbers");
    sink.shape(rows, cols);
    lines = start;
    for (std::size_t row = 0; lines.next(); ++row) {
        for (std::size_t col = 0; col < cols; ++col) {
            sink.entry(row, col, parse_real(lines.words()[col]));
        }
    }
}

}  // namespace

void read_text_matrix(std::string_view text, bool require_banner, MatrixSink& sink) {
    text_lines lines(text);
    // Comments may come before the banner. Without it, coordinates would pass for a table.
    while (!starts_with_banner(lines.rest()) && lines.rest().find_first_of("%#") == 0) {
        lines.take_line();
    }
    try {
        if (starts_with_banner(lines.rest())) return matrix_market_reader(lines, sink).read();
        if (require_banner) {
            lines.next();
            throw FormatError(
                "expected a banner such as "
                "'%%MatrixMarket matrix coordinate real general'");
        }
        read_table(lines, sink);
    } catch (const FormatError& error) {
        const auto line = std::max<std::size_t>(lines.line_number(), 1);
        throw FormatError(fmt::format("line {}: {}", line, error.what()));
    }
}

}  // namespace sumac::detail
