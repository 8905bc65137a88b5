#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

// At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack.
// That aborts the process in nanobind's noexcept frames, so these leave the thread asleep instead.
namespace sumac::python {

template <typename Function>
auto sleeping_at_exit(const Function& takes_gil) {
    try {
        return takes_gil();
    } catch (const abi::__forced_unwind&) {
        for (;;) pause();
    }
}

/// Releases the GIL while it lives.
class without_gil {
public:
    without_gil() = default;
    without_gil(const without_gil&) = delete;
    without_gil& operator=(const without_gil&) = delete;
    ~without_gil() {
        sleeping_at_exit([&] { PyEval_RestoreThread(state_); });
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls Python code, which may give up the GIL at any point.
inline nanobind::object call_python(nanobind::handle function, nanobind::handle argument) {
    auto* result =
        sleeping_at_exit([&] { return PyObject_CallOneArg(function.ptr(), argument.ptr()); });
    if (!result) throw nanobind::python_error();
    return nanobind::steal(result);
}

}  // namespace sumac::python
