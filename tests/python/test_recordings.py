"""The planner of the PyFR back end, on random recordings and without PyFR, against NumPy."""

import numpy as np
import pytest

import sumac
from sumac._pyfr import formulas, planner
from sumac._pyfr.calls import Communicate, Copy, ElementKernel, Multiply, Pack
from sumac._pyfr.elements import ElementFunction, WholeElementKernel
from sumac._pyfr.function import LIBRARY, Function, Parameter, in_single_precision
from sumac._pyfr.interfaces import InterfaceKernel
from sumac._pyfr.planner import Options
from sumac._pyfr.pools import Pools
from sumac._pyfr.recorder import Recorder
from sumac._pyfr.storage import Coefficients, PointList, Region, Shape, Store

VARIABLES, POINTS = 2, 3


def matrix(values, cuts=(), **kind):
    points, variables, count = values.shape
    store = Store(Shape(count, points, variables), values.dtype, values.copy(), set(cuts), **kind)
    return Region(store, range(1), 0, count)


def function(body, written, read="", **options):
    parameters = [Parameter(name, (VARIABLES,), True, **options) for name in written]
    parameters += [Parameter(name, (VARIABLES,)) for name in read]
    return Function("random", tuple(parameters), (), f"for (int v = 0; v < 2; ++v) {{ {body} }}")


def recorder(**options):
    return Recorder(Options("reference", np.dtype(np.float64), **options))


# Each as C and as NumPy. `a` and `b` are the sides of an interface; `c` and `d` are only read.
INTERFACES = [
    ("a[v] = d[v];", lambda a, b, c, d: (d, b)),
    ("real t = a[v]; a[v] = b[v]; b[v] = t;", lambda a, b, c, d: (b, a)),
    (
        "real t = sin(a[v] - b[v]); a[v] = t; b[v] = -t;",
        lambda a, b, c, d: (np.sin(a - b), np.sin(b - a)),
    ),
    ("b[v] = c[v] + b[v]/2; a[v] = a[v]/2;", lambda a, b, c, d: (a / 2, c + b / 2)),
    ("a[v] = b[v] = (a[v] + b[v] + c[v] + d[v])/4;", lambda *all: (sum(all) / 4,) * 2),
    ("a[v] = cos(c[v]);", lambda a, b, c, d: (np.cos(c), b)),
]


class Echo:
    """Another rank, which answers with the negative of what it gets."""

    def outgoing(self):
        self.sent = np.empty((4, VARIABLES, 1))
        return [self.sent]

    def start(self):
        self.answer = [-self.sent]

    def finish(self):
        return vars(self).pop("answer")


class Twins:
    """Four matrices for each of two types of element, in a recorder and in NumPy."""

    def __init__(self, rng):
        self.rng = rng
        self.counts = rng.integers(3, 7, 2)
        shapes = [(POINTS, VARIABLES, count) for count in self.counts]
        self.plain = [[rng.normal(size=shape) for shape in shapes] for _ in range(4)]
        self.regions = [[matrix(a, [2]), matrix(b)] for a, b in self.plain]
        everywhere = [
            (t, p, e) for t in (0, 1) for p in range(POINTS) for e in range(self.counts[t])
        ]
        pairs = rng.integers(1, len(everywhere) // 2 + 1)
        self.sides = rng.permutation(everywhere)[: 2 * pairs].reshape(2, pairs, 3)

    def random_call(self):
        """Calls, their scalars, and what they do in NumPy."""
        makers = [self.product, self.copy, self.combination, self.lowering]
        makers += [self.interface] * 3 + [self.exchange, self.whole] * 2
        return makers[self.rng.integers(len(makers))](*self.rng.permutation(4)[:2])

    def product(self, x, y):
        t, a, beta = (
            self.rng.integers(2),
            self.rng.normal(size=(3, 3)) / 2,
            self.rng.choice([0, 1, 0.5]),
        )

        def run():
            self.plain[y][t] = np.tensordot(a, self.plain[x][t], 1) + beta * self.plain[y][t]

        call = Multiply([[Coefficients(a)]], self.regions[x][t], self.regions[y][t], beta)
        return [call], [], run

    def copy(self, x, y):
        t = self.rng.integers(2)

        def run():
            self.plain[y][t] = self.plain[x][t].copy()

        return [Copy(self.regions[y][t], self.regions[x][t])], [], run

    def combination(self, x, y):
        t, keeps, subset = (
            self.rng.integers(2),
            self.rng.integers(2),
            [[0, 1], [1]][self.rng.integers(2)],
        )
        a, b = keeps * self.rng.normal(), self.rng.normal()

        def run():
            self.plain[y][t][:, subset] = (a * self.plain[y][t] + b * self.plain[x][t])[:, subset]

        body = formulas.combination(VARIABLES, 2, subset, bool(keeps))
        arguments = {"y": self.regions[y][t], "x1": self.regions[x][t]}
        return [ElementKernel(body, arguments, POINTS)], [a, b], run

    def whole(self, x, y):
        t, reads = self.rng.integers(2), bool(self.rng.integers(4))

        def run():
            a, c = self.plain[y][t] * reads, self.plain[x][t]
            a[0, 1] += np.where(c[:, 0].min(0) < -0.5, a[2, 0] + c[1, 1], 0)
            self.plain[y][t] = a

        body = """fpdtype_t least = 9, own;
            for (int i = 0; i < 3; i++) { own = c[i][0]; least = fmin(least, own); }
            if (least < -0.5) { a[0][1] += a[2][0] + c[1][1]; }"""
        shape = POINTS, VARIABLES
        parameters = Parameter("a", shape, True, is_read=reads), Parameter("c", shape)
        arguments = {"a": self.regions[y][t], "c": self.regions[x][t]}
        return [WholeElementKernel(ElementFunction("f", parameters, (), body), arguments)], [], run

    def interface(self, x, y):
        body, oracle = INTERFACES[self.rng.integers(len(INTERFACES))]
        places = [(y, self.sides[0]), (y, self.sides[1]), (x, self.sides[0]), (x, self.sides[1])]

        def run():
            results = oracle(*(self.take(*place) for place in places))
            for (index, side), values in zip(places[:2], results, strict=True):
                for (t, p, e), value in zip(side, values, strict=True):
                    self.plain[index][t][p, :, e] = value

        views = {name: self.view(*place) for name, place in zip("abcd", places, strict=True)}
        return [InterfaceKernel(function(body, "ab", "cd"), views, len(self.sides[0]))], [], run

    def lowering(self, x, y):
        sources = self.sides[0]
        targets = sources * [1, 0, 1]

        def run():
            for (t, p, e), value in zip(targets, self.take(x, sources), strict=True):
                self.plain[y][t][p, :, e] = np.minimum(self.plain[y][t][p, :, e], -value)

        views = {"a": self.view(y, targets), "c": self.view(x, sources)}
        body = function("a[v] = -c[v];", "a", "c", takes_minimum=True)
        return [InterfaceKernel(body, views, len(sources))], [], run

    def exchange(self, x, y):
        border = np.array([(t, p, 0) for t in (0, 1) for p in range(POINTS)])
        border = self.rng.permutation(border)[:4]

        def run():
            for (t, p, e), value in zip(border, self.take(x, border), strict=True):
                self.plain[y][t][p, :, e] -= value

        sent, received = (matrix(np.zeros((1, VARIABLES, 4)), is_scratch=True) for _ in range(2))
        arguments = {"a": self.view(y, border), "c": received}
        adding = InterfaceKernel(function("a[v] += c[v];", "a", "c"), arguments, 4)
        exchange = Communicate([sent], [received], Echo())
        return [Pack(sent, self.view(x, border)), exchange, adding], [], run

    def view(self, index, side):
        return PointList(self.regions[index], *side.T)

    def take(self, index, side):
        return np.array([self.plain[index][t][p, :, e] for t, p, e in side])


@pytest.mark.parametrize("options", [{}, {"hosts_interfaces": False}, {"fuse": False}], ids=str)
def test_random_recordings_give_what_numpy_gives(options):
    for seed in range(12):
        twins, recording = Twins(np.random.default_rng(seed)), recorder(**options)
        calls = [twins.random_call() for _ in range(10)]
        for _ in range(2):
            for some, scalars, run in calls:
                recording.record(some, scalars)
                run()
            recording.wait()
        for regions, plain in zip(twins.regions, twins.plain, strict=True):
            for region, expected in zip(regions, plain, strict=True):
                actual = recording.read(region.store)[0]
                np.testing.assert_allclose(actual, expected, atol=1e-12, err_msg=f"seed {seed}")


def test_on_a_gpu_points_answer_through_the_map_that_they_asked_through(monkeypatch, rng):
    monkeypatch.setattr(planner, "Pools", lambda has_threads: Pools(True))
    maps, statement = [], planner.Statement

    def counting(*arguments):
        made = statement(*arguments)
        maps.append({link for link, _ in made.maps.values()})
        return made

    monkeypatch.setattr(planner, "Statement", counting)
    a, b = rng.normal(size=(2, POINTS, VARIABLES, 20))
    regions, recording = [matrix(a), matrix(b)], recorder()
    left, right = (np.divmod(side, 20) for side in rng.permutation(60)[:50].reshape(2, 25))
    views = {
        name: PointList([region], np.zeros(25), *side)
        for name, region, side in [("a", regions[0], left), ("b", regions[0], right)]
        + [("c", regions[1], left), ("d", regions[1], left)]
    }
    body = function("a[v] = b[v] = sin(a[v] + b[v] * c[v] - d[v]);", "ab", "cd")
    at_left, at_right = ((rows, slice(None), elements) for rows, elements in (left, right))
    mixing = rng.normal(size=(POINTS, POINTS))
    for _ in range(2):
        recording.record([InterfaceKernel(body, views, 25)], [])
        a[at_left] = a[at_right] = np.sin(a[at_left] + (a[at_right] - 1) * b[at_left])
        recording.record([Multiply([[Coefficients(mixing)]], regions[0], regions[0], 0)], [])
        a = np.tensordot(mixing, a, 1)
    np.testing.assert_allclose(recording.read(regions[0].store)[0], a, atol=1e-12)
    assert max(map(len, maps)) == 1
    assert len(set.union(*maps)) == 2


def test_scratch_that_was_not_written_is_refused_and_not_read():
    values = np.ones((POINTS, VARIABLES, 4))
    source, scratch, target = (
        matrix(values),
        matrix(0 * values, is_scratch=True),
        matrix(0 * values),
    )
    calls, recording = [Copy(scratch, source), Copy(target, scratch)], recorder()
    recording.record(calls, [])
    assert (recording.read(scratch.store) == 1).all()
    recording.record(calls, [])
    assert (recording.read(target.store) == 1).all()
    with pytest.raises(RuntimeError, match="fuse = false"):
        recording.read(scratch.store)
    recording.record(calls[1:], [])
    with pytest.raises(RuntimeError, match="fuse = false"):
        recording.wait()


def test_a_long_cycle_is_cut_into_equal_pieces(capsys):
    x, y = (matrix(np.ones((POINTS, VARIABLES, 4))) for _ in range(2))
    body = formulas.combination(VARIABLES, 2, None, True)
    cycle = [ElementKernel(body, {"y": y, "x1": x}, POINTS)] + [Copy(x, x) for _ in range(6)]
    recording = recorder(explain=True)
    for call in cycle * 300:
        recording.allow_flush(call)
        recording.record([call], [1.0] * len(call.scalars))
    assert recording.kernel_runs > 1500 and capsys.readouterr().err.count("a plan") == 1
    assert (recording.read(y.store) == 301).all()


def over_points(turn):
    return f"for (int i = 0; i < 3; i++) {{ {turn} }}"


LEAST = over_points("x = u[i][0]*u[i][1]; low = fmin(low, x);")
ROW = " + ".join(f"(m[i][{k}])*(u[{k}][1])" for k in range(POINTS))


@pytest.mark.parametrize(
    "body, hoisted",
    [
        (LEAST, 1),
        (f"{{ {LEAST} }}; y = x; {LEAST.replace('fmin', 'fmax')}", 2),
        (over_points(f"x = ({ROW}); y = sqrt(x); low = fmin(low, y);") + "y = 0;", 1),
        ("x = 2*u[0][1] + -0.5*u[2][1]; y = 1e-1*u[1][1]; low = 3*u[1][0];", 2),
        (f"{LEAST} if (low < 0) {{ u[0][0] = -2; low += 1; }} if (low < 0) {{ u[1][1] = 5; }}", 1),
        (f"if (u[0][0] < 0) {{ u[0][0] = 1; }} else {{ u[1][0] = 1; }} {LEAST}", 0),
        (f"r[0] += 1; if (u[0][0] < 0) {{ u[0][0] = 1; }} {LEAST}", 0),
        (f"if (u[0][0]++ < 0) {{ u[1][0] = 1; }} {LEAST}", 0),
        (f"fpdtype_t *p = u[1]; *p = -7; {LEAST}", 0),
        (f"{{ fpdtype_t u[3][2] = {{{{1, -2}}}}; {LEAST} }}", 0),
        (f"if (r[0] < 0) {LEAST}", 0),
        (f"#define fmin fmax\n{LEAST}", 0),
        ("x = 2*u[0][1] + 3*u[2][0]; y = 2*u[0][1] + 1;", 0),
        (over_points("x += u[i][0]; low = fmin(low, x);"), 0),
        (over_points("if (u[i][0] > 0) y = u[i][1]; x = u[i][0]; low = fmin(low, x);"), 0),
        (over_points("x = u[i][0] + i; low = fmin(low, x);"), 0),
        (over_points("x = u[i][0] + r[0]; low = fmin(low, x);"), 0),
        (over_points("x = u[i][0]; low = fmin(low, x); y = low;"), 0),
        (over_points("x = u[i][0]; if (x < 0) break; low = fmin(low, x);"), 0),
        (over_points("x = u[i][0] - u[0][0]; low = fmin(low, x);"), 0),
        (over_points("u[i][1] = x = u[i][0]; low = fmin(low, x);"), 0),
        (LEAST.replace("i < 3", "i < 2"), 0),
    ],
)
def test_a_function_of_an_element_means_the_same_with_work_taken_from_it(body, hoisted, rng):
    m = rng.normal(size=(POINTS, POINTS))
    table = f"static const real m[3][3] = {{{', '.join(map(repr, m.ravel().tolist()))}}};"
    body = f"fpdtype_t low = 9, x = 0, y = 0;\n{body}\nr[0] += low; r[1] = x; r[2] = y;"
    given = {"u": rng.normal(size=(POINTS, VARIABLES, 20)), "r": rng.normal(size=(POINTS, 1, 20))}
    parameters = Parameter("u", (POINTS, VARIABLES), True), Parameter("r", (POINTS,), True)
    whole = ElementFunction("f", parameters, (), body, "", (("m", Coefficients(m)),))
    assert len(whole.hoisted) == hoisted
    regions, recording = {name: matrix(values) for name, values in given.items()}, recorder()
    recording.record([WholeElementKernel(whole, regions)], [])

    steps = sumac.Chain(layout="element_major").array("u", 1, 2, 3).array("r", 1, 3)
    steps.library(LIBRARY + table).pointwise("f", ["u", "r"], ["u", "r"], body)
    expected = {name: np.moveaxis(values, 2, 0).copy() for name, values in given.items()}
    sumac.ChainOperator(steps, "reference")(20, **{k: v.ravel() for k, v in expected.items()})
    for name, region in regions.items():
        actual = np.moveaxis(recording.read(region.store)[0], 2, 0)
        np.testing.assert_allclose(actual, expected[name], atol=1e-14)


def test_a_large_element_has_its_long_sums_rolled_and_its_matrix_in_memory(rng):
    points = 201
    u, m = rng.normal(size=(points, VARIABLES, 3)), rng.normal(size=(points, points))
    row = " + ".join(f"(m[7][{k}])*(u[{points - 1 - k}][1])" for k in range(points))
    updates = [f"u[{p}][{v}] += x*u[0][{1 - v}];" for p in range(1, points) for v in (0, 1)]
    shuffled = [f"u[{p}][0] *= 2;" for p in rng.permutation(points)]
    body = f"fpdtype_t x = ({row}); if (x > 0) {{ {' '.join(updates)} }} {' '.join(shuffled)}"
    parameters = (Parameter("u", (points, VARIABLES), True),)
    whole = ElementFunction("f", parameters, (), body, "", (("m", Coefficients(m)),))
    assert len(whole.source({"u": "a", "m": "b"}, {})) < 3 * len(" ".join(shuffled))

    u[..., 1] = -u[..., 0]
    region, recording = matrix(u), recorder()
    table = matrix(m[:, None], is_constant=True).store.for_all_elements()
    recording.record([WholeElementKernel(whole, {"u": region}, {"m": table})], [])
    u[1:] += np.maximum(m[7] @ u[::-1, 1], 0) * u[0, ::-1]
    u[:, 0] *= 2
    np.testing.assert_allclose(recording.read(region.store)[0], u, atol=1e-11)


def test_only_real_literals_become_single():
    body = "x1 = 1.5*e2e3 + .5 - 2. + 1e-3 + 3.0E+2*u[2] + 7 + 0x1e2 + 1.0f;"
    single = "x1 = 1.5f*e2e3 + .5f - 2.f + 1e-3f + 3.0E+2f*u[2] + 7 + 0x1e2 + 1.0f;"
    assert in_single_precision(body) == single
