"""Several ranks give the results of one, and end together when one fails."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from e2e import support, test_links, test_sampling

ROWS = """
data {
  nodes n { x: float, y: category(2) }
}
model {
  param p: [1] = ones
  param q: [1] = ones
  output h = p * n.x
  loss h
  loss 3 * q * q
  metric accuracy(h, n.y)
  metric roc_auc(h, n.y)
}
"""

GRAPHS = """
data {
  graphs g { y: float }
  nodes n in g { x: float, pick: float[4] }
  edges e: n -> n { rel: category(2) }
}
model {
  param probe: [4] = zeros
  param scale: [1] = ones
  h = RGCN(e, n.x, e.rel, 1)
  over members(n) { loss (sum(batch_norm(h + scale * n.x * n.x)[src]) - g.y) ^ 2 }
  loss 16 * probe * n.pick * batch_norm(n.x)
}
"""
GRAPH_TABLES = {
    "g": {"y": [1, -1], "split": ["train"] * 2},
    "n": {
        "graph": [0, 0, 0, 1],
        "x": [0, 2, 4, 10],
        "pick": [[int(i == j) for j in range(4)] for i in range(4)],
    },
    # Only the second graph has the second relation.
    "e": {"src": [0, 1, 3], "dst": [1, 2, 3], "rel": [0, 0, 1]},
}
# Tests stay on the loopback interface.
LOCAL = {"OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_btl": "self,vader"}
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe")


def rows(x, split="train", y=None):
    return {"n": {"x": x, "y": y or [0] * len(x), "split": [split] * len(x)}}


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return children + [further for child in children for further in descendants(child)]


def first_weights(test, data):
    return test.untrained(support.compile_program(ROWS), data)


class Agreement(support.TestCase):
    def test_gradients_are_weighed_by_rows(self):
        trainer = support.compile_program(ROWS)
        cases = (([1, 1, 1, 5], 3, 0), ([1, 1, 1, 5], 2, 3), (list(range(9)), 2, 8), ([1, 4], 3, 2))
        for x, ranks, size in cases:
            for device in support.DEVICES:
                flags = ("--ranks", ranks, "--batch-size", size)
                result = self.grad(trainer, self.tables(**rows(x)), *flags, device=device)
                self.assert_close(result["grad.p"], [sum(x) / len(x)])
                self.assert_close(result["grad.q"], [6])
                self.assert_close(result["loss"], [sum(x) / len(x) + 3])

    def test_metrics_come_from_all_rows(self):
        data = self.tables(**rows([1, -2, 3, -1, 2], "val", [1, 1, 0, 1, 0]))
        for device in support.DEVICES:
            flags = ("--data", data, "--ranks", 2, "--batch-size", 5, *first_weights(self, data))
            report = json.loads(
                support.run(support.compile_program(ROWS), "eval", *flags, device=device).stdout
            )
            self.assertEqual((report["val_accuracy"], report["val_roc_auc"]), (0.2, 0))

    def test_batch_norm_and_a_relation_that_one_rank_has(self):
        trainer, data = support.compile_program(GRAPHS), self.tables(**GRAPH_TABLES)
        alone = self.grad(trainer, data)
        for ranks, device in ((2, "cpu"), (3, "cpu"), (2, "cuda"), (3, "cuda")):
            result = self.grad(trainer, data, "--ranks", ranks, device=device)
            self.assert_same_gradients(result, alone)
            self.assert_close(result["grad.probe"], [-1.069, -0.5345, 0, 1.6036], 1e-4)

    def assert_follows_one_rank(self, program, tables, *flags):
        trainer, data = support.compile_program(program), self.tables(**tables)
        flags = (*flags, "--epochs", 3, "--clip-norm", 1)
        alone = support.read_log(self.train(trainer, data, *flags))
        for device in support.DEVICES:
            log = support.read_log(self.train(trainer, data, *flags, "--ranks", 3, device=device))
            for key in (key for key in alone[0] if key == "loss" or key.startswith("val_")):
                self.assert_close([line[key] for line in log], [line[key] for line in alone], 2e-4)

    def test_sampled_heterogeneous_training(self):
        flags = ("--batch-size", 8, "--fanout", "3,2")
        self.assert_follows_one_rank(test_sampling.EMBEDDINGS, test_sampling.shop_tables(), *flags)

    def test_links(self):
        for flags in ((), ("--fanout", 2)):
            self.assert_follows_one_rank(test_links.FACTS, test_links.fact_tables(), *flags)

    def test_batches_of_graphs(self):
        self.assert_follows_one_rank(GRAPHS, GRAPH_TABLES, "--batch-size", 2)

    def test_ranks_that_differ_are_refused(self):
        trainer = support.compile_program(ROWS)
        one, other = self.tables(**rows([1, 2])), self.tables("other", **rows([1, 3]))
        first = (trainer, "train", "--device", "cpu", "--out", self.folder / "run", "--data", one)
        for change, named in ((("--data", other), "table 'n'"), (("--lr", 3), "their settings")):
            command = (*MPIRUN, "-n", 1, *first, ":", "-n", 1, *first, *change)
            message = support.call(*command, env=LOCAL, status=1).stderr
            self.assertRegex(message, f"ranks 0 and 1 differ in .*{named}")
            self.assertFalse((self.folder / "run").exists())

    def evaluate_under_mpirun(self, *visible, **options):
        """Starts one rank for each value of CUDA_VISIBLE_DEVICES."""
        data = self.tables(**rows([1, -2, 3, -1], "val", [1, 1, 0, 1]))
        command, weights = [*support.launcher("cuda"), *MPIRUN], first_weights(self, data)
        for cards in visible:
            command += ["-n", 1, "env", f"CUDA_VISIBLE_DEVICES={cards}"]
            command += [support.compile_program(ROWS), "eval", "--data", data, *weights, ":"]
        return support.call(*command[:-1], env=LOCAL, **options)

    def test_ranks_on_different_kinds_of_device_are_refused(self):
        self.assertIn("rank 1 has none", self.evaluate_under_mpirun("0", "", status=1).stderr)

    def test_ranks_that_would_share_a_gpu_are_refused(self):
        for visible, ranks in ((["0"] * 2, "0 and 1"), (["0,1"] * 3, "0 and 2")):
            message = self.evaluate_under_mpirun(*visible, status=1).stderr
            self.assertIn(f"ranks {ranks} would share one GPU", message)

    def test_a_scheduler_may_show_each_rank_some_gpus(self):
        for visible in (["2", "0"], ["0,1", "0,1", "2,3"]):
            done = self.evaluate_under_mpirun(*visible)
            self.assertIn("using cuda", done.stderr)
            self.assertEqual(json.loads(done.stdout)["val_accuracy"], 0.25)

    def test_more_ranks_than_gpus(self):
        data = self.tables(**rows([1]))
        flags = ("--data", data, "--ranks", 3, *first_weights(self, data))
        options = {"device": "cuda", "env": {"GNNC_SIM_GPUS": "2"}, "status": 1}
        message = support.run(support.compile_program(ROWS), "eval", *flags, **options).stderr
        self.assertIn("--ranks 3 needs a GPU for each rank, and 2 can be seen", message)


class Faults(support.TestCase):
    def command(self, device):
        trainer, data = support.compile_program(ROWS), self.tables(**rows([1, 2, 3]))
        flags = ("--device", device, "--data", data, "--out", self.folder / "run", "--overwrite")
        ranks = ("--ranks", 3, "--rank-timeout", 4, "--batch-size", 3, "--epochs", 10**9, "--lr", 0)
        return [*support.launcher(device), trainer, "train", *flags, *ranks]

    def test_nccl_faults_end_the_job_and_name_the_rank(self):
        expected = {
            "die": "rank 1 was ended by signal 9",
            "stall": "rank 1 did not answer after 4 s",
            "error": "rank 1: NCCL failed: a simulated network error",
        }
        for fault, text in expected.items():
            env = {"GNNC_SIM_NCCL_FAULT": f"{fault}:1:60"}
            self.assertIn(
                text, support.call(*self.command("cuda"), env=env, status=1, timeout=120).stderr
            )

    def test_the_watcher_keeps_out_of_a_slow_nccl_call(self):
        trainer, data = support.compile_program(ROWS), self.tables(**rows([1, 2, 3]))
        flags = ("--ranks", 2, "--batch-size", 3, "--epochs", 30)
        env = {"GNNC_SIM_NCCL_FAULT": "slow:1:60"}
        log = support.read_log(self.train(trainer, data, *flags, device="cuda", env=env))
        self.assertEqual(len(log), 30)

    def test_the_watcher_ends_a_rank_that_is_stuck_inside_nccl(self):
        trainer, data = support.compile_program(ROWS), self.tables(**rows([1], "val"))
        env = {"GNNC_FORCE_COLLECTIVES": "1", "GNNC_SIM_NCCL_FAULT": "block:0:2"}
        options = {"device": "cuda", "env": env, "status": 1, "timeout": 60}
        flags = ("--data", data, "--rank-timeout", 1, *first_weights(self, data))
        done = support.run(trainer, "eval", *flags, **options)
        self.assertRegex(done.stderr, "rank 0: .* after 1 s")

    def test_a_cpu_rank_that_dies_or_stalls_ends_the_job(self):
        for sent, text in (
            (signal.SIGKILL, "rank 1 .*exited on signal 9"),
            (signal.SIGSTOP, "rank 1 did not answer"),
        ):
            shutil.rmtree(self.folder / "run", ignore_errors=True)
            words = list(map(str, self.command("cpu")))
            with subprocess.Popen(
                words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as job:
                self.addCleanup(job.kill)
                support.wait_for_epochs(self.folder / "run", 1, job)
                for pid in descendants(job.pid):
                    if b"OMPI_COMM_WORLD_RANK=1\0" in Path(f"/proc/{pid}/environ").read_bytes():
                        os.kill(pid, sent)
                message = job.communicate(timeout=120)[0]
            self.assertEqual(job.returncode, 1)
            self.assertRegex(message, text)


# Open MPI reaches the second namespace through this in place of ssh.
AGENT = """#!/bin/sh
shift
exec nsenter --net=/proc/$OTHER/ns/net --uts=/proc/$OTHER/ns/uts sh -c "$*"
"""
TWO_MACHINES = """
set -eu
unshare --net --uts sleep 300 &
export OTHER=$!
trap 'kill $OTHER' EXIT
while [ "$(readlink /proc/$OTHER/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
ip link add name near type veth peer name far netns $OTHER
hostname near
ip address add 10.99.0.1/24 dev near
ip link set near up
ip link set lo up
nsenter --net=/proc/$OTHER/ns/net --uts=/proc/$OTHER/ns/uts sh -ec '
  hostname far; ip address add 10.99.0.2/24 dev far; ip link set far up; ip link set lo up'
mpirun --allow-run-as-root --host 10.99.0.1,10.99.0.2 --bind-to none --mca plm_rsh_agent "$AGENT" \
  --mca pml ob1 --mca btl self,tcp -n 2 "$@"
ip -json -statistics link show near >&2
"""


class Machines(support.TestCase):
    def test_ranks_in_two_network_namespaces(self):
        unshare = ["unshare", "--net", "--uts", *(["--map-root-user"] if os.getuid() else [])]
        probe = (*unshare, "ip", "link", "add", "name", "a", "type", "veth", "peer", "name", "b")
        if not shutil.which("ip") or support.call(*probe, status=None).returncode:
            raise unittest.SkipTest("this machine cannot make network namespaces")
        agent = self.folder / "agent"
        agent.write_text(AGENT)
        agent.chmod(0o755)
        trainer = support.compile_program(test_sampling.EMBEDDINGS)
        data = self.tables(**test_sampling.shop_tables())
        flags = ("--batch-size", 8, "--fanout", 2, "--epochs", 3)
        alone = support.read_log(self.train(trainer, data, *flags))
        train = (trainer, "train", "--device", "cpu", "--data", data, "--out", self.folder / "two")
        done = support.call(
            *unshare,
            "sh",
            "-c",
            TWO_MACHINES,
            "sh",
            *train,
            *flags,
            env={"AGENT": str(agent)},
            timeout=120,
        )
        losses = [line["loss"] for line in support.read_log(self.folder / "two")]
        self.assert_close(losses, [line["loss"] for line in alone], 2e-4)
        self.assertEqual(json.loads((self.folder / "two/settings.json").read_text())["ranks"], 2)
        self.assertGreater(
            json.loads(done.stderr.splitlines()[-1])[0]["stats64"]["rx"]["bytes"], 10_000
        )
