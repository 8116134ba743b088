"""A Dask cluster of several hosts on one machine: each is a network namespace, and a bridge in another joins them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

WORKERS = ("worker1", "worker2")
ADDRESSES = {host: f"10.77.0.{number}" for number, host in enumerate(("scheduler", "flow", *WORKERS), start=1)}
SCHEDULER = f"tcp://{ADDRESSES['scheduler']}:8786"
PROGRAMS = Path(sys.executable).parent
# The first argument is a folder, which the command finds empty.
_WITHOUT_DISK = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && cd "$0" && exec "$@"']


def why_not():
    """The reason why this machine cannot make the hosts, if there is one."""
    if not (shutil.which("ip") and shutil.which("unshare")):
        return "iproute2 or unshare is not installed"
    trial = "ip link add one type bridge && ip link add two type veth peer name three && mount -t tmpfs tmpfs /run"
    done = subprocess.run(["unshare", "--net", "--mount", "sh", "-c", trial], capture_output=True, text=True)
    return f"namespaces cannot be made: {done.stderr.strip()}" if done.returncode else None


class Cluster:
    """Only the host `flow` sees what is in `disk`. No host has a route to anything but the others."""

    def __init__(self, disk, logs, cleanup):
        self.disk, self.logs, self._cleanup = disk, logs, cleanup
        self._add_namespace("switch")
        self._ip("switch", "link add bridge0 up type bridge")
        for host, address in ADDRESSES.items():
            self._add_namespace(host)
            self._ip("switch", f"link add {host} up master bridge0 type veth peer name eth0 netns {_namespace(host)}")
            self._ip(host, f"address add {address}/24 dev eth0")
            self._ip(host, "link set eth0 up")
            self._ip(host, "link set lo up")

    def start_dask(self, **environment):
        """By the commands of docs/dask.md, and with none of Prefect's variables."""
        # With other BLAS kernels than the local run's, the tables would differ in their rounding.
        kept = {
            name: value for name, value in os.environ.items() if name.startswith(("PATH", "PYTHONPATH", "OPENBLAS"))
        }
        commands = {"scheduler": ["scheduler", "--host", ADDRESSES["scheduler"]]}
        commands |= {host: ["worker", SCHEDULER, "--nthreads", "1"] for host in WORKERS}
        for host, arguments in commands.items():
            command = [*_WITHOUT_DISK, self.disk, PROGRAMS / "dask", *arguments, "--no-dashboard"]
            self._start(host, command, kept | {"HOME": str(self.disk), "TMPDIR": str(self.disk)} | environment)

    def start_run(self, home, *arguments):
        """`eigenmart run` with a Prefect server of its own."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        command = [PROGRAMS / "eigenmart", "run", "--home", home, *arguments]
        return self._start("flow", command, environment | {"PREFECT_API_URL": ""})

    def cut(self, host):
        """Its packets vanish, and neither end is told."""
        self._ip("switch", f"link set {host} nomaster")

    def traffic(self, host):
        """The bytes that it has sent and received, with their headers."""
        counts = json.loads(self._ip(host, "-json -statistics link show eth0"))[0]["stats64"]
        return counts["tx"]["bytes"], counts["rx"]["bytes"]

    def log(self, host):
        return (self.logs / f"{host}.log").read_text()

    def _start(self, host, command, environment):
        with (self.logs / f"{host}.log").open("w") as log:
            command = ["ip", "netns", "exec", _namespace(host), *command]
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
        self._cleanup.callback(_kill, process)
        return process

    def _add_namespace(self, host):
        subprocess.run(["ip", "netns", "add", _namespace(host)], check=True)
        self._cleanup.callback(subprocess.run, ["ip", "netns", "delete", _namespace(host)], check=True)

    def _ip(self, host, words):
        return subprocess.check_output(["ip", "-netns", _namespace(host), *words.split()])


@contextmanager
def open_cluster(folder):
    """Afterwards its processes and namespaces are gone, and with those its links."""
    (disk := folder / "disk").mkdir(parents=True)
    with ExitStack() as cleanup:
        yield Cluster(disk, folder, cleanup)


def _namespace(host):
    return f"eigenmart-{os.getpid()}-{host}"


def _kill(process):
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
