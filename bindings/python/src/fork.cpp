#include "fork.hpp"

#include <sumac/devices.hpp>

#include "bindings.hpp"

#include <omp.h>

#include <atomic>
#include <stdexcept>

namespace sumac::python {
namespace {

std::atomic<bool> started_any, started_driver, lost_drivers;

bool needs_driver(std::string_view device) { return device != "omp" && device != "reference"; }

void after_fork_in_child() {
    if (started_any) omp_set_max_active_levels(0);
    lost_drivers = started_driver.load();
}

void refuse_if_lost(std::string_view device) {
    if (!lost_drivers || !needs_driver(device)) return;
    throw std::runtime_error(std::string(device) +
                             " cannot be used in a process that was forked after a driver had "
                             "started; use the start method \"spawn\" of multiprocessing");
}

}  // namespace

void note_started(std::string_view device) {
    started_any = true;
    if (needs_driver(device)) started_driver = true;
}

std::shared_ptr<const Executor> start_executor(std::string_view device) {
    if (lost_drivers && device == "auto") device = "omp";
    refuse_if_lost(device);
    auto exec = make_executor(device);
    note_started(detail::backend_of(*exec).name());
    return exec;
}

void require_not_lost(const detail::Backend& backend) {
    if (lost_drivers) refuse_if_lost(backend.name());
}

}  // namespace sumac::python

void bind_fork() {
    nanobind::module_::import_("os").attr("register_at_fork")(
        nanobind::arg("after_in_child") =
            nanobind::cpp_function(sumac::python::after_fork_in_child));
}
