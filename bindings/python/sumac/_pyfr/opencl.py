"""Products on PyFR's `opencl` back end: kernels in its context, which it queues itself."""

from concurrent.futures import Future
from functools import cached_property
from typing import Any

from pyfr.backends.opencl import driver
from pyfr.backends.opencl.provider import OpenCLKernel

from sumac import _core
from sumac._pyfr.provider import Provider


class Product(OpenCLKernel):
    def __init__(self, library: Any, plan: Future[_core.PyfrProduct], mats: list[Any]) -> None:
        super().__init__(mats=mats)
        self._library, self._plan = library, plan

    @cached_property
    def kernel(self) -> Any:
        _, b, out = self.mats
        handle, global_size, local_size = self._plan.result().opencl_kernel(
            int(b.data), int(out.data)
        )
        kernel = driver.OpenCLKernel(self._library, handle, [])
        kernel.set_dims([global_size], [local_size])
        return kernel

    def run(self, queue: Any, wait_for: Any = None, ret_evt: bool = False) -> Any:
        return self.kernel.exec_async(queue, wait_for, ret_evt)


class OpenclProvider(Provider):
    def device(self) -> _core.PyfrDevice:
        return _core.PyfrDevice.opencl(self.backend.cl.ctx, int(self.backend.cl.dev))

    def kernel(self, plan: Future[_core.PyfrProduct], a: Any, b: Any, out: Any) -> Any:
        return Product(self.backend.cl.lib, plan, [a, b, out])
