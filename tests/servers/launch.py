"""Usage: launch.py COMMAND...

Starts real servers on loopback, each with fresh data, runs the command, and stops them. The
command's environment says where they are. `make test-all` installs them under target/tools.
"""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "target/tools"
DEBIAN = TOOLS / "debian"
PASSWORD = "s3cret-word"
SECONDS_TO_START = 120

Variables = dict[str, str]
Command = list[str | Path]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [it.getsockname()[1] for it in sockets]


def tool_variables(debian: Path = DEBIAN) -> Variables:
    """Puts the unpacked programs first on the PATH."""
    folders = ["usr/lib/postgresql/15/bin", "usr/bin", "usr/sbin", "bin"]
    libraries = f"lib/{platform.machine()}-linux-gnu"
    return {
        "PATH": ":".join([*(str(debian / it) for it in folders), os.environ["PATH"]]),
        "LD_LIBRARY_PATH": f"{debian}/usr/{libraries}:{debian}/{libraries}",
    }


def succeeds(command: Command, stdin: str = "", debian: Path = DEBIAN) -> bool:
    environment = os.environ | tool_variables(debian)
    ran = subprocess.run(
        command, env=environment, input=stdin.encode(), capture_output=True, check=False
    )
    return ran.returncode == 0


@contextmanager
def running(
    command: Command, folder: Path, is_ready: Callable[[], bool], debian: Path = DEBIAN
) -> Iterator[None]:
    log = folder / "log"
    environment = os.environ | tool_variables(debian)
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the server in {folder} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        try:
            server.wait(5)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


@contextmanager
def postgres(folder: Path) -> Iterator[Variables]:
    [port] = free_ports(1)
    (folder / "password").write_text(PASSWORD)
    debian, as_user = DEBIAN, list[str | Path]()
    # It refuses to run as root, and nobody else may be able to reach the checkout.
    if os.geteuid() == 0:
        debian = folder / "debian"
        for part in ["usr/lib", "usr/share/postgresql"]:
            shutil.copytree(DEBIAN / part, debian / part, symlinks=True)
        os.chown(folder, 65534, 65534)
        as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    script = (
        "initdb -D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        f" && exec postgres -D data -h 127.0.0.1 -p {port} -k ''"
    )
    url = f"postgres://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
    is_ready: Command = ["psql", url, "-c", "SELECT"]
    with running([*as_user, "sh", "-c", script], folder, lambda: succeeds(is_ready), debian):
        yield {"TEST_POSTGRES": url}


@contextmanager
def mariadb(folder: Path) -> Iterator[Variables]:
    [port] = free_ports(1)
    (folder / "start.sql").write_text(
        "CREATE DATABASE tests;\n"
        f"GRANT ALL ON *.* TO tester IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
    )
    common = f"--no-defaults --basedir={DEBIAN}/usr --datadir={folder}/data --user=$(id -un)"
    script = (
        f"mariadb-install-db {common} --skip-test-db --skip-name-resolve && "
        f"exec mariadbd {common} --bind-address=127.0.0.1 --port={port} --skip-name-resolve "
        f"--socket={folder}/socket --init-file={folder}/start.sql"
    )
    client = f"mariadb --no-defaults -h 127.0.0.1 -P {port} -u tester -p{PASSWORD}"
    with running(["sh", "-c", script], folder, lambda: succeeds([*client.split()], "SELECT 1")):
        yield {
            "TEST_MYSQL": f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/tests",
            "TEST_MYSQL_CLIENT": client,
        }


@contextmanager
def s3(folder: Path) -> Iterator[Variables]:
    def identity(name: str, actions: list[str]) -> dict[str, object]:
        keys = [{"accessKey": name, "secretKey": PASSWORD}]
        return {"name": name, "credentials": keys, "actions": actions}

    everything = ["Admin", "Read", "Write", "List", "Tagging"]
    identities = [identity("tester", everything), identity("lister", ["List"])]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    parts = ["master", "volume", "filer", "s3"]
    flags = [f"{part}.port{kind}" for part in parts for kind in ["", ".grpc"]]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    weed = TOOLS / "seaweedfs/bin/weed"
    options = (
        "-dir=. -ip=127.0.0.1 -master.telemetry=false -master.peers=none -volume.max=100 "
        "-master.volumeSizeLimitMB=1000 -volume.preStopSeconds=0 -volume.minFreeSpace=0 "
        f"-filer.localSocket={folder}/filer -s3 -s3.config=s3.json -s3.port.iceberg=0 "
        f"-s3.localSocket={folder}/s3"
    )
    command: Command = [weed, "server", *options.split()]
    command += [f"-{flag}={port}" for flag, port in ports.items()]
    master = f"127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
    filer = f"127.0.0.1:{ports['filer.port']}.{ports['filer.port.grpc']}"

    def is_ready() -> bool:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", ports["s3.port"])) != 0:
                return False
        shell: Command = [weed, "shell", f"-master={master}", f"-filer={filer}"]
        return succeeds(shell, "s3.bucket.create -name tests\n")

    with running(command, folder, is_ready):
        yield {"TEST_S3": f"http://127.0.0.1:{ports['s3.port']}"}


@contextmanager
def hdfs(folder: Path, *settings: str, variable: str = "TEST_HDFS") -> Iterator[Variables]:
    [port] = free_ports(1)
    jars = TOOLS / "hadoop"
    java: Command = ["java", "-XX:TieredStopAtLevel=1", "-Xmx512m", "-cp", f"{jars}:{jars}/*"]
    with running([*java, "Hdfs", folder, str(port), *settings], folder, (folder / "ready").exists):
        yield {variable: f"hdfs://127.0.0.1:{port}"}


def small_hdfs(folder: Path) -> AbstractContextManager[Variables]:
    """Small files have many blocks, and short listings have many pages."""
    return hdfs(folder, "dfs.blocksize=4m", "dfs.ls.limit=100")


def lagging_hdfs(folder: Path) -> AbstractContextManager[Variables]:
    """Its NameNode hears late of new blocks, as a busy one does."""
    lag = "dfs.blockreport.incremental.intervalMsec=1000"
    return hdfs(folder, "dfs.blocksize=1m", lag, variable="TEST_LAGGING_HDFS")


def s3_variables(endpoint: str) -> Variables:
    """They leave no way to any other server, or to the account's own keys."""
    return {
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@contextmanager
def started(server: Callable[[Path], AbstractContextManager[Variables]]) -> Iterator[Variables]:
    with tempfile.TemporaryDirectory(prefix="mrwasm-") as folder, server(Path(folder)) as variables:
        yield variables


def main(command: list[str]) -> int:
    variables = tool_variables() | {"TEST_PASSWORD": PASSWORD}
    with ExitStack() as stack:
        for server in [postgres, mariadb, s3, small_hdfs, lagging_hdfs]:
            variables |= stack.enter_context(started(server))
        return subprocess.run(command, env=os.environ | variables, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
