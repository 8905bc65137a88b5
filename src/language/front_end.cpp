#include "language/front_end.hpp"

#include "language/parser.hpp"
#include "language/preprocessor.hpp"
#include "language/translator.hpp"

#include <sumac/error.hpp>

namespace sumac::detail::language {
namespace {

bool directive_holds(std::vector<token> tokens) {
    node_pool nodes;
    const std::set<const node*> in_locals;
    const auto& condition = parser(nodes).whole_expression(std::move(tokens));
    return translator(ir::type::f64, in_locals).known_integer(condition, "a condition") != 0;
}

template <typename Work>
auto reporting_mistakes(const std::string& name, const Work& work) {
    try {
        return work();
    } catch (const mistake& found) {
        throw VendorError("compiling " + name, 1,
                          fmt::format("{}:{}: error: {}", found.at.source ? *found.at.source : name,
                                      std::max(found.at.line, 1), found.text));
    }
}

}  // namespace

struct front_end::state {
    ir::type real;
    node_pool nodes;
    parser syntax{nodes};
    preprocessor macros{directive_holds};
    std::vector<const node*> libraries;

    const node& variable_for(const parameter& one, const position& at) {
        const auto* type =
            &syntax.make(node::kind::scalar_type, at, std::string(name_of(one.type)));
        for (auto size = one.dimensions.rbegin(); size != one.dimensions.rend(); ++size) {
            const auto& count = syntax.make(node::kind::number, at, std::to_string(*size));
            type = &syntax.make(node::kind::array_type, at, {}, {type, &count});
        }
        return syntax.make(node::kind::variable, at, one.name, {type, nullptr});
    }

    ir::function translated(const node& body, const std::vector<parameter>& parameters,
                            const std::vector<const node*>& variables,
                            const std::set<const node*>& in_locals) const {
        translator step(real, in_locals);
        for (const auto* library : libraries) step.run(*library);
        std::vector<int> objects;
        for (const auto& one : parameters) {
            const auto place = static_cast<int>(objects.size());
            if (one.stays_in_memory) {
                objects.push_back(
                    step.bind_in_memory(*variables[place], place, one.is_read, !one.is_written));
                continue;
            }
            const auto first_value = [&](ir::type t, int index) {
                return one.is_read ? step.code().input(t, place, index)
                                   : step.code().constant(t, 0);
            };
            objects.push_back(step.bind(*variables[place], first_value, !one.is_written));
        }
        step.run_step(body);
        std::vector<std::vector<ir::value>> results(parameters.size());
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            if (parameters[i].is_written && !parameters[i].stays_in_memory)
                results[i] = step.values_of(objects[i], variables[i]->at);
        }
        return std::move(step.code()).finish(std::move(results));
    }
};

front_end::front_end(ir::type real) : state_(std::make_unique<state>()) { state_->real = real; }

front_end::~front_end() = default;

void front_end::add_library(const std::string& source) {
    const auto number = state_->libraries.size() + 1;
    const auto name = number == 1 ? "library" : fmt::format("library {}", number);
    reporting_mistakes(name, [&] {
        state_->libraries.push_back(&state_->syntax.library(state_->macros.run(source, name)));
    });
}

ir::function front_end::translate(const std::string& name, const std::string& source,
                                  const std::vector<parameter>& parameters) {
    return reporting_mistakes(name, [&] {
        const position start{std::make_shared<const std::string>(name), 1};
        auto macros = state_->macros;
        std::vector<const node*> variables;
        std::vector<const node*> scalars;
        std::vector<const node*> arrays;
        for (const auto& one : parameters) {
            macros.release(one.name);
            variables.push_back(&state_->variable_for(one, start));
            (one.dimensions.empty() ? scalars : arrays).push_back(variables.back());
        }
        const auto& body = state_->syntax.step(macros.run(source, name), scalars, arrays);
        for (std::set<const node*> in_locals;;) {
            try {
                return state_->translated(body, parameters, variables, in_locals);
            } catch (const memory::needs_local& large) {
                if (large.declaration == nullptr || !in_locals.insert(large.declaration).second)
                    throw std::logic_error("a variable needs a local twice");
            }
        }
    });
}

}  // namespace sumac::detail::language
