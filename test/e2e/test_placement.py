"""A trainer obeys a placement file, and `plan` predicts and searches from a trace."""

import json
import os
import re
import subprocess
from pathlib import Path

from e2e import support, test_parts, test_sampling

SAMPLED = ("--batch-size", 8, "--fanout", "3,2")
TWO = ("--ranks", 2, "--rank-timeout", 20)
ONE_THREAD = {"kernels": {"threads": 1}}


def build(**keys):
    return {"tasks": {"build": keys}}


class Placed(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(**test_sampling.shop_tables())
        self.trainer = support.compile_program(test_sampling.EMBEDDINGS)

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps({"format_version": 1, **content})
        (self.folder / name).write_text(text)
        return self.folder / name

    def placed(self, content):
        return ("--placement", self.write("place.json", content))

    def fit(self, *flags, **options):
        return self.train(self.trainer, self.data, *SAMPLED, "--epochs", 3, *flags, **options)

    def plan(self, *flags, **options):
        return support.run(self.trainer, "plan", "--data", self.data, *flags, **options)


class Obeying(Placed):
    def assert_same_losses(self, *runs):
        self.assert_close(*([line["loss"] for line in support.read_log(r)] for r in runs), 2e-4)

    def trace_of(self, *flags, **options):
        run = self.fit(*flags, "--trace", self.folder / "trace.json", **options)
        return run, json.loads((self.folder / "trace.json").read_text())["traceEvents"]

    def test_no_batch_is_started_further_ahead_than_allowed(self):
        usual = (self.fit() / "last.safetensors").read_bytes()
        for threads, ahead in ((0, 0), (0, 1), (1, 0), (1, 5), (3, 3), (2, 7)):
            run, events = self.trace_of(*self.placed(build(threads=threads, ahead=ahead)))
            self.assertEqual((run / "last.safetensors").read_bytes(), usual)
            samples, freed = (
                [event for event in events if event["args"].get("id") == name]
                for name in ("sample", "copy" if ahead else "update")
            )
            self.assertGreater(len(samples), 9)
            for sample, earlier in zip(samples[max(ahead, 1) :], freed):
                self.assertGreaterEqual(sample["ts"] + 1e-3, earlier["ts"] + earlier["dur"])

    def test_threads_and_their_priority(self):
        tasks = {"kernels": {"threads": 2}, "build": {"threads": 3, "priority": "low"}}
        run = self.folder / "run"
        flags = ("--device", "cpu", "--data", self.data, "--out", run, *SAMPLED, "--epochs", 10**9)
        words = (self.trainer, "train", *flags, *self.placed({"tasks": tasks}))
        with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL) as job:
            try:
                support.wait_for_epochs(run, 3, job)
                threads = [int(task.name) for task in Path(f"/proc/{job.pid}/task").iterdir()]
                nice = sorted(os.getpriority(os.PRIO_PROCESS, thread) for thread in threads)
            finally:
                job.kill()
        self.assertEqual(nice, [os.nice(0)] * 2 + [19] * 3)

    def test_each_rank_has_its_share_and_threads(self):
        ranks = [{"share": 3, "tasks": {"kernels": {"threads": 2}}}, {"share": 1}]
        run, events = self.trace_of(*self.placed({"tasks": ONE_THREAD, "ranks": ranks}))
        self.assert_same_losses(run, self.fit())
        first, second = (event["args"] for event in events if event["name"] == "process_name")
        self.assertEqual((first["threads"], second["threads"]), (2, 1))
        self.assertAlmostEqual(first["rows"] / (first["rows"] + second["rows"]), 0.75, delta=0.04)

    def test_what_a_gpu_keeps_and_builds(self):
        usual = self.fit()
        for tasks, lines in (
            ({"build": {"on": "device"}}, ["features are on the device", "built on the device"]),
            ({"build": {"ahead": 4}}, ["features are on the device", "built on the host"]),
            ({"features": {"cache": 0.25, "ahead": 0}}, ["are copied; 25% of the rows"]),
            ({"features": {"ahead": 1}}, ["are copied during the step before"]),
            ({"parameters": {"on": "host"}}, ["per-node parameters stay on the host"]),
        ):
            placed = self.placed({"tasks": tasks})
            report = self.plan(*SAMPLED, *placed, device="cuda").stdout
            for line in lines:
                self.assertIn(line, report)
            self.assert_same_losses(self.fit(*placed, device="cuda"), usual)
        ranks = [{"share": 1, "tasks": {"build": {"on": "host"}}}, {"share": 7}]
        placed = self.placed({"tasks": {"all-reduce": {"ahead": 0}}, "ranks": ranks})
        self.assert_same_losses(self.fit(*placed, device="cuda"), usual)

    def test_the_file_picks_the_device(self):
        for place, name in (("host", "cpu"), ("device", "cuda")):
            placed = self.placed({"tasks": {"kernels": {"on": place}}})
            words = (*support.launcher("cuda"), self.trainer, "plan", "--data", self.data, *placed)
            self.assertRegex(support.call(*words).stdout, f"^device: {name}")

    def test_a_missing_gpu_is_blamed_on_the_key_that_asks_for_one(self):
        placed = self.placed({"tasks": {"kernels": {"on": "device"}}})
        given = ("--data", self.data, *placed)
        for command in (("plan",), ("train", "--out", self.folder / "run", *TWO)):
            words = (*support.launcher("cuda"), self.trainer, *command, *given)
            done = support.call(*words, status=1, env={"CUDA_VISIBLE_DEVICES": ""})
            self.assertRegex(done.stderr, "place.json: tasks.kernels.on: .*(GPU|device)")

    def test_a_resumed_run_keeps_the_file_until_it_is_replaced(self):
        self.placed({"tasks": {"kernels": {"threads": 3}}})
        run = self.fit("--placement", "place.json", cwd=self.folder)
        resume = (self.trainer, "train", "--data", self.data, "--out", run, "--resume")
        support.run(*resume, "--epochs", 4)
        self.assertIn("cpu (3 threads)", (run / "settings.json").read_text())
        (self.folder / "place.json").unlink()
        self.assertIn("place.json is missing; a resumed run", support.run(*resume, status=1).stderr)
        support.run(*resume, "--epochs", 5, "--placement", "none")
        self.assertEqual(len(support.read_log(run)), 5)

    def test_the_manuals_files_are_read(self):
        page = (support.ROOT / "docs/placement.md").read_text()
        placement, machines = re.findall(r"^```json\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
        self.trace_of()
        known = ("--trace", self.folder / "trace.json", "--machines", self.write("m", machines))
        self.assertIn("rank 1:", self.plan(*SAMPLED, *self.placed(placement), *known).stdout)


class Refusals(Placed):
    def assert_refused(self, content, text, *flags, device="cpu"):
        message = self.plan(*flags, *self.placed(content), status=1, device=device).stderr
        self.assertIn(f"place.json: {text}", message)

    def test_mistakes_in_the_file(self):
        for content, text in (
            ("{", "this is not JSON"),
            ("[" * 10**5, "its values are nested too deeply"),
            ("[]", "expected an object"),
            ("{}", "the key 'format_version' is missing"),
            ('{"format_version": 1, "tasks": {}, "tasks": {}}', "the key 'tasks' is given twice"),
            ({"format_version": 2}, "format_version: this trainer reads version 1"),
            ({"tasks": {"kernel": {}}}, "tasks: it has no key 'kernel'; it takes kernels, build"),
            ({"tasks": {"sample": {}}}, "tasks.sample: it is a part of the task `build`"),
            ({"tasks": {"update": {}}}, "tasks.update: it cannot move"),
            ({"tasks": {"kernels": {"ahead": 1}}}, "tasks.kernels: it has no key 'ahead'"),
            (build(threads=1.5), "tasks.build.threads: expected a whole number from 0 to 64"),
            (build(ahead=-1), "tasks.build.ahead: expected a whole number"),
            (build(on="gpu"), "tasks.build.on: expected host or device, not 'gpu'"),
            (build(threads=0, ahead=2), "tasks.build.ahead: more than 1 needs a thread"),
            (build(threads=0, priority="low"), "tasks.build.priority: that needs a thread"),
            (build(threads=3, ahead=2), "tasks.build.threads: each thread builds a batch"),
            (build(on="device", ahead=2), "tasks.build.ahead: a device builds each batch"),
            ({"tasks": {"features": {"on": "device", "cache": 1}}}, "tasks.features.cache: this"),
            ({"ranks": []}, "ranks: expected a list that is not empty"),
            ({"ranks": [{"share": 1}, {}]}, "ranks[1]: the key 'share' is missing"),
            ({"ranks": [{"share": 0}, {"share": 0}]}, "ranks: every share is 0"),
            ({"ranks": [{"tasks": {"kernels": {"on": "host"}}}]}, "ranks[0].tasks.kernels.on: all"),
        ):
            self.assert_refused(content, text, *SAMPLED)

    def test_what_would_change_nothing(self):
        unequal = {"ranks": [{"share": 1}, {"share": 2}]}
        self.assert_refused(unequal, "ranks[0].share: shares cannot move, because every step")
        self.assert_refused(build(ahead=2), "tasks.build.ahead: every step takes the same rows")
        self.assert_refused({"tasks": {"features": {"on": "host"}}}, "tasks.features.on: only")
        self.assert_refused(build(on="device"), "tasks.build.on: this needs a GPU", *SAMPLED)
        for tasks, text in (
            (ONE_THREAD, "tasks.kernels.threads: the kernels run on a GPU"),
            ({"all-reduce": {"ahead": 0}}, "tasks.all-reduce.ahead: a lone rank sums nothing"),
            ({"parameters": {"on": "host"}}, "tasks.parameters.on: only the per-node parameters"),
        ):
            self.assert_refused({"tasks": tasks}, text, device="cuda")

    def test_flags_that_say_otherwise(self):
        for content, text, *flags in (
            ({"ranks": [{}, {}]}, "ranks: it lists 2, and this run has 1", "--ranks", 1),
            ({"tasks": ONE_THREAD}, "tasks.kernels.threads: give this or", "--threads", 2),
            ({"tasks": {"kernels": {"on": "device"}}}, "tasks.kernels.on: --device is cpu"),
        ):
            self.assert_refused(content, text, *flags)

    def test_no_output_replaces_the_file(self):
        flags = ("--data", self.data, "--out", self.folder / "run", *self.placed({}))
        done = support.run(self.trainer, "train", *flags, "--trace", flags[-1], status=1)
        self.assertIn("the placement", done.stderr)


ROWS = """
data { nodes n { x: float[64] } }
model { loss Linear(n.x, 1) ^ 2 }
train { batch_size = 256 }
"""


class Predicting(Placed):
    """In the made-up trace a batch of 256 rows takes 4 ms to build, and 6 ms in one kernel."""

    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(ROWS)
        self.data = self.tables("rows", n={"x": [[1] * 64] * 512, "split": ["train"] * 512})
        self.nodes = json.loads(self.plan("--format", "json").stdout)["nodes"]
        self.kernel = max(self.nodes, key=lambda node: node["bytes"] * (node["kind"] == "kernel"))
        self.trace(sample=3, gather=1, **{self.kernel["id"]: 6})

    def trace(self, **milliseconds):
        setting = {"threads": 1, "rows": 256, "fetched_bytes": 0, "fetch_rounds": 0}
        events = [{"ph": "M", "args": {**setting, "placement": ["features are read in memory"]}}]
        for node in self.nodes:
            span = {"ph": "X", "name": node["name"], "args": {"id": node["id"]}}
            # The first step is slow, and does not count.
            events += [{**span, "dur": 1e3 * n * milliseconds.get(node["id"], 0)} for n in (9, 1)]
        self.write("trace.json", {"traceEvents": [{**event, "pid": 0} for event in events]})

    def known(self, *machines, latency=0, bandwidth=1e18):
        link = {"latency": latency, "bandwidth": bandwidth}
        file = self.write("machines.json", {"machines": machines, "link": link})
        return ("--trace", self.folder / "trace.json", "--machines", file)

    def predict(self, placement, *machines, **link):
        flags = (*self.known(*machines, **link), *self.placed(placement), "--format", "json")
        done = self.plan(*flags)
        self.assertEqual(done.stderr, "")
        return 1e3 * json.loads(done.stdout)["predicted_seconds"]

    def test_building_overlaps_the_step_as_threads_and_cores_allow(self):
        for keys, machine, expected in (
            ({"ahead": 0}, {"cores": 4}, 10),
            ({"threads": 0, "ahead": 1}, {"cores": 4}, 10),
            ({"threads": 1, "ahead": 0}, {"cores": 4}, 10),
            ({"threads": 1, "ahead": 2}, {"cores": 2}, 6),
            ({"threads": 1, "ahead": 1}, {"cores": 1}, 10),
            ({"threads": 1, "priority": "low"}, {"cores": 1}, 10),
            ({"threads": 1}, {"cores": 2, "speed": 2}, 3),
            # Both run at 0.8 for 5 ms, and then the kernel has 2 ms left.
            ({"threads": 1}, {"cores": 2, "loaded_speed": 0.8}, 7),
        ):
            placement = {"tasks": {**ONE_THREAD, "build": keys}}
            self.assertAlmostEqual(self.predict(placement, machine), expected, 3, (keys, machine))

    def test_builders_share_the_work_when_they_are_the_limit(self):
        self.trace(sample=24, **{self.kernel["id"]: 6})
        for threads, expected in ((1, 24), (2, 12), (3, 8), (6, 6)):
            placement = {"tasks": {**ONE_THREAD, "build": {"threads": threads}}}
            self.assertAlmostEqual(self.predict(placement, {"cores": 8}), expected, 3)
        found = json.loads(self.plan(*self.known({"cores": 8}), "--search").stdout)
        self.assertGreaterEqual(found["tasks"]["build"]["threads"], 4)
        self.assertLessEqual(self.predict(found, {"cores": 8}), 6.001)

    def test_the_slowest_rank_and_the_link_set_the_step(self):
        one, slow = {"cores": 1}, {"cores": 1, "speed": 0.5}
        for shares, machines, expected in (
            ((1, 1), [{**one, "count": 2}], 5),
            ((1, 1), [one], 10),
            ((3, 1), [one, one], 7.5),
            ((1, 1), [one, slow], 10),
            ((2, 1), [one, slow], 6.67),
        ):
            placement = {"ranks": [{"share": share} for share in shares]}
            self.assertAlmostEqual(self.predict(placement, *machines), expected, delta=0.2)
        nodes = json.loads(self.plan("--ranks", 4, "--format", "json").stdout)["nodes"]
        sums = [node["bytes"] for node in nodes if node["kind"] == "all-reduce"]
        four = ({"ranks": [{}] * 4}, {"cores": 4})
        added = self.predict(*four, latency=1e-3, bandwidth=1e5) - self.predict(*four)
        self.assertAlmostEqual(added, 6 * len(sums) + 1.5 * sum(sums) / 100, 3)

    def test_a_search_gives_a_slow_rank_less_and_its_file_trains(self):
        known = self.known({"cores": 1}, {"cores": 1, "speed": 0.5})
        found = self.plan(*known, "--ranks", 2, "--search").stdout
        self.assertAlmostEqual(json.loads(found)["ranks"][0]["share"], 2 / 3, delta=0.02)
        run = self.train(self.trainer, self.data, "--epochs", 1, *self.placed(found))
        self.assertEqual(json.loads((run / "settings.json").read_text())["ranks"], 2)

    def test_inputs_that_cannot_give_a_prediction(self):
        for machines, flags, text in (
            ([{}], (), "machines.json: machines[0]: the key 'cores' is missing"),
            ([{"cores": 1, "speed": 0}], (), "machines[0].speed: expected a number from"),
            ([{"cores": 1, "ranks": 2}], (), "they hold 2 ranks, and the job has 1"),
            ([{"cores": 1}], ("--batch-size", 0), "trace.json has no time for"),
        ):
            self.assertIn(text, self.plan(*self.known(*machines), *flags, status=1).stderr)
        self.assertIn("--search requires --machines", self.plan("--search", status=2).stderr)


class OnParts(Placed):
    def cut(self, program, tables):
        self.trainer = support.compile_program(program)
        (self.folder / "model.gnn").write_text(program)
        data = self.tables("whole", **tables)
        self.data = support.cut_into_parts(self.folder / "model.gnn", data, 2, self.folder)

    def traced_plan(self, *flags):
        """The log of a run on two ranks, and its graph with a prediction."""
        flags = (*flags, *TWO, "--trace", self.folder / "trace.json")
        log = support.read_log(self.train(self.trainer, self.data, *flags, "--epochs", 2))
        link = {"latency": 10, "bandwidth": 1e18}
        machines = self.write("machines.json", {"machines": [{"cores": 2}], "link": link})
        report = self.plan(*flags, "--machines", machines, "--format", "json").stdout
        return log, json.loads(report)

    def test_exchanges_are_in_the_graph_the_log_and_the_prediction(self):
        self.cut(test_parts.WIDENS, test_parts.graph())
        log, report = self.traced_plan()
        nodes = [node for node in report["nodes"] if not node["once"]]
        exchanges, sums = ([n for n in nodes if n["kind"] == k] for k in ("exchange", "all-reduce"))
        self.assertTrue(exchanges)
        for node in exchanges:
            self.assertEqual(node["resource"], "network")
            self.assertIn(node["id"], nodes[nodes.index(node) + 1]["after"])
        own = sum(node["bytes"] for node in exchanges)
        self.assertGreater(own, 0)
        self.assertGreater(log[0]["remote_bytes"], own)
        self.assertEqual(log[1]["remote_bytes"], log[0]["remote_bytes"])
        rounds = len(exchanges) + 2 * len(sums)
        self.assertEqual(round(report["predicted_seconds"] / 10), rounds)

    def test_a_trace_of_other_work_predicts_nothing(self):
        self.cut(test_parts.WIDENS, test_parts.graph())
        store, trace = self.folder / "store", self.folder / "trace.json"
        self.train(self.trainer, store, "--batch-size", 8, "--fanout", 2, "--trace", trace)
        link = {"latency": 0, "bandwidth": 1e9}
        machines = self.write("machines.json", {"machines": [{"cores": 2}], "link": link})
        for data, size, fanout, cause in (
            (store, 16, 2, "its batch size is '8', and this run's is '16'"),
            (store, 8, 3, "its fanout on 'e' is '[2]', and this run's is '[3]'"),
            (self.data, 8, 2, "its cut is 'none'"),
        ):
            flags = ("--data", data, "--batch-size", size, "--fanout", fanout, *TWO)
            flags += ("--trace", trace, "--machines", machines)
            self.assertIn(cause, support.run(self.trainer, "plan", *flags, status=1).stderr)

    def test_a_rank_keeps_the_graphs_that_it_owns(self):
        self.cut(test_parts.GRAPHS, test_parts.molecules())
        message = self.plan(*TWO, "--batch-size", 4, "--balance", "speed", status=1).stderr
        self.assertIn("cannot move, because on parts a rank takes the graphs that it owns", message)

    def test_samples_fetch_ahead_and_their_shares_move(self):
        self.cut(test_sampling.EMBEDDINGS, test_sampling.shop_tables())
        log, report = self.traced_plan(*SAMPLED, *self.placed(build(ahead=5)))
        fetches = {node["id"]: node for node in report["nodes"] if node["kind"] == "fetch"}
        self.assertEqual(set(fetches), {"fetch", "rows_of_E"})
        self.assertEqual(fetches["fetch"]["after"], ["sample"])
        self.assertGreater(log[0]["remote_bytes"], 0)

        lines = [{"format_version": 1}, {"step": 0, "shares": [0, 1]}]
        lines.append({"step": 3, "shares": [0.875, 0.125]})
        shares = self.write("shares.jsonl", "\n".join(map(json.dumps, lines)))
        for flags in (
            ("--replay-shares", shares, *self.placed(build(ahead=0))),
            ("--balance", "speed", "--balance-every", 2),
        ):
            moved = support.read_log(self.fit(*TWO, *flags))
            self.assert_close(*([line["loss"] for line in each[:2]] for each in (moved, log)), 2e-4)

        for content, text in (
            (build(threads=2), "tasks.build.threads: on parts the ranks build each batch together"),
            ({"ranks": [{}, build(ahead=3)]}, "ranks[1].tasks.build.ahead: on parts"),
        ):
            self.assertIn(text, self.plan(*SAMPLED, *TWO, *self.placed(content), status=1).stderr)
