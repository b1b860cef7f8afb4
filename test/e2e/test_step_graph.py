"""The step's dependency graph is the schedule that runs."""

import itertools
import json

from e2e import support, test_sampling

FLAGS = ("--batch-size", 8, "--fanout", 2, "--ranks", 2)


class StepGraph(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(**test_sampling.shop_tables())
        self.trainer = support.compile_program(test_sampling.EMBEDDINGS)

    def plan(self, *flags, **options):
        return support.run(self.trainer, "plan", "--data", self.data, *flags, **options)

    def test_a_trace_has_the_plans_nodes_in_an_order_that_it_allows(self):
        trace = self.folder / "trace.json"
        for device in support.DEVICES:
            self.train(
                self.trainer, self.data, *FLAGS, "--epochs", 1, "--trace", trace, device=device
            )
            report = self.plan(*FLAGS, "--format", "json", "--trace", trace, device=device).stdout
            nodes = {node["id"]: node for node in json.loads(report)["nodes"]}
            kinds = {"load", "sample", "gather", "copy", "kernel", "all-reduce", "update"}
            self.assertEqual({node["kind"] for node in nodes.values()}, kinds)
            events = [
                event
                for event in json.loads(trace.read_text())["traceEvents"]
                if event["ph"] == "X"
            ]
            for rank in (0, 1):
                first = {
                    event["args"]["id"]: event for event in reversed(events) if event["pid"] == rank
                }
                self.assertEqual(set(first), set(nodes))
                for name, node in nodes.items():
                    for earlier in (first[other] for other in node["after"]):
                        self.assertLessEqual(
                            earlier["ts"] + earlier["dur"], first[name]["ts"] + 1e-3
                        )
            path = [node for node in nodes.values() if node["critical"]]
            self.assertEqual((path[0]["id"], path[-1]["id"]), ("sample", "update"))
            for earlier, later in itertools.pairwise(path):
                self.assertIn(earlier["id"], later["after"])

        message = self.plan("--trace", trace, status=1).stderr
        self.assertIn("with the --device, --ranks and batch settings", message)

    def test_tracing_changes_no_result(self):
        flags = ("--batch-size", 8, "--fanout", 2, "--epochs", 6)
        for device in support.DEVICES:
            runs = [
                self.train(self.trainer, self.data, *flags, *more, device=device)
                for more in ((), ("--trace", self.folder / "trace.json"))
            ]
            self.assertEqual(*((run / "last.safetensors").read_bytes() for run in runs))

    def test_a_files_name_stays_text_in_the_picture(self):
        source = self.folder / 'a"b\\.gnn'
        source.write_text(test_sampling.EMBEDDINGS)
        self.trainer = self.folder / "model"
        support.gnnc("compile", source, "-o", self.trainer)
        picture = self.plan("--format", "dot").stdout
        self.assertIn('a\\"b\\\\.gnn:', picture)
        self.assertIn('-> "update"', picture)
