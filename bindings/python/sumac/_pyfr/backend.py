"""PyFR 3.1's back-end classes. No other module of the package depends on PyFR's release."""

import importlib
from collections import defaultdict
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from pyfr.backends import base
from pyfr.backends.base.generator import Arg
from pyfr.backends.base.makoutil import mfilttag
from pyfr.mpiutil import get_local_rank
from pyfr.template import DottedTemplateLookup

import sumac
from sumac._pyfr import formulas
from sumac._pyfr.calls import Call, Communicate, Copy, ElementKernel, Multiply, Norm, Pack
from sumac._pyfr.elements import ElementFunction, WholeElementKernel
from sumac._pyfr.function import Function, Parameter, constant, in_single_precision
from sumac._pyfr.interfaces import InterfaceKernel
from sumac._pyfr.recorder import Recorder
from sumac._pyfr.settings import options_from
from sumac._pyfr.storage import Array, Coefficients, PointList, Region, Shape, Store


class MatrixBase(base.MatrixBase):
    def __init__(self, backend: Any, *arguments: Any) -> None:
        dtype, ioshape, initval, extent, aliases, _ = arguments
        base.MatrixBase.__init__(self, backend, *arguments)
        del self._initval
        *outer, count = ioshape
        integers = np.dtype(dtype).kind in "iu"
        if integers and self.itemsize != 4:
            raise NotImplementedError(f"Sumac has no matrices of {np.dtype(dtype)}")
        if len(outer) == 1:
            # Products cannot reshape integers, and kernels take those an element at a time.
            outer = [1, *outer] if integers else [*outer, 1]
        components, points, variables = [1, *outer][-3:]
        store = Store(
            Shape(count, points, variables, components, integers),
            np.dtype(np.int32 if integers else dtype),
            None if initval is None else self._stored(initval),
            backend.cuts[count],
            is_constant="const" in self.tags,
            # Each right-hand side writes these before it reads them.
            is_scratch=initval is None and (extent is not None or aliases is not None),
        )
        self.region = Region(store, range(components), 0, count)

    def _stored(self, values: Array) -> Array:
        values = np.asarray(values, self.dtype)
        return values.view(np.int32) if values.dtype.kind == "u" else values

    def _get(self) -> Array:
        values: Array = self.backend.recorder.read(self.region.store)
        return values.view(self.dtype).reshape(self.ioshape)

    def _set(self, values: Array) -> None:
        self.backend.recorder.write(self.region.store, self._stored(values))


class Matrix(MatrixBase, base.Matrix):
    pass


class ConstMatrix(MatrixBase, base.ConstMatrix):
    def __init__(self, backend: Any, dtype: type, initval: Array, tags: set[str]) -> None:
        super().__init__(backend, dtype, initval.shape, initval, None, None, tags)


class MatrixSlice(base.MatrixSlice):
    def __init__(self, backend: Any, matrix: Any, ra: int, rb: int, ca: int, cb: int) -> None:
        super().__init__(backend, matrix, ra, rb, ca, cb)
        store = matrix.region.store
        points, width = store.shape.points, matrix.ncol // store.shape.count
        if ra % points or rb % points or ca % width or cb % width:
            raise NotImplementedError("a slice must hold whole components of whole elements")
        components = range(ra // points, rb // points)
        self.region = Region(store, components, self.ca // width, self.cb // width)
        store.cuts |= {self.region.start, self.region.stop}


class Message(NamedTuple):
    matrix: "XchgMatrix"
    request: Any
    is_sent: bool


class XchgMatrix(Matrix, base.XchgMatrix):
    def fit(self, view: Any) -> "XchgMatrix":
        """Takes the shape of a view, which PyFR gives only as rows and columns."""
        shape = Shape(view.n, 1, view.nvcol, view.nvrow)
        store = Store(shape, np.dtype(self.dtype), None, set(), is_scratch=True)
        self.region = Region(store, range(view.nvrow), 0, view.n)
        extents = view.nvrow, view.n, view.nvcol, 1
        self.hdata = sumac.empty_pinned(extents, self.dtype, self.backend.options.device)
        return self

    def recvreq(self, pid: int, tag: int) -> Message:
        return Message(self, super().recvreq(pid, tag), False)

    def sendreq(self, pid: int, tag: int) -> Message:
        return Message(self, super().sendreq(pid, tag), True)


class View(base.View):
    def __init__(self, backend: Any, *arguments: Any) -> None:
        matmap, rmap, cmap, rstridemap, vshape, _ = arguments
        self.n = len(matmap)
        self.nvrow, self.nvcol = (1, 1, *vshape)[-2:]
        ids, which = np.unique(matmap, return_inverse=True)
        regions = [backend.mats[one].region for one in ids]
        points = np.array([region.store.shape.points for region in regions])
        if self.nvrow > 1 and (rstridemap != points[which]).any():
            raise NotImplementedError("the rows of a view must be the components of its matrices")
        self.region = PointList(regions, which, rmap, cmap)
        # PyFR sorts the points of an interface by this.
        self.mapping = SimpleNamespace(get=self.region.addresses)


class XchgView(base.XchgView):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.xchgmat.fit(self)
        self.region = self.view.region


class Kernel(base.Kernel):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.calls = [call]
        self.scalars = [0.0] * len(call.scalars)

    def add_to_graph(self, graph: "Graph", dependencies: object) -> None:
        graph.kernels.append(self)

    def run(self, recorder: Recorder) -> None:
        recorder.record(self.calls, self.scalars)


class KernelWithScalars(Kernel):
    def bind(self, **values: float) -> None:
        for place, name in enumerate(self.calls[0].scalars):
            if name in values:
                self.scalars[place] = values[name]


class Combination(base.Kernel):
    def __init__(self, keeping: Call, overwriting: Call) -> None:
        super().__init__()
        self._calls = [overwriting], [keeping]

    def bind(self, *factors: float) -> None:
        self._factors = factors

    def run(self, recorder: Recorder) -> None:
        recorder.record(self._calls[1 if self._factors[0] else 0], self._factors)


class Reduction(Kernel):
    def __init__(self, norm: Norm, recorder: Recorder) -> None:
        super().__init__(norm)
        self._norm, self._recorder = norm, recorder

    def bind(self, *factors: float) -> None:
        self.scalars[:] = factors

    @property
    def retval(self) -> Array:
        self._recorder.flush()
        parts = [buffer.read().ravel() for buffer in self._norm.results.values()]
        combine = np.add if self._norm.how == "sum" else np.maximum
        return parts[0] if len(parts) == 1 else combine.reduce(parts)


class Unpack(base.Kernel):
    """An exchange leaves what it receives on the device."""

    def add_to_graph(self, graph: "Graph", dependencies: object) -> None:
        pass


class InGraphs:
    kernels: list[Kernel]

    def add_to_graph(self, graph: "Graph", dependencies: object) -> None:
        for kernel in self.kernels:
            kernel.add_to_graph(graph, dependencies)


class OrderedMetaKernel(InGraphs, base.BaseOrderedMetaKernel):
    pass


class UnorderedMetaKernel(InGraphs, base.BaseUnorderedMetaKernel):
    pass


class Graph(base.Graph):
    """Its kernels in the order in which they were added, and then its messages."""

    needs_pdeps = False

    def __init__(self, backend: Any) -> None:
        super().__init__(backend)
        self.kernels: list[Kernel] = []

    def commit(self) -> None:
        super().commit()
        self._calls = [call for kernel in self.kernels for call in kernel.calls]
        self._scalars = [kernel.scalars for kernel in self.kernels if kernel.scalars]
        if self.mpi_reqs:
            self._requests = [message.request for message in self.mpi_reqs]
            self._sent = [one.matrix for one in self.mpi_reqs if one.is_sent]
            self._received = [one.matrix for one in self.mpi_reqs if not one.is_sent]
            sent, received = ([m.region for m in side] for side in (self._sent, self._received))
            self._calls.append(Communicate(sent, received, self))

    def run(self, recorder: Recorder) -> None:
        recorder.record(self._calls, sum(self._scalars, []))

    def outgoing(self) -> list[Array]:
        return [component for matrix in self._sent for component in matrix.hdata]

    def start(self) -> None:
        self._startall(self._requests)

    def finish(self) -> list[Array]:
        self._waitall(self._requests)
        return [component for matrix in self._received for component in matrix.hdata]


class Template:
    """What PyFR gives a generator: a kernel's arguments, and its body with the macros expanded."""

    def __init__(
        self, name: str, ndim: int, specs: dict[str, str], body: str, fpdtype: type, ixdtype: type
    ) -> None:
        self.name, self.ndim = name, ndim
        self.body = in_single_precision(body) if fpdtype is np.float32 else body
        arguments = (Arg(key, spec, body) for key, spec in sorted(specs.items()))
        self.arguments = [one for one in arguments if one.isused]

    def argspec(self) -> tuple[int, list[str], list[list["Template"]]]:
        return self.ndim, [], [[self]]

    def render(self) -> str:
        return ""

    def parameter(self, argument: Any) -> Parameter:
        is_at_point = argument.isview or argument.ismpi or (self.ndim == 2 and not argument.attrs)
        if argument.isreduce and not argument.isview:
            raise NotImplementedError(f"{self.name} reduces into {argument.name}, which is no view")
        return Parameter(
            argument.name,
            tuple(argument.cdims),
            is_written=argument.intent != "in",
            extent="point" if is_at_point else "row" if argument.isbroadcastr else "element",
            type=argument.dtype,
            takes_minimum=argument.isreduce,
            is_read=argument.intent != "out",
        )


_function, _element_function = cache(Function), cache(ElementFunction)


class PointwiseKernels(base.BasePointwiseKernelProvider):
    kernel_generator_cls = Template

    def _build_kernel(self, name: str, source: str, templates: list[Template], names: Any) -> Any:
        return templates[0]

    def _build_arglst(self, dims: Any, names: Any, types: Any, given: Any) -> tuple[Any, Any, Any]:
        return given, None, None

    def _instantiate_kernel(self, dims: Any, template: Template, given: Any, *_: Any) -> Kernel:
        has_views = any(one.isview for one in template.arguments)
        is_whole = template.ndim == 1 and not has_views
        lines, scalars, parameters, matrices = [], [], [], []
        for one in template.arguments:
            if one.isscalar and one.name not in given:
                scalars.append(one.name)
            elif one.isscalar or one.isbroadcast:
                values = given[one.name] if one.isscalar else given[one.name].get()
                if is_whole and len(one.cdims) == 2 and one.dtype == "fpdtype_t":
                    matrices.append((one.name, Coefficients(np.reshape(values, one.cdims))))
                else:
                    lines.append(constant(one.dtype, one.name, one.cdims, values))
            else:
                parameters.append(template.parameter(one))
        head = template.name, tuple(parameters), tuple(scalars)
        definitions = " ".join(lines)
        arguments = {one.name: given[one.name].region for one in parameters}
        call: Call
        if is_whole:
            whole = _element_function(*head, template.body, definitions, tuple(matrices))
            tables = {name: given[name].region.store.for_all_elements() for name in whole.tables}
            call = WholeElementKernel(whole, arguments, tables)
        else:
            function = _function(*head, f"{definitions} {template.body}")
            kind = InterfaceKernel if has_views else ElementKernel
            call = kind(function, arguments, int(dims[0]))
        return (KernelWithScalars if scalars else Kernel)(call)


class FixedKernels(base.BaseKernelProvider):
    def mul(self, a: Any, b: Any, out: Any, alpha: float = 1.0, beta: float = 0.0) -> Kernel:
        if a.nrow != out.nrow or a.ncol != b.nrow or b.ncol != out.ncol:
            raise ValueError("the matrices of out = a*b do not fit each other")
        if "const" not in a.tags:
            raise base.NotSuitableError("Sumac needs a constant operator")
        rows, columns = (one.region.store.shape.points for one in (out, b))
        blocks = a.region.store.blocks(alpha, rows, columns)
        return Kernel(Multiply(blocks, b.region, out.region, beta))

    def copy(self, dst: Any, src: Any) -> Kernel:
        _require_alike(dst, src)
        return Kernel(Copy(dst.region, src.region))

    def axnpby(self, *matrices: Any, subdims: Any = None) -> Combination:
        _require_alike(*matrices)
        shape = matrices[0].region.store.shape
        calls = []
        for keeps in True, False:
            function = formulas.combination(shape.variables, len(matrices), subdims, keeps)
            regions = {p.name: m.region for p, m in zip(function.parameters, matrices, strict=True)}
            calls.append(ElementKernel(function, regions, shape.points))
        return Combination(*calls)

    def reduction(self, *matrices: Any, method: str, norm: str, dt_mat: Any = None) -> Reduction:
        if method == "resid" and dt_mat is not None:
            matrices += (dt_mat,)
        _require_alike(*matrices)
        regions = [one.region for one in matrices]
        # The residual decides when pseudo-steps stop, and PyFR's back ends differ in it.
        offset = 1e-8 if self.backend.replaced == "openmp" else 0.0
        function = formulas.squared(method, regions[0].store.shape.variables, len(regions), offset)
        call = Norm(function, regions, "max" if norm == "uniform" else "sum")
        return Reduction(call, self.backend.recorder)

    def pack(self, view: XchgView) -> Kernel:
        return Kernel(Pack(view.xchgmat.region, view.region))

    def unpack(self, matrix: XchgMatrix) -> Unpack:
        if not isinstance(matrix, XchgMatrix):
            raise base.NotSuitableError("Sumac unpacks only into matrices")
        return Unpack()


def _require_alike(*matrices: Any) -> None:
    if any(one.traits != matrices[0].traits for one in matrices):
        raise ValueError("the matrices of a kernel differ in their shape or type")


def find_device(backend: str, platform: str, kind: str, wanted: str) -> str | None:
    """Asks PyFR's own driver, which knows platforms and UUIDs."""
    module = importlib.import_module(f"pyfr.backends.{backend}.driver")
    if backend != "opencl":
        driver = getattr(module, backend.upper())()
        uuids = [str(driver.device_uuid(i)) for i in range(driver.device_count())]
        return f"{backend}:{uuids.index(wanted)}" if wanted in uuids else None
    earlier: list[str] = []
    for number, one in enumerate(module.OpenCL().get_platforms()):
        if platform not in (str(number), one.name.lower()):
            earlier += [device.name for device in one.get_devices()]
            continue
        for place, device in enumerate(one.get_devices(kind)):
            if wanted in (str(place), device.name.lower(), str(device.uuid)):
                # Sumac leaves out devices that it cannot use, so only namesakes are counted.
                namesakes = [
                    name
                    for name, properties in sumac.devices().items()
                    if name.startswith("opencl:") and properties.name == device.name
                ]
                return next(iter(namesakes[earlier.count(device.name) :]), None)
            earlier.append(device.name)
        break
    return None


class SumacBackend(base.BaseBackend):
    """Runs on the device that PyFR's back end `replaced` would take, or else on the best."""

    name = "sumac"
    blocks = False
    alignb = soasz = csubsz = 1

    const_matrix_cls, matrix_cls, matrix_slice_cls = ConstMatrix, Matrix, MatrixSlice
    view_cls, xchg_matrix_cls, xchg_view_cls, graph_cls = View, XchgMatrix, XchgView, Graph
    ordered_meta_kernel_cls, unordered_meta_kernel_cls = OrderedMetaKernel, UnorderedMetaKernel

    def __init__(self, cfg: Any, replaced: str = "sumac") -> None:
        super().__init__(cfg)
        self.replaced = replaced
        self.options = options_from(cfg, replaced, self.fpdtype, get_local_rank(), find_device)
        self.recorder = Recorder(self.options)
        self._follows_kernels = False
        self.cuts: dict[int, set[int]] = defaultdict(set)
        self.pointwise = PointwiseKernels(self)
        self._providers = [self.pointwise, FixedKernels(self)]

    @cached_property
    def lookup(self) -> Any:
        lookup = DottedTemplateLookup(__package__, base.BaseBackend.lookup.func(self).dfltargs)
        lookup.filters.append(mfilttag)
        lookup.get_template = cache(lookup.get_template)  # else each include is compiled anew
        return lookup

    def malloc(self, matrix: Any, extent: object) -> None:
        """Memory is taken when a chain needs it."""

    def alias(self, matrix: Any, other: Any) -> None:
        """An alias only saves scratch memory, of which fused kernels take none."""

    def xchg_matrix_for_view(self, view: Any, tags: frozenset[str] = frozenset()) -> Any:
        return super().xchg_matrix_for_view(view, tags).fit(view)

    def run_kernels(self, kernels: list[Any], wait: bool = False) -> None:
        for kernel in kernels:
            kernel.run(self.recorder)
        self._follows_kernels = True
        if wait:
            self.recorder.wait()

    def run_graph(self, graph: Graph, wait: bool = False) -> None:
        if self._follows_kernels:  # the graphs of a right-hand side come one after the other
            self._follows_kernels = False
            self.recorder.allow_flush(graph)
        graph.run(self.recorder)
        if wait:
            self.recorder.wait()

    def wait(self) -> None:
        self.recorder.keep_pace()
