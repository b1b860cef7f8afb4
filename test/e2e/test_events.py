"""The event file that TensorBoard reads says what the log does."""

import struct

from e2e import support
from e2e.test_training import LINE, POINTS, Runs

EVENTS = "events.out.tfevents.gnnc"


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def checksum(data):
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def varint(data):
    size = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte % 128) << (7 * i) for i, byte in enumerate(data[:size])), data[size:]


def fields(data):
    """The numbers and values of a protobuf message."""
    while data:
        tag, data = varint(data)
        if tag % 8 == 0:
            value, data = varint(data)
        elif tag % 8 == 2:
            size, data = varint(data)
            value, data = data[:size], data[size:]
        else:
            form = struct.Struct({1: "<d", 5: "<f"}[tag % 8])
            value, data = form.unpack_from(data)[0], data[form.size :]
        yield tag // 8, value


class Events(Runs):
    def events(self):
        data, events = (self.out / EVENTS).read_bytes(), []
        while data:
            end = 12 + struct.unpack_from("<Q", data)[0]
            self.assertEqual(data[8:12], checksum(data[:8]))
            self.assertEqual(data[end : end + 4], checksum(data[12:end]))
            events.append(dict(fields(data[12:end])))
            data = data[end + 4 :]
        return events

    def assert_matches_log(self, epochs):
        version, *events = self.events()
        self.assertEqual(version[3], b"brain.Event:2")
        self.assertEqual([event[2] for event in events], list(range(1, epochs + 1)))
        charts = {"loss": "train/loss", "lr": "train/lr"}
        for split in ("val", "test"):
            charts |= {f"{split}_{name}": f"{split}/{name}" for name in ("loss", "mae")}
        for event, line in zip(events, support.read_log(self.out), strict=True):
            self.assertAlmostEqual(event[1], (self.out / EVENTS).stat().st_mtime, delta=600)
            values = [dict(fields(value)) for _, value in fields(event[5])]
            self.assertEqual(
                {value[1].decode(): value[2] for value in values},
                {
                    chart: struct.unpack("f", struct.pack("f", line[key]))[0]
                    for key, chart in charts.items()
                    if line.get(key) is not None
                },
            )

    def resume(self, epochs):
        flags = ("--data", self.data, "--out", self.out, "--resume", "--epochs", epochs)
        support.run(support.compile_program(LINE), "train", *flags)

    def test_each_epoch_has_its_scalars(self):
        self.assertEqual(crc32c(b"123456789"), 0xE3069283)
        self.train("--epochs", 130, "--eval-every", 7, "--schedule", "cosine(3)")
        self.assert_matches_log(130)
        self.data = self.tables(n=POINTS | {"y": [2, 4, 1.4, None]})
        self.train("--epochs", 3)
        self.assert_matches_log(3)

    def test_resuming_keeps_the_events_up_to_the_checkpoint(self):
        self.train("--epochs", 3)
        checkpoint, early = self.out / "checkpoint.safetensors", (self.out / EVENTS).read_bytes()
        saved = checkpoint.read_bytes()
        self.resume(9)
        checkpoint.write_bytes(saved)
        self.resume(5)
        self.assert_matches_log(5)
        self.assertTrue((self.out / EVENTS).read_bytes().startswith(early))

    def test_resuming_mends_a_file_that_is_torn_or_missing(self):
        self.train("--epochs", 3)
        (self.out / EVENTS).write_bytes((self.out / EVENTS).read_bytes()[:-150])
        self.resume(4)
        self.assert_matches_log(4)
        (self.out / EVENTS).unlink()
        self.resume(5)
        self.assert_matches_log(5)
