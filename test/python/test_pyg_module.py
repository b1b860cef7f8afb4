"""`gnnc.torch.Module`. It needs only PyTorch, so test_dgl_module.py runs it in an older one."""

import contextlib
import copy
import io
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.utils.flop_counter
from torch.func import functional_call

import gnnc
from e2e import support
from gnnc.torch import Module, operators
from python import fusing, manual

DATA = """data {
  nodes item { x: float[4], kind: category(3), y: category(2) }
  edges link: item -> item { e: float[2] }
}
"""
ATTENTION = f"""{DATA}model {{
  param W: [4, 6] = glorot
  param type: [3, 6] = normal(1)
  h = item.x @ W + type[item.kind]
  over link {{
    output weight = softmax(dot(h[src], h[dst]) / 4 + sum(link.e, axis = 0))
    output logits = sum(weight * tanh(h[src]))
  }}
  output best = argmax(logits)
  loss cross_entropy(slice(logits, 0, 2), item.y)
}}"""
NORMED = f"{DATA}model {{ output h = GCN(link, batch_norm(Linear(standardize(item.x), 8)), 3) }}"


def inputs(nodes=12, edges=40, seed=0):
    bits = torch.Generator().manual_seed(seed)
    return {
        "item.x": torch.randn(nodes, 4, generator=bits).requires_grad_(),
        "item.kind": torch.randint(3, (nodes,), generator=bits),
        "link": torch.randint(nodes, (2, edges), generator=bits),
        "link.e": torch.randn(edges, 2, generator=bits).requires_grad_(),
    }


def by_hand(module, given):
    weights, (src, dst) = dict(module.named_parameters()), given["link"]
    h = given["item.x"] @ weights["W"] + weights["type"][given["item.kind"]]
    powers = ((h[src] * h[dst]).sum(1) / 4 + given["link.e"].sum(1)).exp()[:, None]
    weight = powers / torch.zeros(len(h), 1).index_add(0, dst, powers)[dst]
    return {
        "weight": weight,
        "logits": torch.zeros_like(h).index_add(0, dst, weight * h[src].tanh()),
    }


def derivatives(module, outputs, given, names, orders=1):
    """The outputs, and the gradients of the sum of the sines of all that the order before gave."""
    wanted = [*module.parameters(), *(v for v in given.values() if v.requires_grad)]
    found = last = [outputs[name] for name in names]
    for order in range(orders):
        total = sum(each.sin().sum() for each in last)
        last = torch.autograd.grad(
            total, wanted, create_graph=order + 1 < orders, allow_unused=True
        )
        last = [torch.zeros_like(of) if each is None else each for of, each in zip(wanted, last)]
        found = [*found, *last]
    return dict(enumerate(found))


class Gradients(fusing.TestCase):
    def check(self, module, given, names=("weight", "logits"), orders=1, call=None):
        ways = ((module if call is None else call)(given), by_hand(module, given))
        self.assert_close(*(derivatives(module, each, given, names, orders) for each in ways))

    def test_outputs_and_gradients_are_in_input_order(self):
        module = Module.from_text(ATTENTION)
        for names in (("weight", "logits"), ("logits",), ("logits",), ("weight",)):
            for size in ((12, 40), (300, 5000), (5, 0)):
                self.check(module, inputs(*size), names)
        found = module(inputs() | {"item.y": torch.zeros(12, dtype=torch.long), "item": 12})
        self.assertTrue(torch.equal(found["best"], found["logits"].argmax(1)))

    def test_second_and_third_derivatives(self):
        for orders in (2, 3):
            self.check(Module.from_text(ATTENTION), inputs(), ("logits",), orders)

    def test_frozen_parameters_and_tensors_of_any_layout(self):
        module, given = Module.from_text(ATTENTION), inputs()
        given["item.x"] = torch.randn(13, 9)[1:, 1::2]
        given["link.e"] = torch.randn(81)[1:].view(40, 2).requires_grad_()
        given["link"] = given["link"].int().T.contiguous().T
        given["item.kind"] = given["item.kind"].int()
        self.check(module, given)
        module.W.requires_grad_(False)
        found = module(given)["logits"]
        found.mul_(2).sum().backward()
        self.assertIsNone(module.W.grad)
        self.assertIsNotNone(dict(module.named_parameters())["type"].grad)

    def test_calls_do_not_disturb_each_other(self):
        module, (first, second) = Module.from_text(ATTENTION), (inputs(), inputs(20, 70, 1))
        early = module(first)
        self.check(module, second)
        gnnc.torch.forget_graphs()
        self.check(module, first, call=lambda _: early)

    def test_edges_that_change_in_place(self):
        module, given = Module.from_text(ATTENTION), inputs()
        for step in range(3):
            given["link"].numpy()[0, :9] = step
            given["item.kind"].data[:4] = step
            self.check(module, given)

    def test_edges_that_the_model_builds(self):
        module = Module.from_text("""data { graphs cloud; nodes point in cloud { x: float[3] } }
            model {
              over radius(point.x, 1.5) { output d = dot(point.x[src], point.x[dst])
                                          h = sum(sin(d)) }
              output y = SumPool(members(point), h)
            }""")
        x, owners = torch.randn(30, 3, requires_grad=True), torch.randint(3, (30,))
        given = {"point.x": x, "point.graph": owners}
        found = module(given)
        src, dst = found["d.edges"]
        near = (torch.cdist(x, x) < 1.5) & (owners == owners[:, None]) & ~torch.eye(30).bool()
        self.assertCountEqual(found["d.edges"].T.tolist(), near.nonzero().tolist())
        d = (x[src] * x[dst]).sum(1, keepdim=True)
        expected = {"d": d, "y": torch.zeros(3, 1).index_add(0, owners[dst], d.sin())}
        self.assert_close(
            *(derivatives(module, each, given, "dy", 2) for each in (found, expected))
        )

    def test_compiling_needs_no_graph_break(self):
        for backend, dynamic in (("aot_eager", True), ("inductor", False)):
            with self.subTest(backend):
                torch._dynamo.reset()
                module = Module.from_text(ATTENTION)
                compiled = torch.compile(module, backend=backend, fullgraph=True, dynamic=dynamic)
                for size in ((12, 40), (17, 55)):
                    self.check(module, inputs(*size), call=compiled)
                with torch.inference_mode():
                    self.assert_close(compiled(inputs()), module(inputs()))

    def test_compiled_statistics_move_as_eager_ones_do(self):
        module = Module.from_text(NORMED)
        twin = copy.deepcopy(module)
        compiled = torch.compile(twin, backend="aot_eager", fullgraph=True)
        for given in (inputs(), inputs(seed=1)):
            ways = ((module, module(given)), (twin, compiled(given)))
            self.assert_close(*(derivatives(*each, given, "h") for each in ways))
        self.assert_close(twin.state_dict(), module.state_dict())

    def test_opcheck(self):
        from torch.testing._internal.optests import opcheck

        seen = []

        class Calls(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, function, _, args=(), kwargs=None):
                seen.extend([args] * (function is torch.ops.gnnc.layer))
                return function(*args, **kwargs or {})

        with Calls(), torch.utils.flop_counter.FlopCounterMode(display=False):
            for text in (ATTENTION, NORMED):
                Module.from_text(text)(inputs())
        self.assertEqual(len(seen), 2)
        for key, values, *more in seen:
            arguments = (
                key,
                [each.detach().requires_grad_(each.requires_grad) for each in values],
                *more,
            )
            found = getattr(torch.library, "opcheck", opcheck)(
                torch.ops.gnnc.layer.default, arguments
            )
            self.assertEqual(set(found.values()), {"SUCCESS"})

    def test_autocast_picks_the_precision(self):
        text = f"{DATA}model {{ output h = GCN(link, relu(GCN(link, item.x, 64)), 64) }}"
        module, given = Module.from_text(text), inputs()
        exact = derivatives(module, module(given), given, "h")
        with torch.autocast("cpu", torch.bfloat16):
            self.assertEqual(operators.precision_on(torch.device("cpu")), "bf16")
            rounded = module(given)
        self.assertFalse(torch.equal(rounded["h"], exact[0]))
        self.assert_close(derivatives(module, rounded, given, "h"), exact, 0.02)

    def test_two_processes_train_as_one_does(self):
        with tempfile.TemporaryDirectory() as folder:
            script = (sys.executable, "-m", "python.test_pyg_module", folder)
            support.call(*script, env={"GLOO_SOCKET_IFNAME": "lo"})
            found = [torch.load(Path(folder, str(rank))) for rank in (0, 1)]
        self.assert_close(*found, 0)
        self.assert_close(found[0], train(lambda module: module, (0, 1)))


def train(wrap, ranks):
    torch.manual_seed(ranks[0])
    module = Module.from_text(ATTENTION)
    wrapped, optimizer = wrap(module), torch.optim.SGD(module.parameters(), 0.1)
    for step in range(3):
        optimizer.zero_grad()
        for rank in ranks:
            outputs = wrapped(inputs(10 + rank, 30, 2 * step + rank))
            (outputs["logits"].square().sum() / len(ranks)).backward()
        optimizer.step()
    return module.state_dict()


def train_rank(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    torch.save(train(torch.nn.parallel.DistributedDataParallel, (rank,)), Path(folder, str(rank)))
    torch.distributed.destroy_process_group()


class State(fusing.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_trainers_weights_give_its_predictions(self):
        random, rows = np.random.default_rng(0), 60
        amount = np.where(random.random(rows) < 0.2, np.nan, random.lognormal(size=rows))
        item = {
            "x": random.normal(5, 3, (rows, 4)),
            "amount": amount,
            "y": random.integers(2, size=rows),
        }
        item |= {"kind": random.integers(3, size=rows), "split": np.arange(rows) % 3}
        link = dict(zip(("src", "dst"), random.integers(rows, size=(2, 200))))
        tables = {
            "item": item | {"split": np.array(["train", "val", "test"])[item["split"]]},
            "link": link,
        }
        text = """data {
              nodes item { x: float[4], amount: float = mean, kind: category(3), y: category(2) }
              edges link: item -> item
            }
            model {
              param own: item[2] = normal(1)
              param gate: link[1] = normal(1)
              x = concat(standardize(item.x), standardize(item.amount, log = true), item.amount,
                         missing(item.amount), own, Embedding(item.kind, 3), Embedding(item.y, 3))
              h = dropout(relu(BatchNorm(Linear(x, 8))), 0.5) / epoch
              over link { h = h + mean(gate * h[src]) }
              output logits = GAT(undirected(link), h, 2)
              output scaled = standardize(item.x)
              loss cross_entropy(logits, item.y)
            }"""
        trainer = gnnc.compile_text(text, quiet=True)
        run = trainer.train(tables, self.folder / "run", epochs=4, device="cpu")
        expected = {
            k: torch.from_numpy(v) for k, v in trainer.predict(tables, run, device="cpu").items()
        }
        given = {f"item.{name}": torch.from_numpy(each) for name, each in item.items()}
        given = {
            name: each.float() if each.is_floating_point() else each for name, each in given.items()
        }
        given["link"] = torch.from_numpy(np.stack(list(link.values())))

        module = Module.from_text(text).load_weights(run).eval()
        self.assert_close(module(given), expected)
        self.assertLessEqual(dict(module.named_parameters()).keys(), gnnc.read_weights(run).keys())
        fresh = Module.from_text(text)
        self.assert_close({"scaled": fresh(given)["scaled"]}, {"scaled": expected["scaled"]})
        back = {
            name: each for name, each in module.state_dict().items() if not name.startswith("gnnc.")
        }
        self.assertEqual(back.keys(), gnnc.read_weights(run).keys())
        again = trainer.predict(tables, module.state_dict(), device="cpu")
        self.assert_close({name: torch.from_numpy(each) for name, each in again.items()}, expected)
        for twin in (fresh, Module.from_text(text)):
            twin.load_state_dict(module.state_dict())
            self.assert_close(twin.eval()(given), expected)
        # Labels outside the training rows make no difference, and cannot be given without a split.
        flipped = torch.where(given["item.split"] == 0, given["item.y"], 1 - given["item.y"])
        self.assert_close(module(given | {"item.y": flipped}), expected)
        self.assertRaisesRegex(
            ValueError, "give 'item.split'", module, given | {"item.split": None}
        )

    def test_copies_outlive_the_files(self):
        (self.folder / "lib").mkdir()
        (self.folder / "lib/own.gnn").write_text(
            "layer Own(h: float[I], O: int) { Linear(batch_norm(h), O) }"
        )
        model = self.folder / "model.gnn"
        model.write_text(
            f'import "lib/own.gnn"\nconst width = 2\n{DATA}'
            "model { output h = Own(item.x, width) }"
        )
        module = Module(model, defines={"width": 5})
        module(inputs())
        (self.folder / "lib/own.gnn").unlink()
        expected, file = module.eval()(inputs()), io.BytesIO()
        self.assertEqual(expected["h"].shape, (12, 5))
        torch.save((module, inputs(), expected), self.folder / "saved")
        script = "import sys, torch; m, i, e = torch.load(sys.argv[1], weights_only=False)\n"
        script += "assert torch.equal(m(i)['h'], e['h'])"
        support.call(sys.executable, "-c", script, self.folder / "saved")
        pickle.dump(module, file)
        copies = copy.deepcopy(module), pickle.loads(file.getvalue())
        zeros = {name: 0 * each for name, each in module.named_parameters()}
        self.assertFalse(functional_call(module, zeros, (inputs(),))["h"].any())
        module.load_state_dict(zeros, strict=False)
        for each in copies:
            self.assert_close(each(inputs()), expected, 0)

    def test_dropout_follows_the_mode_and_the_seed(self):
        module = Module.from_text(f"{DATA}model {{ output h = dropout(item.x, 0.5) }}")
        given, found = inputs(500), []
        for seed in (1, 1, 2):
            torch.manual_seed(seed)
            found.append(module(given)["h"])
        self.assertEqual([torch.equal(found[0], each) for each in found], [True, True, False])
        (gradient,) = torch.autograd.grad(found[0].sum(), given["item.x"])
        self.assertTrue(torch.equal(gradient, 2.0 * (found[0] != 0)))
        self.assertTrue(torch.equal(module.eval()(given)["h"], given["item.x"]))

    def test_scored_pairs(self):
        module = Module.from_text(f"""{DATA}model {{
            p = pairs(link)
            h = Linear(item.x, 3)
            over p {{ output score = dot(h[src], h[dst]) }}
            loss binary_cross_entropy(score, p.label) }}""")
        given = inputs()
        h = given["item.x"] @ module.Linear_0.W + module.Linear_0.b
        src, dst = pairs = torch.randint(12, (2, 9))
        self.assert_close(
            module(given | {"pairs(link)": pairs}), {"score": (h[src] * h[dst]).sum(1, True)}
        )

    def test_wrong_inputs_are_named(self):
        module, given = Module.from_text(ATTENTION), inputs()
        x, ends = given["item.x"], given["link"]
        for error, said, change in (
            (TypeError, "item.x must be float32.*float64", {"item.x": x.double()}),
            (TypeError, "item.x must be a dense tensor.*ndarray", {"item.x": np.zeros((12, 4))}),
            (TypeError, "link must be integers", {"link": ends.float()}),
            (TypeError, "item must be its number of rows", {"item": 12.0}),
            (ValueError, r"item.x has the shape \[12, 3\], not \[rows, 4\]", {"item.x": x[:, :3]}),
            (ValueError, r"link has the shape \[40, 2\]", {"link": ends.T}),
            (
                ValueError,
                "link.e has 39 rows, but an earlier input has 40",
                {"link.e": given["link.e"][1:]},
            ),
            (ValueError, "item.x is on meta", {"item.x": x.to("meta")}),
            (ValueError, "lacks 'item.kind'", {"item.kind": None}),
            (ValueError, "has no 'item.z'; it has item, ", {"item.z": x}),
            (IndexError, r"link.\(src\) is 12 in row 0, but item has 12", {"link": ends * 0 + 12}),
            (IndexError, "item.kind is -1 in row 0", {"item.kind": torch.full((12,), -1)}),
        ):
            with self.subTest(said):
                self.assertRaisesRegex(error, said, module, given | change)
        self.assertRaisesRegex(TypeError, "is torch.float64", copy.deepcopy(module).double(), given)
        self.assertRaisesRegex(
            ValueError, "the weights lack type", module.load_weights, {"W": module.W}
        )
        self.assertRaisesRegex(
            gnnc.GnncError, "model.gnn:1", Module.from_text, "model { output y = z }"
        )
        timed = "data { nodes n { at: time } }\nmodel { output y = year(n.at) }"
        self.assertRaisesRegex(ValueError, "takes no times", Module.from_text, timed)
        checked = Module.from_text(
            f'{DATA}model {{ require(item.x < 9, "too big", item.x); output y = item.x }}'
        )
        large = x.detach().index_fill(0, torch.tensor(7), 10)
        self.assertRaisesRegex(
            gnnc.GnncError, r"too big \(10\) for row 7 of item", checked, {"item.x": large}
        )

    def test_the_manuals_example(self):
        with contextlib.redirect_stdout(io.StringIO()):
            self.assertLess(
                manual.run("A program as a module", self.folder, "torch.md")["loss"], 0.5
            )


if __name__ == "__main__":
    torch.multiprocessing.spawn(train_rank, (sys.argv[1],), nprocs=2)
